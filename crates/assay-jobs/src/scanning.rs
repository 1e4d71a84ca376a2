//! Running the security rules on what is stored of each server.

use std::collections::{HashMap, HashSet};

use assay_core::{
    Digest, Time,
    ratings::Scan,
    record::Origin,
    rules,
    surface::Surface,
    typosquat::{ESTABLISHED_DOWNLOADS, Established},
};
use assay_store::{Error, Popular, Result, Server, Session};
use chrono::Utc;
use serde::Serialize;

use crate::{Context, rating};

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct RescanReport {
    pub rules: &'static str,
    pub servers: u64,
    pub with_findings: u64,
    /// The packages that names were compared with.
    pub established: u64,
}

/// Brings every server's scan up to today's rules and today's established names, and dates it.
pub async fn rescan(context: &Context) -> Result<RescanReport> {
    let popular = context.store.read().await?.popular_packages(ESTABLISHED_DOWNLOADS, Utc::now()).await?;
    let established =
        Established::with(popular.iter().filter_map(|it| Some((it.ecosystem.as_str().parse().ok()?, it.name.clone()))));
    let own: HashSet<_> =
        popular.iter().map(|Popular { name, server, .. }| (namespace(server), name.as_str())).collect();
    let mut report =
        RescanReport { rules: rules::VERSION, established: established.names().len() as u64, ..Default::default() };
    let mut after = 0;
    loop {
        let (mut session, now) = (context.store.write().await?, Utc::now());
        let ids = session.server_ids(after, rating::BATCH).await?;
        let Some(&last) = ids.last() else { return Ok(report) };
        let mut servers = session.servers(&ids, now).await?;
        session.link_missing(&servers).await?;
        let (records, mut scans) = (unscanned_records(&mut session, &servers).await?, Vec::new());
        for server in &mut servers {
            let renewed = renewed(&mut session, server, &records, &mut Surfaces::default(), now).await?;
            let Some(mut scan) = renewed.or(server.examination.scan.take()) else { continue };
            let profile = &server.evidence.profile;
            scan.at = now;
            scan.compare_names(profile, &established);
            // A publisher does not imitate itself.
            scan.resemblances.retain(|it| !own.contains(&(namespace(&profile.name), it.established.as_str())));
            scans.push((server.id, scan.clone()));
            server.examination.scan = Some(scan);
            report.with_findings += u64::from(!server.examination.findings(&server.evidence).list.is_empty());
        }
        session.put_scans(&scans).await?;
        rating::rate(&mut session, &ids, now).await?;
        session.commit().await?;
        (after, report.servers) = (last, report.servers + scans.len() as u64);
    }
}

fn namespace(server: &str) -> &str {
    server.split('/').next().unwrap_or(server)
}

fn current_scan(server: &Server) -> Option<&Scan> {
    server.examination.scan.as_ref().filter(|scan| scan.is_current())
}

/// The records of those of `servers` that today's rules have not read.
pub(crate) async fn unscanned_records(session: &mut Session, servers: &[Server]) -> Result<HashMap<Digest, Vec<u8>>> {
    let unscanned =
        servers.iter().filter(|server| current_scan(server).is_none_or(|scan| scan.record != server.record));
    session.bodies(&unscanned.map(|server| server.record).collect::<Vec<_>>()).await
}

/// A new scan of `server`, if its record, a listing or the rules have changed since its last.
pub(crate) async fn renewed(
    session: &mut Session,
    server: &Server,
    records: &HashMap<Digest, Vec<u8>>,
    surfaces: &mut Surfaces,
    now: Time,
) -> Result<Option<Scan>> {
    let (earlier, profile) = (current_scan(server), &server.evidence.profile);
    let listed: Vec<_> = server.evidence.listings().map(|(_, listing, _)| listing.surface).collect();
    let mut scan = match (earlier.filter(|scan| scan.record == server.record), records.get(&server.record)) {
        (Some(scan), _) if listed.iter().all(|digest| scan.of_surface(*digest).is_some()) => return Ok(None),
        (Some(scan), _) => scan.clone(),
        (None, Some(record)) => {
            let mut entry = assay_lint::config::read_record(&String::from_utf8_lossy(record));
            entry.iter_mut().for_each(|entry| entry.is_private = profile.origin == Origin::Added);
            let mut scan = Scan::new(server.record, entry.map(|entry| rules::config::examine(&entry)), profile, now);
            // The rescan compared these names with more than the bundled ones.
            if let Some(earlier) = earlier.filter(|earlier| earlier.packages == scan.packages) {
                scan.resemblances.clone_from(&earlier.resemblances);
            }
            scan
        }
        (None, None) => return Ok(None),
    };
    scan.at = now;
    scan.surfaces =
        earlier.iter().flat_map(|scan| &scan.surfaces).filter(|(digest, _)| listed.contains(digest)).cloned().collect();
    for digest in listed {
        if scan.of_surface(digest).is_none()
            && let Some(surface) = surfaces.load(session, digest, &profile.name).await?
        {
            scan.add_surface(digest, surface);
        }
    }
    Ok(Some(scan))
}

/// The surface that was loaded last, which the scan, the quality score and the search index all want.
#[derive(Default)]
pub(crate) struct Surfaces(Option<(Digest, Option<Surface>)>);

impl Surfaces {
    /// `None` for a damaged surface, which must not stop the rating of every server in its batch.
    pub(crate) async fn load(
        &mut self,
        session: &mut Session,
        digest: Digest,
        server: &str,
    ) -> Result<Option<&Surface>> {
        if self.0.as_ref().is_none_or(|(loaded, _)| *loaded != digest) {
            let surface = match session.document(digest).await {
                Err(Error::Damaged(cause)) => {
                    tracing::warn!("the tools of {server} are neither scanned nor indexed: {cause}");
                    None
                }
                surface => Some(surface?),
            };
            self.0 = Some((digest, surface));
        }
        Ok(self.0.as_ref().and_then(|(_, surface)| surface.as_ref()))
    }
}
