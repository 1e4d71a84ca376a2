//! What a scan knows besides the configs: advisories, the registries' word, and an instance's verdicts.
//!
//! Only package names, and endpoints without their query or keys, ever leave the machine.

use std::collections::{BTreeSet, HashMap, HashSet};

use assay_core::{
    launch::{Requirement, Word},
    ratings::{Audience, Sighting},
    redact,
    release::{Release, Wanted},
    web_url,
};
use assay_jobs::Packages;
use assay_lint::config::{self, Server};
use assay_probe::{
    net::Net,
    sources::{Found, instance},
};
use assay_store::{Location, Store};
use chrono::Utc;
use futures::StreamExt;

use crate::{packages::PackageKnowledge, settings::Settings, terminal};

const REQUESTS_AT_ONCE: usize = 4;

pub(super) struct Knowledge {
    pub(super) packages: PackageKnowledge,
    /// By target. `None` when there is no instance to ask.
    pub(super) sightings: Option<HashMap<String, Vec<Sighting>>>,
    /// What was to be asked, and could not be.
    pub(super) gaps: Vec<String>,
}

/// How an instance is asked about a package.
pub(super) fn package_target(package: &Requirement) -> Option<String> {
    package.lookup().map(|(ecosystem, name)| format!("{ecosystem}:{name}"))
}

/// The packages of `server`, without any word that a launcher would take for one but that is a secret.
fn packages(server: &Server) -> impl Iterator<Item = &Requirement> {
    let secrets = config::possible_secrets(&server.entry.settings);
    server
        .entry
        .launch
        .packages
        .iter()
        .filter(move |package| !secrets.iter().any(|(secret, _)| package.name == *secret))
}

/// What an instance is asked about for `server`: its packages, its endpoints, and those that a bridge is given.
pub(super) fn targets(server: &Server) -> BTreeSet<String> {
    let endpoint = |word: &Word| {
        let mut url = web_url(word.text.trim())?;
        url.set_query(None);
        Some(redact::url(&url)).filter(|shown| !shown.contains(redact::MASK))
    };
    let endpoints = server.entry.urls.iter().chain(server.entry.launch.arguments()).filter_map(endpoint);
    packages(server).filter_map(package_target).chain(endpoints).collect()
}

impl Knowledge {
    pub(super) async fn gather<'a>(
        settings: &Settings,
        servers: impl Iterator<Item = &'a Server> + Clone,
    ) -> anyhow::Result<Self> {
        let scanning = &settings.scanning;
        let net = (scanning.online || scanning.instance.is_some()).then(|| settings.net()).transpose()?;
        let online = net.as_ref().filter(|_| scanning.online);
        let all: Vec<_> = match online {
            Some(_) => servers.clone().flat_map(packages).collect(),
            None => servers.clone().flat_map(|server| &server.entry.launch.packages).collect(),
        };
        let mut packages = PackageKnowledge::with_advisories(settings, online, &all).await;
        let mut knowledge = Self { gaps: Vec::from_iter(packages.trouble.take()), packages, sightings: None };

        let targets = || servers.clone().flat_map(targets).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>();
        let sightings = match scanning.instance.as_ref().zip(net.as_ref()) {
            Some((url, net)) => {
                let answer = instance::look_up(net, url, &targets()).await;
                answer
                    .map_err(|trouble| knowledge.gaps.push(format!("The instance could not be asked: {trouble}")))
                    .ok()
            }
            None => local_sightings(settings, targets).await.unwrap_or_else(|error| {
                terminal::warn(&format!("no verdicts are shown: {error}"));
                None
            }),
        };
        sightings.into_iter().for_each(|sightings| knowledge.add_sightings(sightings));
        if let Some(net) = online {
            knowledge.ask_registries(settings, net, &all).await;
        }
        Ok(knowledge)
    }

    fn add_sightings(&mut self, sightings: Vec<Sighting>) {
        let known = self.sightings.get_or_insert_default();
        for sighting in sightings {
            let package =
                sighting.target.split_once(':').zip(sighting.version.as_ref()).filter(|_| sighting.withdrawn.is_some());
            if let Some(((registry, name), version)) = package
                && let Some(wanted) =
                    registry.parse().ok().and_then(|it| Wanted::parse(it, &format!("{name}@{version}")))
            {
                let mut release = Release::default();
                (release.version, release.withdrawn) = (version.clone(), sighting.withdrawn.clone());
                self.packages.releases.insert(wanted, Some(release));
            }
            known.entry(sighting.target.clone()).or_default().push(sighting);
        }
    }

    async fn ask_registries(&mut self, settings: &Settings, net: &Net, packages: &[&Requirement]) {
        let registries = Packages::new(net, &settings.packages());
        let wanted: HashSet<_> = packages.iter().copied().filter_map(Wanted::of).collect();
        let asking = futures::stream::iter(wanted).map(async |wanted| (registries.release(&wanted).await, wanted));
        for (answer, wanted) in asking.buffer_unordered(REQUESTS_AT_ONCE).collect::<Vec<_>>().await {
            match answer.map(|lookup| lookup.found) {
                Ok(Found::New(published)) => drop(self.packages.releases.insert(wanted, Some(published.release))),
                Ok(_) => drop(self.packages.releases.insert(wanted, None)),
                Err(trouble) => {
                    self.gaps.push(format!("The {} registry could not be asked: {trouble}", wanted.ecosystem))
                }
            }
        }
        self.gaps.sort();
        self.gaps.dedup();
    }
}

/// A PostgreSQL database is across a network, so it is read only with `--online`.
async fn local_sightings(
    settings: &Settings,
    targets: impl Fn() -> Vec<String>,
) -> anyhow::Result<Option<Vec<Sighting>>> {
    let location =
        settings.location().ok().filter(|location| matches!(location, Location::Sqlite(_)) || settings.scanning.online);
    let Some(location) = location else { return Ok(None) };
    let Some(store) = Store::open_existing(&location).await? else { return Ok(None) };
    let sightings = store.read().await?.sightings(&targets(), Audience::Reviewer, Utc::now()).await?;
    store.close().await;
    Ok(Some(sightings))
}
