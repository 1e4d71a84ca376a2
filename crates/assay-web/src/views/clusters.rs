use std::collections::BTreeMap;

use assay_core::typosquat::{self, Likeness, Mark};
use assay_store::Lookalike;
use chrono::Utc;
use serde::Serialize;
use utoipa::ToSchema;

use crate::{error::Problem, site::Site};

/// An established package, with the entries whose names could be taken for it.
#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Cluster {
    pub(crate) registry: String,
    pub(crate) established: String,
    /// The closest first.
    pub(crate) entries: Vec<Entry>,
}

#[derive(Debug, Serialize, ToSchema)]
pub(crate) struct Entry {
    pub(crate) server: String,
    /// The path of the server's page.
    pub(crate) url: String,
    pub(crate) package: String,
    pub(crate) likeness: Likeness,
    /// The package's name, with what the established one lacks marked,
    pub(crate) marks: Vec<Mark>,
    /// and the other way round.
    pub(crate) established_marks: Vec<Mark>,
}

impl Cluster {
    /// The cluster with the closest entry first.
    pub(crate) async fn load_all(site: &Site) -> Result<Vec<Self>, Problem> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for Lookalike { server, slug, resemblance, .. } in
            site.store.read().await?.lookalikes(site.shows_private(), Utc::now()).await?
        {
            let (package, established) = (resemblance.package, resemblance.established);
            let (marks, established_marks) =
                (typosquat::marks(&package, &established), typosquat::marks(&established, &package));
            let entry = Entry {
                server,
                url: super::page_path(&slug),
                package,
                likeness: resemblance.likeness,
                marks,
                established_marks,
            };
            groups.entry((resemblance.registry, established)).or_default().push(entry);
        }
        let mut clusters: Vec<_> = groups
            .into_iter()
            .map(|((registry, established), entries)| Self { registry, established, entries })
            .collect();
        clusters.iter_mut().for_each(|cluster| cluster.entries.sort_by_key(|entry| entry.likeness));
        clusters.sort_by_key(|cluster| cluster.entries[0].likeness);
        Ok(clusters)
    }
}
