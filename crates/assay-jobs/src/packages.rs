//! Asking the user's package registries for a release, and reading its source.

use assay_core::{
    launch::Requirement,
    record::Ecosystem,
    release::{Release, SourceReport, Wanted},
    rules,
};
use assay_lint::archive;
use assay_probe::{
    net::Net,
    sources::{Download, Found, Lookup, Published, Trouble, index_config, npm::Npm, pypi::PyPi},
};
use assay_sandbox::Registries;
use tokio::sync::OnceCell;
use url::Url;

use crate::Config;

/// It needs no database, so `check` and `scan` use it too.
pub struct Packages {
    net: Net,
    npm_registry: OnceCell<Option<Url>>,
    pypi_index: OnceCell<Option<Url>>,
    limits: archive::Limits,
}

impl Packages {
    pub fn new(net: &Net, config: &Config) -> Self {
        let preset = |url: &Option<Url>| OnceCell::new_with(url.clone().map(Some));
        Self {
            net: net.clone(),
            npm_registry: preset(&config.npm_registry),
            pypi_index: preset(&config.pypi_index),
            limits: config.archive_limits,
        }
    }

    pub async fn registries(&self) -> Registries {
        let (npm, pypi) = tokio::join!(
            self.npm_registry.get_or_init(index_config::npm_registry),
            self.pypi_index.get_or_init(index_config::pypi_index)
        );
        Registries { npm: npm.clone(), pypi: pypi.clone() }
    }

    pub(crate) async fn npm(&self) -> Result<Npm, Trouble> {
        let url = self.npm_registry.get_or_init(index_config::npm_registry).await.as_ref();
        url.map(|url| Npm::new(&self.net, url)).ok_or_else(|| unknown("npm", "--npm-registry"))
    }

    pub(crate) async fn pypi(&self) -> Result<PyPi, Trouble> {
        let url = self.pypi_index.get_or_init(index_config::pypi_index).await.as_ref();
        url.map(|url| PyPi::new(&self.net, url)).ok_or_else(|| unknown("pip", "--pypi-index"))
    }

    /// What the registry says of a release, without its archive.
    pub async fn release(
        &self,
        Wanted { ecosystem, name, version, .. }: &Wanted,
    ) -> Result<Lookup<Published>, Trouble> {
        match ecosystem {
            Ecosystem::Npm => self.npm().await?.release(name, version.as_deref()).await,
            _ => self.pypi().await?.release(name, version.as_deref()).await,
        }
    }

    /// The release that a launcher would take now. `None` if the registry has none, or is not npm or PyPI.
    pub async fn resolve(&self, package: &Requirement) -> Result<Option<Release>, Trouble> {
        let wanted = match (Wanted::of(package), package.lookup(), package.wanted.as_deref()) {
            (None, Some((ecosystem, name)), Some(range)) => {
                let version = match ecosystem {
                    Ecosystem::Npm => self.npm().await?.version_in(&name, range).await?,
                    _ => self.pypi().await?.version_in(&name, range).await?,
                };
                version.and_then(|version| Wanted::parse(ecosystem, &format!("{name}@{version}")))
            }
            (wanted, ..) => wanted,
        };
        let Some(wanted) = wanted else { return Ok(None) };
        Ok(match self.release(&wanted).await?.found {
            Found::New(published) => Some(published.release),
            _ => None,
        })
    }

    /// A release with its source read. An archive that today's rules read `earlier` is not fetched again.
    pub async fn examine(&self, wanted: &Wanted, earlier: Option<&Release>) -> Result<Lookup<Release>, Trouble> {
        let Lookup { source, found, .. } = self.release(wanted).await?;
        let Found::New(published) = found else { return Ok(Lookup { source, etag: None, found: Found::Missing }) };
        let mut release = published.release.clone();
        let same = earlier
            .filter(|earlier| earlier.integrity == release.integrity)
            .and_then(|earlier| earlier.source.as_ref());
        let outcome = match same.filter(|report| report.rules == rules::VERSION) {
            Some(report) => Ok(report.clone()),
            None => self.read(wanted.ecosystem, &published).await?,
        };
        (release.unread, release.source) = (outcome.as_ref().err().cloned(), outcome.ok());
        Ok(Lookup { source, etag: None, found: Found::New(release) })
    }

    /// The inner error is the package's fault, and the outer one the network's.
    async fn read(&self, ecosystem: Ecosystem, published: &Published) -> Result<Result<SourceReport, String>, Trouble> {
        let download = match ecosystem {
            Ecosystem::Npm => self.npm().await?.archive(published).await?,
            _ => self.pypi().await?.archive(published).await?,
        };
        let (bytes, limits) = match download {
            Download::Verified(bytes) => (bytes, self.limits),
            Download::Refused(why) => return Ok(Err(why.to_owned())),
        };
        let outcome = tokio::task::spawn_blocking(move || archive::examine(&bytes, limits)).await;
        let outcome = outcome.map_err(|error| Trouble::Failed(format!("reading the archive failed: {error}")))?;
        Ok(outcome.map_err(|refusal| format!("the archive was refused, because {refusal}")))
    }
}

fn unknown(tool: &str, flag: &str) -> Trouble {
    Trouble::Unavailable(format!("{tool} is not installed to give its address; set {flag}"))
}
