//! OSV's advisories, and which versions they cover.

use std::{cmp::Ordering, collections::HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{record::Ecosystem, rules::Severity, surface::field, text::one_line};

/// Advisories by the registry and the normal name of their package.
pub type ByPackage = HashMap<(Ecosystem, String), Vec<Advisory>>;

/// What one OSV record says of one package.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Advisory {
    pub id: String,
    pub ecosystem: Ecosystem,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_malware: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    versions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ranges: Vec<Interval>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Interval {
    /// `None` from the first version on.
    #[serde(skip_serializing_if = "Option::is_none")]
    introduced: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixed: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_affected: Option<String>,
}

/// OSV's spelling, which is case-sensitive.
pub fn osv_name(ecosystem: Ecosystem) -> &'static str {
    match ecosystem {
        Ecosystem::Npm => "npm",
        Ecosystem::PyPi => "PyPI",
    }
}

impl Advisory {
    /// An OSV record, once for each npm and PyPI package that it affects, with that package's normal name.
    pub fn read(record: &Value) -> Vec<(String, Self)> {
        let id = one_line(field(record, "id"), 100);
        if id.is_empty() || record["withdrawn"].as_str().is_some_and(|time| !time.is_empty()) {
            return Vec::new();
        }
        let aliases = texts(&record["aliases"]);
        let is_malware = aliases.iter().chain([&id]).any(|id| id.starts_with("MAL-"))
            || texts(&record["database_specific"]["cwe_ids"]) == ["CWE-506"];
        let mut found = Vec::<(String, Self)>::new();
        for affected in items(&record["affected"]) {
            let Ok(ecosystem) = field(&affected["package"], "ecosystem").parse::<Ecosystem>() else { continue };
            let Some(name) = ecosystem.normalise(field(&affected["package"], "name")) else { continue };
            let known = found.iter().position(|(known, advisory)| *known == name && advisory.ecosystem == ecosystem);
            let index = known.unwrap_or(found.len());
            if known.is_none() {
                let summary = if is_malware { String::new() } else { one_line(field(record, "summary"), 160) };
                let (id, aliases, severity) = (id.clone(), aliases.clone(), severity_of(record, affected));
                let (versions, ranges) = (Vec::new(), Vec::new());
                found.push((name, Self { id, ecosystem, aliases, summary, severity, is_malware, versions, ranges }));
            }
            let advisory = &mut found[index].1;
            for range in items(&affected["ranges"]).filter(|range| range["type"] != "GIT") {
                advisory.ranges.extend(intervals(ecosystem, &range["events"]));
            }
            // PyPI's advisories spell out every version of their ranges too.
            let mut versions = texts(&affected["versions"]);
            versions.retain(|version| advisory.interval_of(version).is_none());
            advisory.versions.extend(versions);
        }
        found
    }

    /// Whether it covers `version`; with none, whether it covers them all.
    pub fn covers(&self, version: Option<&str>) -> bool {
        let Some(version) = version else { return self.ranges.contains(&Interval::default()) };
        let is_same =
            |listed: &String| listed == version || compare(self.ecosystem, listed, version) == Some(Ordering::Equal);
        self.versions.iter().any(is_same) || self.interval_of(version).is_some()
    }

    /// Whether it has a range with no end, which the newest version is then in.
    pub fn covers_the_latest(&self) -> bool {
        self.ranges.iter().any(|range| range.fixed.is_none() && range.last_affected.is_none())
    }

    pub fn fix_for(&self, version: &str) -> Option<&str> {
        self.interval_of(version)?.fixed.as_deref()
    }

    fn interval_of(&self, version: &str) -> Option<&Interval> {
        let holds = |bound: &Option<String>, test: fn(Ordering) -> bool| {
            bound.as_ref().is_none_or(|bound| compare(self.ecosystem, version, bound).is_some_and(test))
        };
        self.ranges.iter().find(|range| {
            holds(&range.introduced, Ordering::is_ge)
                && holds(&range.fixed, Ordering::is_lt)
                && holds(&range.last_affected, Ordering::is_le)
        })
    }

    pub(crate) fn is_alias_of(&self, other: &Self) -> bool {
        self.aliases.iter().chain([&self.id]).any(|id| *id == other.id || other.aliases.contains(id))
    }

    /// Its ids and its summary.
    pub(crate) fn label(&self) -> String {
        let cve = self.aliases.iter().find(|alias| alias.starts_with("CVE-")).map(|cve| format!(" ({cve})"));
        let summary = Some(self.summary.trim_end_matches('.')).filter(|summary| !summary.is_empty());
        format!("{}{}{}", self.id, cve.unwrap_or_default(), summary.map(|text| format!(": {text}")).unwrap_or_default())
    }
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn texts(value: &Value) -> Vec<String> {
    items(value).filter_map(Value::as_str).map(|text| one_line(text, 100)).collect()
}

/// Events may come in any order.
fn intervals(ecosystem: Ecosystem, events: &Value) -> Vec<Interval> {
    let mut events: Vec<_> = items(events)
        .filter_map(|event| {
            event.as_object()?.iter().find_map(|(kind, version)| Some((kind.as_str(), version.as_str()?)))
        })
        .collect();
    // A version that cannot be read has no place in the order, so the record's own order stands.
    if events.iter().all(|(_, version)| compare(ecosystem, version, version).is_some()) {
        events.sort_by(|(a_kind, a), (b_kind, b)| {
            let starts = |kind: &str, version: &str| (kind, version) != ("introduced", "0");
            let order = starts(a_kind, a).cmp(&starts(b_kind, b));
            order.then(compare(ecosystem, a, b).unwrap_or(Ordering::Equal))
        });
    }
    let (mut intervals, mut open) = (Vec::new(), None);
    for (kind, version) in events {
        let bound = Some(one_line(version, 100));
        match kind {
            "introduced" if open.is_none() => {
                open = Some(Interval { introduced: bound.filter(|it| it != "0"), ..Interval::default() })
            }
            "fixed" => intervals.extend(open.take().map(|open| Interval { fixed: bound, ..open })),
            "last_affected" => intervals.extend(open.take().map(|open| Interval { last_affected: bound, ..open })),
            _ => {}
        }
    }
    intervals.extend(open);
    intervals
}

fn compare(ecosystem: Ecosystem, a: &str, b: &str) -> Option<Ordering> {
    match ecosystem {
        Ecosystem::PyPi => Some(a.parse::<pep440_rs::Version>().ok()?.cmp(&b.parse().ok()?)),
        Ecosystem::Npm => {
            let read = |text: &str| {
                ["", ".0", ".0.0"].iter().find_map(|zeros| semver::Version::parse(&format!("{text}{zeros}")).ok())
            };
            Some(read(a)?.cmp_precedence(&read(b)?))
        }
    }
}

/// The database's own word for it, or else the band of its CVSS score.
fn severity_of(record: &Value, affected: &Value) -> Option<Severity> {
    let word = field(&record["database_specific"], "severity");
    let worded = if word.eq_ignore_ascii_case("moderate") { Some(Severity::Medium) } else { word.parse().ok() };
    worded.or_else(|| {
        let mut vectors =
            items(&affected["severity"]).chain(items(&record["severity"])).map(|entry| field(entry, "score"));
        let score = vectors.find_map(|vector| vector.parse::<cvss::Cvss>().ok())?.score();
        Some(match score {
            9.0.. => Severity::Critical,
            7.0.. => Severity::High,
            4.0.. => Severity::Medium,
            _ => Severity::Low,
        })
    })
}
