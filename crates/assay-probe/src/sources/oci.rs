//! Pulling from a container registry, anonymously.

use std::{collections::HashMap, fmt, sync::Mutex};

use assay_core::{Digest, web_url};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::Value;
use url::Url;

use super::{
    Trouble,
    relay::{Relay, Relayed, Wish},
};
use crate::net::{Chooser, is_loopback};

pub const DOCKER_HUB: &str = "docker.io";
const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
                         application/vnd.docker.distribution.manifest.list.v2+json, \
                         application/vnd.docker.distribution.manifest.v2+json";
const LARGEST_DOCUMENT: usize = 4 << 20;

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Image {
    /// A host, with its port if it has one.
    pub registry: String,
    pub repository: String,
    /// A tag or a digest.
    pub reference: String,
}

impl Image {
    pub fn new(name: &str, reference: Option<&str>) -> Option<Self> {
        let is_host = |first: &str| first.contains(['.', ':']) || first == "localhost";
        let (registry, repository) =
            name.split_once('/').filter(|(first, _)| is_host(first)).unwrap_or((DOCKER_HUB, name));
        let library = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        let is_plain = |text: &str, signs: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
        };
        let reference = reference.unwrap_or("latest");
        let is_valid = is_plain(registry, ".:-")
            && is_plain(reference, "._:-")
            && repository.split('/').all(|part| is_plain(part, "._-"));
        is_valid.then(|| Self {
            registry: registry.to_ascii_lowercase(),
            repository: format!("{library}{repository}").to_ascii_lowercase(),
            reference: reference.to_owned(),
        })
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.reference.contains(':') { '@' } else { ':' };
        write!(f, "{}/{}{mark}{}", self.registry, self.repository, self.reference)
    }
}

pub struct Registry {
    relay: Relay,
    base: Url,
    chooser: Chooser,
    /// By repository.
    tokens: Mutex<HashMap<String, HeaderValue>>,
}

impl Registry {
    /// As with Docker, only a registry on this machine is spoken to without TLS.
    pub fn new(relay: &Relay, host: &str, chooser: Chooser) -> Option<Self> {
        let mut base = web_url(&format!("https://{}", if host == DOCKER_HUB { "registry-1.docker.io" } else { host }))?;
        if is_loopback(base.host_str()?) {
            base = web_url(&format!("http://{host}"))?;
        }
        Some(Self { relay: relay.clone(), base, chooser, tokens: Mutex::default() })
    }

    /// `image` by the digest that its tag names now. `None` if there is no such public image.
    pub async fn pinned(&self, image: &Image) -> Result<Option<Image>, Trouble> {
        let path = format!("/v2/{}/manifests/{}", image.repository, image.reference);
        let accept = Some(HeaderValue::from_static(MANIFESTS));
        // Docker Hub counts a GET against its limit, and no HEAD.
        let head = self.get(&path, &Wish { is_head: true, accept: accept.clone() }).await?;
        let stated = head.headers().get("docker-content-digest").and_then(|value| value.to_str().ok());
        let digest = match (head.status().as_u16(), stated.and_then(|it| it.strip_prefix("sha256:")?.parse().ok())) {
            (200, Some(digest)) => digest,
            (200, None) => {
                Digest::of(self.get(&path, &Wish { is_head: false, accept }).await?.body(LARGEST_DOCUMENT).await?)
            }
            (401 | 403 | 404, _) => return Ok(None),
            _ => return Err(Trouble::Failed(format!("it answered HTTP {}", head.status()))),
        };
        Ok(Some(Image { reference: format!("sha256:{digest}"), ..image.clone() }))
    }

    /// `path` begins with `/v2/`.
    pub async fn get(&self, path: &str, wish: &Wish) -> Result<Relayed, Trouble> {
        let mut url = self.base.clone();
        url.set_path(path);
        let repository = url.path().rsplitn(3, '/').nth(2).and_then(|it| it.strip_prefix("/v2/")).unwrap_or_default();
        let send = async |token: Option<HeaderValue>| {
            let credentials = HeaderMap::from_iter(token.map(|token| (header::AUTHORIZATION, token)));
            self.relay.get_with(&url, self.chooser, wish, credentials).await
        };
        let known = self.tokens.lock().expect("no panics under this lock").get(repository).cloned();
        let reply = send(known).await?;
        let challenge =
            reply.headers().get(header::WWW_AUTHENTICATE).filter(|_| reply.status() == StatusCode::UNAUTHORIZED);
        let Some(realm) = challenge.and_then(|it| token_url(it.to_str().ok()?, repository)) else { return Ok(reply) };
        let chooser = if realm.origin() == self.base.origin() { self.chooser } else { Chooser::Stranger };
        let granted = self.relay.get(&realm, chooser, &Wish::default()).await?.body(LARGEST_DOCUMENT).await?;
        let granted: Value = serde_json::from_slice(&granted).unwrap_or_default();
        let token = granted["token"].as_str().or(granted["access_token"].as_str());
        let Some(token) = token.and_then(|it| HeaderValue::try_from(format!("Bearer {it}")).ok()) else {
            return Ok(reply);
        };
        self.tokens.lock().expect("no panics under this lock").insert(repository.to_owned(), token.clone());
        send(Some(token)).await
    }
}

fn token_url(challenge: &str, repository: &str) -> Option<Url> {
    let challenges = http_auth::parse_challenges(challenge).ok()?;
    let bearer = challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer"))?;
    let parameter =
        |name: &str| bearer.params.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_unescaped());
    let mut url = web_url(&parameter("realm")?)?;
    let scope = format!("repository:{repository}:pull");
    url.query_pairs_mut().extend_pairs(parameter("service").map(|it| ("service", it))).append_pair("scope", &scope);
    Some(url)
}
