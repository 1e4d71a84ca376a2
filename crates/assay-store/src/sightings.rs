//! Finding the servers behind the packages and endpoints of someone's config.

use std::collections::HashMap;

use assay_core::{
    Time,
    ratings::{Audience, Sighting},
    record::Ecosystem,
};

use crate::{Id, Result, Session, SubjectKey, SubjectKind, session::args};

/// Any number of records can name one endpoint.
const MOST_SERVERS_A_TARGET: usize = 5;

impl Session {
    /// The servers whose current record names one of `targets`: `npm:NAME`, `pypi:NAME` or a URL.
    pub async fn sightings(&mut self, targets: &[String], audience: Audience, now: Time) -> Result<Vec<Sighting>> {
        let wanted: Vec<_> =
            targets.iter().flat_map(|target| keys_of(target).into_iter().map(move |key| (target, key))).collect();
        let subjects = self.find_subjects(&wanted.iter().map(|(_, key)| key.clone()).collect::<Vec<_>>()).await?;
        let sql = "SELECT subject_id, id FROM links JOIN servers ON id = server_id WHERE is_private <= ? AND subject_id IN ({})";
        let ids: Vec<_> = subjects.values().copied().collect();
        let links = self.select_for_keys(sql, args![audience == Audience::Reviewer], &ids, |row| {
            Ok((row.get::<Id>()?, row.get::<Id>()?))
        });
        let mut linked = HashMap::<Id, Vec<Id>>::new();
        links.await?.into_iter().for_each(|(subject, server)| linked.entry(subject).or_default().push(server));

        let mut sightings = Vec::new();
        for (target, key) in &wanted {
            let Some(ids) = subjects.get(key).and_then(|subject| linked.get_mut(subject)) else { continue };
            ids.sort_unstable();
            for server in self.servers(&ids[..ids.len().min(MOST_SERVERS_A_TARGET)], now).await? {
                let url = format!("/servers/{}", server.slug);
                sightings.push(Sighting::new(target, url, &server.evidence, &server.examination, audience));
            }
        }
        Ok(sightings)
    }
}

fn keys_of(target: &str) -> Vec<SubjectKey> {
    if target.contains('\0') {
        return Vec::new();
    }
    let package = target.split_once(':').and_then(|(registry, name)| {
        let ecosystem: Ecosystem = registry.parse().ok()?;
        Some(SubjectKey::new(SubjectKind::of_ecosystem(ecosystem)?[0], ecosystem.normalise(name)?))
    });
    let bare = target.trim_end_matches('/');
    let spellings = [bare.to_owned(), format!("{bare}/")].into_iter();
    let endpoints = spellings.flat_map(|url| {
        [false, true].map(|chosen| SubjectKey { chosen, ..SubjectKey::new(SubjectKind::Endpoint, &url) })
    });
    package.map_or_else(|| endpoints.collect(), |key| vec![key])
}
