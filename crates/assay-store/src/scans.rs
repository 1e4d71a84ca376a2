//! The stored results of the security rules, and the names that they compare.

use assay_core::{
    Time, json,
    metadata::{Downloads, Fetched},
    ratings::Scan,
    record::{Ecosystem, Status},
    typosquat::Resemblance,
};

use crate::{Id, Result, Session, SubjectKind, session::args};

/// A package with many downloads, and a server that has it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Popular {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub server: String,
}

/// A server with a typosquat finding.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Lookalike {
    pub server: String,
    pub slug: String,
    pub resemblance: Resemblance,
}

impl Session {
    pub async fn put_scans(&mut self, scans: &[(Id, Scan)]) -> Result<()> {
        let sql = "INSERT INTO scans (server_id, has_lookalike, scan) VALUES {}
                   ON CONFLICT (server_id) DO UPDATE SET has_lookalike = excluded.has_lookalike, scan = excluded.scan";
        let rows = scans.iter().map(|(id, scan)| args![*id, !scan.resemblances.is_empty(), json::compact(scan)]);
        self.run_for_rows(sql, rows.collect()).await
    }

    /// The packages of tracked servers that had `least` downloads or more in a recent week.
    pub async fn popular_packages(&mut self, least: u64, now: Time) -> Result<Vec<Popular>> {
        let sql = "SELECT subjects.name, servers.name, summary
                   FROM subjects JOIN links ON subject_id = subjects.id JOIN servers ON servers.id = server_id
                   WHERE kind = ? AND summary IS NOT NULL";
        let mut popular = Vec::new();
        for &ecosystem in Ecosystem::ALL {
            let Some([_, kind]) = SubjectKind::of_ecosystem(ecosystem) else { continue };
            let rows = self.select(sql, args![kind.as_str()], |row| {
                Ok((row.get()?, row.get()?, row.json::<Fetched<Downloads>>()?))
            });
            popular.extend(rows.await?.into_iter().filter_map(|(name, server, downloads)| {
                (downloads.fresh(now)?.found?.weekly >= least).then_some(Popular { ecosystem, name, server })
            }));
        }
        Ok(popular)
    }

    pub async fn lookalikes(&mut self, include_private: bool, now: Time) -> Result<Vec<Lookalike>> {
        let sql = "SELECT id FROM scans JOIN servers ON id = server_id WHERE has_lookalike = 1 AND status <> ? AND is_private <= ?";
        let ids = self.select(sql, args![Status::Deleted.as_str(), include_private], |row| row.get()).await?;
        let mut lookalikes = Vec::new();
        for server in self.servers(&ids, now).await? {
            let resemblances =
                server.examination.findings(&server.evidence).list.into_iter().filter_map(|finding| finding.resembles);
            let (name, slug) = (&server.evidence.profile.name, &server.slug);
            lookalikes.extend(resemblances.map(|it| Lookalike {
                server: name.clone(),
                slug: slug.clone(),
                resemblance: *it,
            }));
        }
        Ok(lookalikes)
    }
}
