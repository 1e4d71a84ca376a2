//! Package metadata from an npm registry, and weekly downloads from npm's statistics service.

use std::collections::HashMap;

use assay_core::{
    metadata::{Downloads, PackageFacts},
    record::RepositoryRef,
    surface::field,
    text,
};
use base64::Engine;
use nodejs_semver::{Range, Version};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use url::Url;

use super::{
    Download, Found, Lookup, Published, Trouble,
    service::{JSON, Service},
};
use crate::net::Net;

pub const DOWNLOADS_API: &str = "https://api.npmjs.org";
/// The most names in one bulk query. Scoped packages cannot be in one.
pub const BULK_LIMIT: usize = 128;

const ABBREVIATED: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";

pub struct Npm {
    service: Service,
}

#[derive(Deserialize)]
struct Packument {
    #[serde(default, rename = "dist-tags")]
    tags: HashMap<String, Value>,
    #[serde(default)]
    versions: HashMap<String, Box<RawValue>>,
}

impl Npm {
    pub fn new(net: &Net, base: &Url) -> Self {
        Self { service: Service::new(net, base, None) }
    }

    pub async fn package(&self, name: &str, etag: Option<&str>) -> Result<Lookup<PackageFacts>, Trouble> {
        let response = self.service.get(self.service.url([name]), ABBREVIATED, etag).await?;
        let packument: Packument = match response.found()? {
            Found::New(packument) => packument,
            Found::Unchanged => return Ok(response.lookup(Found::Unchanged)),
            Found::Missing => return Ok(response.lookup(Found::Missing)),
        };
        // An unpublished package keeps its document, without versions.
        let latest = packument.tags.get("latest").and_then(Value::as_str);
        let Some((version, manifest)) = latest.and_then(|version| packument.versions.get_key_value(version)) else {
            return Ok(response.lookup(Found::Missing));
        };
        let manifest: Value = assay_core::json::parse(manifest.get()).unwrap_or_default();
        let withdrawn = deprecation(&manifest);
        let is_attested = manifest["dist"]["attestations"].is_object();
        let built_from = if is_attested { self.built_from(name, version).await? } else { None };
        let publisher = self.publisher(name, version).await;
        Ok(response.lookup(Found::New(PackageFacts {
            latest_version: version.clone(),
            withdrawn,
            built_from,
            publisher,
        })))
    }

    /// Only a version's whole document has it.
    async fn publisher(&self, name: &str, version: &str) -> Option<String> {
        let document: Value =
            self.service.get(self.service.url([name, version]), JSON, None).await.ok()?.json().ok()?;
        document["_npmUser"]["name"].as_str().map(|account| text::one_line(account, 100))
    }

    /// `version` may be a tag. Without one, the latest.
    pub async fn release(&self, name: &str, version: Option<&str>) -> Result<Lookup<Published>, Trouble> {
        let response = self.service.get(self.service.url([name]), ABBREVIATED, None).await?;
        let Found::New(Packument { tags, versions }) = response.found()? else {
            return Ok(response.lookup(Found::Missing));
        };
        let wanted = version.unwrap_or("latest");
        let Some((version, manifest)) =
            versions.get_key_value(tags.get(wanted).and_then(Value::as_str).unwrap_or(wanted))
        else {
            return Ok(response.lookup(Found::Missing));
        };
        let manifest: Value = assay_core::json::parse(manifest.get()).unwrap_or_default();
        let dist = &manifest["dist"];
        let strongest = field(dist, "integrity").split(' ').find(|hash| hash.starts_with("sha512-")).map(str::to_owned);
        let integrity = strongest.or(dist["shasum"].as_str().map(|hash| format!("sha1-{hash}")));

        // A mirror often leaves the public registry's address in place, and npm then asks the mirror all the same.
        let stated = assay_core::web_url(field(dist, "tarball"));
        let file = stated.as_ref().and_then(|url| url.path().rsplit_once("/-/")).map(|(_, file)| file);
        let mirrored = file.map(|file| self.service.url(name.split('/').chain(["-", file])));
        let is_elsewhere = mirrored.as_ref().map(Url::origin) != stated.as_ref().map(Url::origin);
        let addresses = mirrored.filter(|_| is_elsewhere).into_iter().chain(stated).collect();
        Ok(response.lookup(Found::New(Published::new(version, deprecation(&manifest), integrity, addresses))))
    }

    /// The version that npm takes for `range`: the latest if that fits, or else the highest that does.
    pub async fn version_in(&self, name: &str, range: &str) -> Result<Option<String>, Trouble> {
        // What is no range is a tag.
        let Ok(range) = Range::parse(range) else { return Ok(Some(range.to_owned())) };
        let response = self.service.get(self.service.url([name]), ABBREVIATED, None).await?;
        let Found::New(Packument { tags, versions }) = response.found()? else { return Ok(None) };
        let latest = tags.get("latest").and_then(Value::as_str);
        let fitting = versions
            .keys()
            .filter_map(|text| Some((Version::parse(text).ok().filter(|it| range.satisfies(it))?, text)));
        Ok(fitting.max_by_key(|(version, text)| (latest == Some(text), version.clone())).map(|(_, text)| text.clone()))
    }

    pub async fn archive(&self, published: &Published) -> Result<Download, Trouble> {
        published.download(&self.service).await
    }

    /// The registry verified the attestation when the package was published; we do not again.
    async fn built_from(&self, name: &str, version: &str) -> Result<Option<String>, Trouble> {
        let url = self.service.url(["-", "npm", "v1", "attestations", &format!("{name}@{version}")]);
        let response = self.service.get(url, JSON, None).await?;
        // Mirrors refuse this route in many ways.
        if response.status.is_client_error() && response.status != 429 {
            return Ok(None);
        }
        let document: Value = response.json()?;
        Ok(document["attestations"].as_array().into_iter().flatten().find_map(|attestation| {
            let payload = attestation["bundle"]["dsseEnvelope"]["payload"].as_str()?;
            let statement: Value =
                serde_json::from_slice(&base64::prelude::BASE64_STANDARD.decode(payload).ok()?).ok()?;
            let predicate = &statement["predicate"];
            let slsa_1 = predicate["buildDefinition"]["externalParameters"]["workflow"]["repository"].as_str();
            let slsa_0_2 = || predicate["invocation"]["configSource"]["uri"].as_str()?.split('@').next();
            RepositoryRef::parse(slsa_1.or_else(slsa_0_2)?, None)?.github_key()
        }))
    }
}

fn deprecation(manifest: &Value) -> Option<String> {
    match &manifest["deprecated"] {
        Value::String(message) if !message.is_empty() => Some(text::one_line(message, 300)),
        Value::Bool(true) => Some("deprecated".to_owned()),
        _ => None,
    }
}

pub struct NpmDownloads {
    service: Service,
}

impl NpmDownloads {
    pub fn new(net: &Net, base: &Url) -> Self {
        Self { service: Service::counter(net, base, DOWNLOADS_API) }
    }

    /// Last week's downloads of one scoped package, or of up to [`BULK_LIMIT`] unscoped ones.
    pub async fn weekly(&self, names: &[&str]) -> Result<Vec<Lookup<Downloads>>, Trouble> {
        let url_of =
            |names: &str| self.service.url(["downloads", "point", "last-week"].into_iter().chain(names.split('/')));
        let joined = names.join(",");
        let response = self.service.get(url_of(&joined), JSON, None).await?;
        let reply: Value = match response.found()? {
            Found::New(reply) => reply,
            // A bulk query answers null for a name that it lacks, so its 404 is about none of them.
            _ if names.len() > 1 => return Err(Trouble::Failed(format!("it answered HTTP {}", response.status))),
            _ => Value::Null,
        };
        let prefix = response.source.strip_suffix(&joined).unwrap_or(&response.source);
        let lookups = names.iter().map(|name| {
            let entry = if names.len() == 1 { &reply } else { &reply[*name] };
            let found = entry["downloads"].as_u64().map_or(Found::Missing, |weekly| Found::New(Downloads { weekly }));
            Lookup { source: format!("{prefix}{name}"), etag: None, found }
        });
        Ok(lookups.collect())
    }
}
