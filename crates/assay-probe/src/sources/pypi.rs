//! Project metadata from a Python package index, and weekly downloads from PyPI Stats.

use std::collections::HashMap;

use assay_core::{
    metadata::{Downloads, PackageFacts},
    text,
};
use pep440_rs::{Version, VersionSpecifiers};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{
    Download, Found, Lookup, Published, Trouble,
    service::{JSON, Service},
};
use crate::net::Net;

pub const DOWNLOADS_API: &str = "https://pypistats.org";
/// PyPI Stats is a small service that limits each address, and asks not to be crawled.
pub const DOWNLOADS_PER_DAY: usize = 500;

pub struct PyPi {
    service: Service,
}

#[derive(Deserialize)]
struct Project {
    info: Info,
    #[serde(default)]
    urls: Vec<File>,
    #[serde(default)]
    ownership: Value,
}

#[derive(Deserialize)]
struct Info {
    version: String,
    yanked: Option<bool>,
    yanked_reason: Option<String>,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    url: Option<String>,
    #[serde(default)]
    digests: Value,
    yanked: Option<bool>,
    yanked_reason: Option<String>,
}

#[derive(Deserialize)]
struct Releases {
    #[serde(default)]
    releases: HashMap<String, Vec<File>>,
}

impl Releases {
    fn into_project(self, version: &str) -> Option<Project> {
        let wanted: Version = version.parse().ok()?;
        let (version, urls) = self.releases.into_iter().find(|(text, _)| text.parse().as_ref() == Ok(&wanted))?;
        let (yanked, yanked_reason) = urls.first().map(|file| (file.yanked, file.yanked_reason.clone()))?;
        Some(Project { info: Info { version, yanked, yanked_reason }, urls, ownership: Value::Null })
    }
}

impl Info {
    fn withdrawn(&self) -> Option<String> {
        let reason = self.yanked_reason.as_deref().unwrap_or("yanked");
        (self.yanked == Some(true)).then(|| text::one_line(reason, 300))
    }
}

impl PyPi {
    /// `index` may be the address that pip takes, which ends in `/simple`.
    pub fn new(net: &Net, index: &Url) -> Self {
        let mut base = index.clone();
        let path = index.path().trim_end_matches('/');
        base.set_path(path.strip_suffix("/simple").unwrap_or(path));
        Self { service: Service::new(net, &base, None) }
    }

    pub async fn package(&self, name: &str, etag: Option<&str>) -> Result<Lookup<PackageFacts>, Trouble> {
        let response = self.service.get(self.service.url(["pypi", name, "json"]), JSON, etag).await?;
        let Project { info, urls, ownership } = match response.found()? {
            Found::New(project) => project,
            Found::Unchanged => return Ok(response.lookup(Found::Unchanged)),
            Found::Missing => return Ok(response.lookup(Found::Missing)),
        };
        let built_from = match urls.first() {
            Some(file) => self.built_from(name, &info.version, &file.filename).await?,
            None => None,
        };
        let (withdrawn, publisher) = (info.withdrawn(), owners(&ownership));
        Ok(response.lookup(Found::New(PackageFacts { latest_version: info.version, withdrawn, built_from, publisher })))
    }

    /// The archive is the one that an installer would take: a wheel for any platform, else one for Linux,
    /// else any wheel, else the source.
    pub async fn release(&self, name: &str, version: Option<&str>) -> Result<Lookup<Published>, Trouble> {
        self.release_with(name, version, &["-any.whl", "x86_64.whl", ".whl", ".tar.gz", ".zip"]).await
    }

    /// The archive is the one whose name has the earliest of the endings `kinds`.
    pub async fn release_with(
        &self,
        name: &str,
        version: Option<&str>,
        kinds: &[&str],
    ) -> Result<Lookup<Published>, Trouble> {
        let mut url = self.service.url(["pypi", name].into_iter().chain(version).chain(["json"]));
        let mut response = self.service.get(url.clone(), JSON, None).await?;
        let mut found = response.found()?;
        // Some mirrors have only the project's own document.
        if let (Found::Missing, Some(version)) = (&found, version) {
            url = self.service.url(["pypi", name, "json"]);
            response = self.service.get(url.clone(), JSON, None).await?;
            if let Found::New(all) = response.found::<Releases>()? {
                found = all.into_project(version).map_or(Found::Missing, Found::New);
            }
        }
        let Found::New(Project { info, urls, .. }) = found else { return Ok(response.lookup(Found::Missing)) };
        let rank = |file: &File| {
            (
                kinds.iter().position(|kind| file.filename.ends_with(kind)).unwrap_or(kinds.len()),
                !file.filename.contains("linux"),
            )
        };
        let file = urls.iter().min_by_key(|file| rank(file));
        let integrity = file.and_then(|file| file.digests["sha256"].as_str()).map(|hash| format!("sha256-{hash}"));
        let addresses = Vec::from_iter(file.and_then(|file| url.join(file.url.as_deref()?).ok()));
        Ok(response.lookup(Found::New(Published::new(&info.version, info.withdrawn(), integrity, addresses))))
    }

    /// The highest version in `range` that is not yanked; a pre-release only if there is no other.
    pub async fn version_in(&self, name: &str, range: &str) -> Result<Option<String>, Trouble> {
        let range: VersionSpecifiers =
            range.parse().map_err(|_| Trouble::Failed("its version range cannot be read".to_owned()))?;
        let response = self.service.get(self.service.url(["pypi", name, "json"]), JSON, None).await?;
        let Found::New(Releases { releases }) = response.found()? else { return Ok(None) };
        let offered = releases.into_iter().filter(|(_, files)| files.iter().any(|file| file.yanked != Some(true)));
        let fitting =
            offered.filter_map(|(text, _)| Some((text.parse::<Version>().ok().filter(|it| range.contains(it))?, text)));
        Ok(fitting.max_by_key(|(version, _)| (!version.any_prerelease(), version.clone())).map(|(_, text)| text))
    }

    pub async fn archive(&self, published: &Published) -> Result<Download, Trouble> {
        // The index, and not the uploader, says where its files are, so the user's choice covers that host too.
        let files = published.addresses.first().map(|address| self.service.at(address));
        published.download(files.as_ref().unwrap_or(&self.service)).await
    }

    /// The index verified the attestation when the file was uploaded; we do not again.
    async fn built_from(&self, name: &str, version: &str, file: &str) -> Result<Option<String>, Trouble> {
        let url = self.service.url(["integrity", name, version, file, "provenance"]);
        let response = self.service.get(url, "application/vnd.pypi.integrity.v1+json", None).await?;
        if response.status.is_client_error() && response.status != 429 {
            return Ok(None);
        }
        let provenance: Value = response.json()?;
        let mut publishers =
            provenance["attestation_bundles"].as_array().into_iter().flatten().map(|bundle| &bundle["publisher"]);
        let on_github = publishers.find(|publisher| publisher["kind"] == "GitHub");
        Ok(on_github.and_then(|publisher| publisher["repository"].as_str()).map(str::to_ascii_lowercase))
    }
}

fn owners(ownership: &Value) -> Option<String> {
    let roles = ownership["roles"].as_array().into_iter().flatten().filter(|role| role["role"] == "Owner");
    let mut names: Vec<_> =
        roles.map(|role| &role["user"]).chain([&ownership["organization"]]).filter_map(Value::as_str).collect();
    names.sort_unstable();
    (!names.is_empty()).then(|| text::one_line(&names.join(", "), 300))
}

pub struct PyPiDownloads {
    service: Service,
}

impl PyPiDownloads {
    pub fn new(net: &Net, base: &Url) -> Self {
        Self { service: Service::counter(net, base, DOWNLOADS_API) }
    }

    pub async fn weekly(&self, name: &str) -> Result<Lookup<Downloads>, Trouble> {
        #[derive(Deserialize)]
        struct Recent {
            data: Counts,
        }
        #[derive(Deserialize)]
        struct Counts {
            last_week: u64,
        }
        let response = self.service.get(self.service.url(["api", "packages", name, "recent"]), JSON, None).await?;

        Ok(response.lookup(match response.found::<Recent>()? {
            Found::New(recent) => Found::New(Downloads { weekly: recent.data.last_week }),
            _ => Found::Missing,
        }))
    }
}
