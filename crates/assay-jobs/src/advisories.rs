//! Keeping OSV's dump on disk, for scans that use no network.

use std::{
    io::{self, Seek},
    path::{Path, PathBuf},
};

use assay_core::{EVIDENCE_LIFETIME, Time, advisory::ByPackage, record::Ecosystem};
use assay_lint::advisories::{self, Builder, Edition};
use assay_probe::{
    net::Net,
    sources::{Trouble, osv::Osv},
};
use chrono::Utc;
use url::Url;

use crate::Config;

#[derive(Debug, Clone)]
pub enum DumpSource {
    /// The address above `npm/all.zip` and `PyPI/all.zip`.
    Bucket(Url),
    /// A zip file, or a folder of zip files or records.
    Local(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DumpError {
    #[error("OSV's dump could not be fetched: {0}")]
    Unfetched(#[from] Trouble),
    #[error("OSV's dump could not be used: {0}")]
    Unusable(#[from] io::Error),
}

/// Replaces the file at `path`, unless anything fails.
pub async fn fetch_dump(net: &Net, source: &DumpSource, path: &Path) -> Result<Edition, DumpError> {
    let mut builder = Builder::new(path)?;
    let url = match source {
        DumpSource::Bucket(url) => url,
        DumpSource::Local(dump) => return Ok(builder.add_path(dump).and_then(|()| builder.finish(None))?),
    };
    for &ecosystem in Ecosystem::ALL {
        let mut zip = tempfile::tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        Osv::new(net, url).download_dump(ecosystem, &mut zip).await?;
        zip.rewind()?;
        builder.add_zip(zip)?;
    }
    Ok(builder.finish(Some(Utc::now()))?)
}

/// What the file on disk says of `packages`, with its date, unless it is missing or too old to count.
pub(crate) fn from_fresh_file(config: &Config, packages: &[(Ecosystem, String)]) -> Option<(Time, ByPackage)> {
    let outcome = advisories::look_up(config.advisories.as_deref()?, packages);
    let (edition, found) =
        outcome.inspect_err(|error| tracing::warn!("the advisories on disk cannot be read: {error}")).ok()??;
    (Utc::now() - edition.as_of <= EVIDENCE_LIFETIME).then_some((edition.as_of, found))
}
