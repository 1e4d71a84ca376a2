//! What is known of the packages that `scan` and `check` come across, beyond their names.

use std::collections::{HashMap, HashSet};

use assay_core::{
    EVIDENCE_LIFETIME, Time,
    advisory::ByPackage,
    launch::Requirement,
    release::{Release, Wanted},
    rules::{self, Finding, package::Knowledge},
    text::counted,
    typosquat::Established,
};
use assay_lint::advisories;
use assay_probe::{net::Net, sources::osv::Osv};
use chrono::Utc;
use serde::Serialize;

use crate::settings::Settings;

#[derive(Default)]
pub(crate) struct PackageKnowledge {
    advisories: ByPackage,
    pub(crate) age: AdvisoryAge,
    /// Why OSV was not asked, though it was to be.
    pub(crate) trouble: Option<String>,
    /// The registries' answers: a release, or that there is none.
    pub(crate) releases: HashMap<Wanted, Option<Release>>,
}

/// Where the advisories came from, and when. Both are null when there are none.
#[derive(Clone, Default, Serialize)]
pub(crate) struct AdvisoryAge {
    pub(crate) source: Option<&'static str>,
    as_of: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

impl PackageKnowledge {
    /// With a `net`, OSV is asked, and the advisories on disk are only the fallback.
    pub(crate) async fn with_advisories(settings: &Settings, net: Option<&Net>, packages: &[&Requirement]) -> Self {
        let names: Vec<_> =
            packages.iter().filter_map(|package| package.lookup()).collect::<HashSet<_>>().into_iter().collect();
        let mut knowledge = Self::default();
        if let Some(net) = net {
            match Osv::new(net, &settings.packages().osv).advisories(&names).await {
                Ok(advisories) => return Self { advisories, age: AdvisoryAge::of("api", Utc::now()), ..knowledge },
                Err(trouble) => knowledge.trouble = Some(format!("OSV could not be asked: {trouble}")),
            }
        }
        let Ok(path) = settings.advisories_file() else { return knowledge };
        match advisories::look_up(&path, &names) {
            Ok(Some((edition, advisories))) => {
                (knowledge.age, knowledge.advisories) = (AdvisoryAge::of("dump", edition.as_of), advisories)
            }
            Ok(None) => {}
            Err(error) => knowledge.age.error = Some(format!("{} cannot be read: {error}", path.display())),
        }
        knowledge
    }

    /// `recorded_version` is the one that the server's registry record names, if an instance has the record.
    pub(crate) fn examine(
        &self,
        package: &Requirement,
        is_published: bool,
        recorded_version: Option<&str>,
    ) -> Vec<Finding> {
        let resemblance = Established::bundled().resemblance(package.origin, &package.name);
        let mut knowledge = Knowledge::default();
        knowledge.resemblance = resemblance.as_ref();
        knowledge.recorded_version = recorded_version;
        if !self.advisories.is_empty() {
            knowledge.advisories =
                package.lookup().and_then(|name| self.advisories.get(&name)).map_or(&[], Vec::as_slice);
        }
        if !self.releases.is_empty() {
            knowledge.release = Wanted::of(package).and_then(|wanted| self.releases.get(&wanted)).map(Option::as_ref);
        }
        knowledge.is_published = is_published || knowledge.release.flatten().is_some();
        rules::package::examine(package, &knowledge)
    }
}

impl AdvisoryAge {
    fn of(source: &'static str, as_of: Time) -> Self {
        Self { source: Some(source), as_of: Some(as_of), error: None }
    }

    pub(crate) fn describe(&self) -> String {
        const FETCH: &str = "`assay enrich --advisories` fetches";
        let Some(as_of) = self.as_of else {
            let cause = self.error.as_ref().map(|error| format!(" ({error})")).unwrap_or_default();
            return format!("Advisories: none{cause}, so known vulnerabilities were not checked. {FETCH} them.");
        };
        let age = Utc::now() - as_of;
        let advice = if age > EVIDENCE_LIFETIME { format!(" {FETCH} newer ones.") } else { String::new() };
        match self.source {
            Some("api") => "Advisories: from OSV, just now.".to_owned(),
            _ => format!(
                "Advisories: OSV's dump of {}, {} old.{advice}",
                as_of.date_naive(),
                counted(age.num_days().max(0) as u64, "day")
            ),
        }
    }
}
