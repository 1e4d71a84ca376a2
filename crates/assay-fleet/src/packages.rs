//! The npm registry, PyPI, their download statistics and Docker Hub's, each under a path of its own.

use std::{
    collections::HashMap,
    sync::{Arc, RwLock},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::{
    archives,
    http::{Reply, Request},
    osv::Osv,
};

/// Each service's Assay option, and the path that stands in for it.
pub const SERVICES: [(&str, &str); 5] = [
    ("--docker-hub-url", "/hub"),
    ("--npm-registry", "/npm/"),
    ("--npm-downloads-url", "/npm-downloads"),
    ("--pypi-index", "/python/simple/"),
    ("--pypi-downloads-url", "/python-downloads"),
];

#[derive(Debug, Clone, Default)]
pub struct Package {
    pub version: String,
    pub weekly_downloads: u64,
    /// The GitHub `owner/name` in its provenance attestation.
    pub built_from: Option<String>,
    /// On npm, the account that published it.
    pub publisher: Option<String>,
}

/// What a package's one version holds.
#[derive(Debug, Clone, Default)]
pub struct Contents {
    pub archive: Vec<u8>,
    pub withdrawn: Option<String>,
    /// Whether other bytes are served than those whose hash is stated.
    pub is_swapped: bool,
}

/// Clones share their packages.
#[derive(Clone, Default)]
pub struct Packages {
    packages: Arc<RwLock<HashMap<String, Package>>>,
    contents: Arc<RwLock<HashMap<String, Contents>>>,
    pub osv: Osv,
}

impl Packages {
    /// `key` is `npm:NAME` or `pypi:NAME`.
    pub fn add(&self, key: &str, package: Package) {
        self.packages.write().unwrap().insert(key.to_owned(), package);
    }

    /// Adds a package whose archive holds more than one harmless file.
    pub fn publish(&self, key: &str, version: &str, contents: Contents) {
        self.packages.write().unwrap().entry(key.to_owned()).or_default().version = version.to_owned();
        self.contents.write().unwrap().insert(key.to_owned(), contents);
    }

    fn contents(&self, registry: &str, name: &str) -> Contents {
        let plain = || Contents { archive: archives::tarball(&[("index.js", "export {};")]), ..Contents::default() };
        self.contents.read().unwrap().get(&format!("{registry}:{name}")).cloned().unwrap_or_else(plain)
    }

    pub fn answer(&self, request: &Request) -> Reply {
        self.find(request)
            .or_else(|| self.osv.answer(request))
            .unwrap_or(Reply::json(json!({ "error": "Not found" })).with_status(404))
    }

    fn get(&self, registry: &str, name: &str) -> Option<Package> {
        self.packages.read().unwrap().get(&format!("{registry}:{name}")).cloned()
    }

    fn find(&self, request: &Request) -> Option<Reply> {
        let segments = request.segments();
        let versioned = |package: &Package, document: Value| {
            let etag = format!("\"{}\"", package.version);
            let reply =
                if request.header("if-none-match") == Some(&etag) { Reply::status(304) } else { Reply::json(document) };
            reply.header("etag", etag)
        };
        Some(match segments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["npm", name] => {
                let package = self.get("npm", name)?;
                let attestations = package.built_from.as_ref().map(|_| json!({ "provenance": {} }));
                let Contents { archive, withdrawn, .. } = self.contents("npm", name);
                let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&archive)));
                // As a mirror that leaves the public registry's address in place.
                let tarball = format!("https://public-registry.example/{name}/-/archive.tgz");
                let dist = json!({ "attestations": attestations, "integrity": integrity, "tarball": tarball });
                let own = archives::manifest_in(&archive).unwrap_or_default();
                let manifest = json!({
                    "name": name, "version": package.version, "deprecated": withdrawn, "dist": dist,
                    "bin": own["bin"], "hasInstallScript": own["scripts"]["postinstall"].is_string(),
                });
                versioned(
                    &package,
                    json!({ "name": name, "dist-tags": { "latest": package.version }, "versions": { &package.version: manifest } }),
                )
            }
            ["npm", "-", "npm", "v1", "attestations", release] => {
                let repository =
                    format!("https://github.com/{}", self.get("npm", release.rsplit_once('@')?.0)?.built_from?);
                let statement = json!({ "predicate": { "buildDefinition": { "externalParameters": { "workflow": { "repository": repository } } } } });
                let envelope = json!({ "payload": BASE64_STANDARD.encode(statement.to_string()) });
                Reply::json(json!({ "attestations": [{ "bundle": { "dsseEnvelope": envelope } }] }))
            }
            ["npm", name, _] => Reply::json(json!({ "_npmUser": { "name": self.get("npm", name)?.publisher? } })),
            ["hub", "v2", "repositories", owner, name, ..] => {
                Reply::json(json!({ "pull_count": self.get("oci", &format!("{owner}/{name}"))?.weekly_downloads }))
            }
            ["npm-downloads", "downloads", "point", "last-week", name @ ..] => self.npm_downloads(&name.join("/"))?,
            ["python", "pypi", name, version @ .., "json"] => {
                let package =
                    self.get("pypi", name).filter(|package| version.iter().all(|it| *it == package.version))?;
                let Contents { archive, withdrawn, .. } = self.contents("pypi", name);
                let info = json!({ "name": name, "version": package.version, "yanked": withdrawn.is_some(), "yanked_reason": withdrawn });
                let digests = json!({ "sha256": hex::encode(Sha256::digest(archive)) });
                let file = json!({ "filename": format!("{name}.tar.gz"), "url": format!("/python/files/{name}"), "digests": digests });
                versioned(&package, json!({ "info": info, "urls": [file] }))
            }
            ["npm", name @ .., "-", "archive.tgz"] => self.archive("npm", &name.join("/")),
            ["python", "simple", name, ..] => {
                let file = format!("{}-{}.tar.gz", name.replace('-', "_"), self.get("pypi", name)?.version);
                Reply::html(&format!("<a href=\"../../files/{name}/{file}\">{file}</a>"))
            }
            ["python", "files", name, ..] => self.archive("pypi", name),
            ["python", "integrity", name, _, _, "provenance"] => {
                let publisher = json!({ "kind": "GitHub", "repository": self.get("pypi", name)?.built_from? });
                Reply::json(json!({ "attestation_bundles": [{ "publisher": publisher }] }))
            }
            ["python-downloads", "api", "packages", name, "recent"] => {
                Reply::json(json!({ "data": { "last_week": self.get("pypi", name)?.weekly_downloads } }))
            }
            _ => return None,
        })
    }

    fn archive(&self, registry: &str, name: &str) -> Reply {
        let Contents { archive, is_swapped, .. } = self.contents(registry, name);
        Reply::content("application/octet-stream", if is_swapped { archives::tarball(&[]) } else { archive })
    }

    fn npm_downloads(&self, names: &str) -> Option<Reply> {
        let point = |name: &str| {
            self.get("npm", name).map(|package| json!({ "downloads": package.weekly_downloads, "package": name }))
        };
        let names: Vec<_> = names.split(',').collect();
        Some(match names.as_slice() {
            [name] => Reply::json(point(name)?),
            _ if names.len() > 128 || names.iter().any(|name| name.starts_with('@')) => Reply::status(400),
            _ => Reply::json(names.iter().map(|name| (*name, point(name))).collect::<Value>()),
        })
    }
}
