//! Reading a further catalog, for what it lists.

use std::collections::{HashMap, HashSet};

use assay_core::{
    Time,
    record::{self, Origin, Profile, Record, Status},
};
use tokio::sync::mpsc;

use crate::{Context, RegistrySource, sync::feed};

/// What a server is recognised by in another catalog, which may give it another name.
pub(super) fn marks_of(profile: &Profile) -> Vec<String> {
    let packages =
        profile.packages.iter().filter_map(|it| it.lookup()).map(|(ecosystem, name)| format!("{ecosystem}:{name}"));
    let endpoints =
        profile.endpoints.iter().filter(|it| !it.is_template()).map(|it| it.url.trim_end_matches('/').to_owned());
    [profile.name.clone()].into_iter().chain(packages).chain(endpoints).collect()
}

/// The marks of each server whose current version is not deleted.
pub(super) async fn read(context: &Context, catalog: &RegistrySource) -> Result<HashSet<String>, String> {
    let ((sender, mut pages), mut servers) = (mpsc::channel(4), HashMap::<_, Vec<_>>::new());
    let reading = tokio::spawn(feed::read(context.net.clone(), catalog.clone(), None, None, sender));
    while let Some(page) = pages.recv().await {
        for record in page.iter().filter_map(|parsed| Record::parse(parsed.text()).ok()) {
            let versions = servers.entry(record.manifest.name.clone()).or_default();
            versions.push((record.standing, marks_of(&Profile::new(&record, Origin::Registry, "", Time::UNIX_EPOCH))));
        }
    }
    reading.await.map_err(|error| error.to_string())?.map_err(|broken| broken.message)?;
    if servers.is_empty() {
        return Err("it holds no usable record".to_owned());
    }
    let current = servers.values().filter_map(|versions| record::current_version(versions, |(standing, _)| *standing));
    Ok(current
        .filter(|(standing, _)| standing.status != Status::Deleted)
        .flat_map(|(_, marks)| marks.clone())
        .collect())
}
