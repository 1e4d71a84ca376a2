//! Fetching what the sandbox is to run. It needs no database, so `check` and `lock` use it too.

use std::{path::PathBuf, sync::Arc};

use assay_core::{
    behaviour::Start,
    launch::{Origin, Requirement},
    record::{Manifest, PackageRef, Profile},
};
use assay_probe::{
    net::{Chooser, Net},
    sources::oci::{Image, Registry},
};
use assay_sandbox::{Content, MirrorError, Mirrors, Repository, Sandbox, Subject, Unavailable};
use tokio::sync::OnceCell;

use crate::{Config, Packages};

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Sandboxing {
    /// Whether the schedule runs servers. A command that asks for a run needs no such switch.
    pub is_scheduled: bool,
    /// Runs in progress at once.
    pub concurrency: usize,
    pub sandbox: assay_sandbox::Config,
    pub mirrors: PathBuf,
    pub mirror_quota_bytes: u64,
}

/// Why there is nothing to run, as a clause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unfetched {
    /// Asking again soon would change nothing.
    #[error("{0}")]
    Absent(String),
    #[error("{0}")]
    Unreachable(String),
}

pub struct Workshop {
    net: Net,
    config: assay_sandbox::Config,
    packages: Arc<Packages>,
    mirrors: Mirrors,
    sandbox: OnceCell<Sandbox>,
}

impl Workshop {
    pub fn new(net: &Net, config: &Config, packages: Arc<Packages>) -> Self {
        let Sandboxing { sandbox, mirrors, mirror_quota_bytes, .. } = &config.sandboxing;
        let mirrors = Mirrors::new(mirrors, *mirror_quota_bytes, net, config.archive_limits);
        Self { net: net.clone(), config: sandbox.clone(), packages, mirrors, sandbox: OnceCell::new() }
    }

    pub fn packages(&self) -> &Packages {
        &self.packages
    }

    pub async fn sandbox(&self) -> Result<&Sandbox, Unavailable> {
        let making = async || Sandbox::new(self.config.clone(), &self.net, self.packages.registries().await);
        self.sandbox.get_or_try_init(making).await
    }

    /// The sandbox, with its root built.
    pub async fn prepared(&self, progress: assay_sandbox::Progress<'_>) -> Result<&Sandbox, Unavailable> {
        let sandbox = self.sandbox().await?;
        sandbox.prepare(sandbox.isolation(), progress).await.map(|()| sandbox)
    }

    pub async fn package(&self, package: &Requirement, chooser: Chooser) -> Result<Subject, Unfetched> {
        let unreachable = |trouble: &dyn std::fmt::Display| {
            Unfetched::Unreachable(format!("its registry could not be asked: {trouble}"))
        };
        let absent = || Unfetched::Absent("its registry has no such release".to_owned());
        if package.origin == Origin::Oci {
            let image = Image::new(&package.name, package.wanted.as_deref()).ok_or_else(absent)?;
            let relay = self.sandbox().await.map_err(|why| unreachable(&why))?.relay();
            let chooser = if self.config.image_registries.contains(&image.registry) { Chooser::User } else { chooser };
            let registry = Registry::new(relay, &image.registry, chooser).ok_or_else(absent)?;
            let pinned = registry.pinned(&image).await.map_err(|trouble| unreachable(&trouble))?;
            return Ok(Subject::new(Content::Image(pinned.ok_or_else(absent)?, chooser)));
        }
        let (ecosystem, name) = package.lookup().ok_or_else(absent)?;
        let release =
            self.packages.resolve(package).await.map_err(|trouble| unreachable(&trouble))?.ok_or_else(absent)?;
        Ok(Subject::new(Content::Package { ecosystem, name, version: release.version, integrity: release.integrity }))
    }

    pub async fn repository(&self, repository: &Repository) -> Result<Subject, Unfetched> {
        match self.mirrors.read(repository).await {
            Ok((commit, tree)) => Ok(Subject::new(Content::Tree(tree, Some(commit)))),
            Err(error @ MirrorError::Unfetched(_)) => Err(Unfetched::Unreachable(error.to_string())),
            Err(error) => Err(Unfetched::Absent(error.to_string())),
        }
    }

    /// A server's `package`, or without one its repository, started as its record says.
    pub async fn of_record(
        &self,
        profile: &Profile,
        manifest: &Manifest,
        package: Option<&PackageRef>,
    ) -> Result<Subject, Unfetched> {
        let is_added = profile.origin == assay_core::record::Origin::Added;
        let chooser = if is_added { Chooser::User } else { Chooser::Stranger };
        let unreadable = || Unfetched::Absent("its record gives no address that can be fetched".to_owned());
        let mut subject = match package {
            Some(package) => self.package(&package.requirement().ok_or_else(unreadable)?, chooser).await?,
            None => {
                let (address, subfolder) = manifest.repository_address().ok_or_else(unreadable)?;
                let mut repository = Repository::parse(address, subfolder, chooser).ok_or_else(unreadable)?;
                // People who follow the link get the default branch, whatever stands after a `#`.
                repository.revision = repository.revision.filter(|_| is_added);
                self.repository(&repository).await?
            }
        };
        if let Some(entry) =
            manifest.packages.iter().find(|entry| package.is_some_and(|it| it.identifier == entry.identifier))
        {
            subject.start = Start::of_package(entry, profile.origin);
        }
        let (own_name, description) = (profile.name.rsplit('/').next(), profile.description.as_deref());
        subject.purpose = [Some(&*subject.purpose), own_name, profile.title.as_deref(), description]
            .map(Option::unwrap_or_default)
            .join(" ");
        let endpoints = profile.endpoints.iter().filter_map(|endpoint| endpoint.host());
        let named = endpoints.chain(profile.website.clone()).chain(profile.description.clone());
        subject.record.extend(named.map(|text| format!(" {text}")));
        Ok(subject)
    }
}
