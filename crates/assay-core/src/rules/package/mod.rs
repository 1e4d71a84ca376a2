//! Rules for a package that a server launches, from what others know of it.

mod known_vulnerability;
mod reported_package;
mod stale_pin;
mod typosquat;
mod withdrawn_version;

use super::{Finding, Rule};
use crate::{advisory::Advisory, launch::Requirement, release::Release, typosquat::Resemblance};

#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Knowledge<'a> {
    /// The established package that it could be taken for.
    pub resemblance: Option<&'a Resemblance>,
    /// All that concern the package, in any version.
    pub advisories: &'a [Advisory],
    /// The registry's answer, if it was asked: the release, or that it has none.
    pub release: Option<Option<&'a Release>>,
    /// The version that the server's registry record names.
    pub recorded_version: Option<&'a str>,
    /// Whether a package of this name is known to exist.
    pub is_published: bool,
}

impl<'a> Knowledge<'a> {
    fn version(&self, package: &'a Requirement) -> Option<&'a str> {
        package.version().or(self.release.flatten().map(|release| release.version.as_str()))
    }

    /// The advisories that cover the launched version, each flaw once however many databases have it.
    fn advisories_on(&self, package: &'a Requirement) -> Vec<&'a Advisory> {
        let version = self.version(package);
        let takes_the_latest = version.is_none() && package.wanted.as_deref().is_none_or(|tag| tag == "latest");
        let mut covering: Vec<_> = self
            .advisories
            .iter()
            .filter(|advisory| advisory.covers(version) || (takes_the_latest && advisory.covers_the_latest()))
            .collect();
        covering.sort_by_key(|advisory| (!advisory.is_malware, advisory.severity.is_none(), &advisory.id));
        let mut distinct = Vec::<&Advisory>::new();
        for advisory in covering {
            if !distinct.iter().any(|kept| kept.is_alias_of(advisory)) {
                distinct.push(advisory);
            }
        }
        distinct
    }
}

type Check = fn(&Requirement, &Knowledge) -> Vec<Finding>;

const CHECKS: &[(&Rule, Check)] = &[
    (&withdrawn_version::RULE, withdrawn_version::check),
    (&stale_pin::RULE, stale_pin::check),
    (&typosquat::RULE, typosquat::check),
    (&known_vulnerability::RULE, known_vulnerability::check),
    (&reported_package::RULE, reported_package::check),
];

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKS.iter().map(|(rule, _)| *rule)
}

pub fn examine(package: &Requirement, knowledge: &Knowledge) -> Vec<Finding> {
    CHECKS.iter().flat_map(|(_, check)| check(package, knowledge)).map(|finding| finding.at(&package.span)).collect()
}
