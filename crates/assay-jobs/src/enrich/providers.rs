//! Each outside service behind one shape, so that one loop drives them all.

use std::{collections::BTreeSet, time::Duration};

use assay_core::{
    advisory::Advisory,
    metadata::{Downloads, Fetched, PackageFacts, RepositoryFacts},
    record::Ecosystem,
    release::{Release, Wanted},
};
use assay_probe::sources::{
    Found, Lookup, Trouble,
    github::{GitHub, Query},
    npm::{self, Npm, NpmDownloads},
    osv::{self, Osv},
    pypi::{PyPi, PyPiDownloads},
};
use assay_store::{Id, Result, Subject};
use chrono::Utc;
use serde::{Serialize, de::DeserializeOwned};

use crate::{Context, advisories};

/// For services that are asked one name at a time: how many answers are stored together.
const SERIAL_BATCH: usize = 16;
/// A monorepo can hold any number of servers, and each `server.json` costs budget.
const MOST_MANIFESTS: usize = 20;

const DUMP_LABEL: &str = "OSV's dump of";

type Subjects<T> = [Subject<Fetched<T>>];
/// It may end early, at a trouble that concerns the whole service.
pub(super) type Results<T> = Vec<(Id, std::result::Result<Lookup<T>, Trouble>)>;

pub(super) trait Provider: Send {
    type Facts: Serialize + DeserializeOwned + assay_core::metadata::Maintained + Send + Sync;

    fn batch_size(&self) -> usize {
        SERIAL_BATCH
    }

    fn fetch(
        &mut self,
        context: &Context,
        subjects: &Subjects<Self::Facts>,
    ) -> impl Future<Output = Result<Results<Self::Facts>>> + Send;

    /// How long the service must be left alone, if its last reply said so.
    fn pause(&self) -> Option<Duration> {
        None
    }
}

fn etag<T>(subject: &Subject<Fetched<T>>) -> Option<&str> {
    subject.summary.answer.as_ref().filter(|answer| answer.found.is_some())?.etag.as_deref()
}

fn is_cut_short<T>(results: &Results<T>) -> bool {
    results
        .last()
        .is_some_and(|(_, result)| result.as_ref().is_err_and(|trouble| !matches!(trouble, Trouble::Failed(_))))
}

async fn one_by_one<'a, T, F>(
    subjects: &'a Subjects<T>,
    ask: impl Fn(&'a Subject<Fetched<T>>) -> F,
) -> Result<Results<T>>
where
    F: Future<Output = std::result::Result<Lookup<T>, Trouble>>,
{
    let mut results = Vec::new();
    for subject in subjects {
        results.push((subject.id, ask(subject).await));
        if is_cut_short(&results) {
            break;
        }
    }
    Ok(results)
}

impl Provider for Npm {
    type Facts = PackageFacts;

    async fn fetch(&mut self, _: &Context, subjects: &Subjects<PackageFacts>) -> Result<Results<PackageFacts>> {
        one_by_one(subjects, |subject| self.package(&subject.name, etag(subject))).await
    }
}

impl Provider for PyPi {
    type Facts = PackageFacts;

    async fn fetch(&mut self, _: &Context, subjects: &Subjects<PackageFacts>) -> Result<Results<PackageFacts>> {
        one_by_one(subjects, |subject| self.package(&subject.name, etag(subject))).await
    }
}

impl Provider for PyPiDownloads {
    type Facts = Downloads;

    async fn fetch(&mut self, _: &Context, subjects: &Subjects<Downloads>) -> Result<Results<Downloads>> {
        one_by_one(subjects, |subject| self.weekly(&subject.name)).await
    }
}

impl Provider for NpmDownloads {
    type Facts = Downloads;

    fn batch_size(&self) -> usize {
        npm::BULK_LIMIT
    }

    async fn fetch(&mut self, _: &Context, subjects: &Subjects<Downloads>) -> Result<Results<Downloads>> {
        let (scoped, unscoped): (Vec<_>, Vec<_>) = subjects.iter().partition(|subject| subject.name.starts_with('@'));
        let groups: Vec<_> = unscoped.chunks(npm::BULK_LIMIT).chain(scoped.chunks(1)).collect();
        let mut results = Vec::new();
        for group in groups {
            let names: Vec<_> = group.iter().map(|subject| subject.name.as_str()).collect();
            let lookups = self.weekly(&names).await;
            let ids = group.iter().map(|subject| subject.id);
            match lookups {
                Ok(lookups) => results.extend(ids.zip(lookups.into_iter().map(Ok))),
                Err(trouble) => results.extend(ids.map(|id| (id, Err(trouble.clone())))),
            }
            if is_cut_short(&results) {
                break;
            }
        }
        Ok(results)
    }
}

/// The releases of one registry, each with its source read.
pub(super) struct Releases(pub(super) Ecosystem);

impl Provider for Releases {
    type Facts = Release;

    fn batch_size(&self) -> usize {
        4
    }

    async fn fetch(&mut self, context: &Context, subjects: &Subjects<Release>) -> Result<Results<Release>> {
        let ecosystem = self.0;
        one_by_one(subjects, async |subject| {
            let wanted = Wanted::parse(ecosystem, &subject.name)
                .ok_or(Trouble::Failed("its name is no package's".to_owned()))?;
            context.packages.examine(&wanted, subject.summary.found()).await
        })
        .await
    }
}

impl Provider for Osv {
    type Facts = Vec<Advisory>;

    fn batch_size(&self) -> usize {
        osv::BATCH_LIMIT
    }

    async fn fetch(&mut self, context: &Context, subjects: &Subjects<Vec<Advisory>>) -> Result<Results<Vec<Advisory>>> {
        let named = subjects.iter().filter_map(|subject| {
            let (ecosystem, name) = subject.name.split_once(':')?;
            Some((subject, (ecosystem.parse().ok()?, name.to_owned())))
        });
        let (subjects, packages): (Vec<_>, Vec<_>) = named.unzip();
        let (source, mut found, fallback) = match self.advisories(&packages).await {
            Ok(found) => (self.label(), found, None),
            Err(trouble) => match advisories::from_fresh_file(&context.config, &packages) {
                Some((as_of, found)) => (format!("{DUMP_LABEL} {}", as_of.date_naive()), found, Some((as_of, trouble))),
                None => return Ok(subjects.iter().map(|subject| (subject.id, Err(trouble.clone()))).collect()),
            },
        };
        let results = subjects.iter().zip(&packages).map(|(subject, package)| {
            let from_api = subject.summary.answer.as_ref().filter(|answer| !answer.source.starts_with(DUMP_LABEL));
            let result = match fallback.as_ref().zip(from_api) {
                // An older dump must not undo what OSV has said since.
                Some(((as_of, trouble), answer)) if answer.at > *as_of => Err(trouble.clone()),
                _ => Ok(Lookup {
                    source: source.clone(),
                    etag: None,
                    found: Found::New(found.remove(package).unwrap_or_default()),
                }),
            };
            (subject.id, result)
        });
        Ok(results.collect())
    }
}

impl Provider for GitHub {
    type Facts = RepositoryFacts;

    fn batch_size(&self) -> usize {
        GitHub::batch_size(self)
    }

    async fn fetch(
        &mut self,
        context: &Context,
        subjects: &Subjects<RepositoryFacts>,
    ) -> Result<Results<RepositoryFacts>> {
        let ids: Vec<_> = subjects.iter().map(|subject| subject.id).collect();
        let mut session = context.store.read().await?;
        let servers = session.servers_needing(&ids).await?;
        let servers = session.servers(&servers, Utc::now()).await?;
        drop(session);

        // A `server.json` is read only where the owner's name does not already tie the repository.
        let query = |subject: &Subject<Fetched<RepositoryFacts>>| {
            let owner = subject.name.split('/').next().unwrap_or_default();
            let manifests = servers.iter().filter_map(|server| {
                let profile = &server.evidence.profile;
                let claimed =
                    profile.repository.as_ref().filter(|claimed| claimed.path.eq_ignore_ascii_case(&subject.name))?;
                (!profile.publisher().owns_github_account(owner)).then(|| claimed.manifest_path())
            });
            Query {
                path: subject.name.clone(),
                known: subject.summary.found().cloned(),
                etag: etag(subject).map(str::to_owned),
                manifests: manifests.collect::<BTreeSet<_>>().into_iter().take(MOST_MANIFESTS).collect(),
            }
        };
        let queries: Vec<_> = subjects.iter().map(query).collect();
        let results = self.look_up(&queries).await.unwrap_or_else(|trouble| vec![Err(trouble); ids.len()]);
        Ok(ids.into_iter().zip(results).collect())
    }

    fn pause(&self) -> Option<Duration> {
        GitHub::pause(self)
    }
}
