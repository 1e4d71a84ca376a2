//! The build proxy: downloads from the package registries, and nothing else.
//!
//! The user's registries go by made-up names inside, since their addresses may hold a key.

use std::{
    collections::HashSet,
    sync::{LazyLock, Mutex},
};

use assay_probe::{
    net::Chooser,
    sources::{
        Trouble,
        oci::{self, Registry},
        relay::{Relay, Relayed, Wish},
    },
};
use bytes::Bytes;
use http::{Method, Response, StatusCode, header, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::Frame;
use regex::{Captures, Regex};
use tokio::sync::{OnceCell, Semaphore};
use url::Url;

use super::recorder::Recorder;
use crate::{Config, Registries};

pub(crate) const DOMAIN: &str = "registry.example";
const NPM: &str = "npm.registry.example";
const PYPI: &str = "pypi.registry.example";
/// Base images bring these as their package sources.
const SYSTEM_ARCHIVES: [&str; 4] =
    ["dl-cdn.alpinelinux.org", "archive.ubuntu.com", "security.ubuntu.com", "ports.ubuntu.com"];
const IMAGE_REGISTRIES: [&str; 7] =
    [oci::DOCKER_HUB, "ghcr.io", "quay.io", "gcr.io", "mcr.microsoft.com", "public.ecr.aws", "cgr.dev"];
const LARGEST_INDEX: usize = 128 << 20;
const MOST_FOLDERS: usize = 500_000;

pub(super) type Reply = UnsyncBoxBody<Bytes, Trouble>;

pub(crate) struct Proxy {
    relay: Relay,
    registries: Registries,
    hosts: Vec<(String, Chooser)>,
    images: Vec<(String, Registry)>,
    /// The folders of the files that the Python index has named. Inside, each goes by its place here.
    folders: Mutex<Vec<Url>>,
    /// Where that index keeps its files. A lock file names them without asking it.
    file_hosts: OnceCell<HashSet<String>>,
    /// Index pages that are held in memory at once.
    rewriting: Semaphore,
}

pub(super) fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response<Reply> {
    let mut reply = Response::new(Full::new(text.into()).map_err(|never| match never {}).boxed_unsync());
    *reply.status_mut() = status;
    reply
}

/// Its host, if its address holds nothing more.
fn public_host(registry: &Option<Url>) -> Option<&str> {
    let url = registry.as_ref().filter(|url| {
        url.scheme() == "https" && url.port().is_none() && url.authority() == url.host_str().unwrap_or_default()
    })?;
    url.domain().filter(|_| matches!(url.path().trim_end_matches('/'), "" | "/simple"))
}

/// `path` below `base`, unless it leads out of there.
fn below(base: &Url, path: &str) -> Option<Url> {
    let (mut url, folder) = (base.clone(), format!("{}/", base.path().trim_end_matches('/')));
    url.set_path(&format!("{folder}{}", path.trim_start_matches('/')));
    let hides_a_step =
        percent_encoding::percent_decode_str(path).decode_utf8_lossy().split(['/', '\\']).any(|it| it == "..");
    (url.path().starts_with(&folder) && !hides_a_step).then_some(url)
}

impl Proxy {
    /// `own_registry` is that of the image that is to be run.
    pub(crate) fn new(
        relay: &Relay,
        config: &Config,
        registries: &Registries,
        apt_hosts: Vec<String>,
        own_registry: Option<(&str, Chooser)>,
    ) -> Self {
        let public = [&registries.npm, &registries.pypi].into_iter().filter_map(public_host).map(str::to_owned);
        let chosen =
            public.chain(apt_hosts).chain(config.build_hosts.iter().cloned()).map(|host| (host, Chooser::User));
        let images = config.image_registries.iter().map(|host| (host.as_str(), Chooser::User));
        let mut seen = HashSet::new();
        let images = images
            .chain(own_registry)
            .chain(IMAGE_REGISTRIES.map(|host| (host, Chooser::Stranger)))
            .filter(|(host, _)| seen.insert(*host));
        Self {
            relay: relay.clone(),
            registries: registries.clone(),
            hosts: chosen.chain(SYSTEM_ARCHIVES.map(|host| (host.to_owned(), Chooser::Stranger))).collect(),
            images: images
                .filter_map(|(host, chooser)| Some((host.to_owned(), Registry::new(relay, host, chooser)?)))
                .collect(),
            folders: Mutex::default(),
            file_hosts: OnceCell::new(),
            rewriting: Semaphore::new(8),
        }
    }

    /// What points npm, pip and uv here. A lock file holds only for the index that it names, so with
    /// `keeps_public_names` a public one goes by its own.
    pub(crate) fn variables(&self, keeps_public_names: bool) -> Vec<(String, String)> {
        let own = public_host(&self.registries.pypi).filter(|_| keeps_public_names);
        let index = own.map_or(format!("http://{PYPI}/simple"), |host| format!("https://{host}/simple"));
        let variables = [
            ("npm_config_registry", &*format!("http://{NPM}/")),
            ("npm_config_replace_registry_host", "always"),
            ("npm_config_audit", "false"),
            ("npm_config_fund", "false"),
            ("npm_config_update_notifier", "false"),
            ("UV_DEFAULT_INDEX", &index),
            ("PIP_INDEX_URL", &index),
            ("PIP_TRUSTED_HOST", PYPI),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    /// What points buildah here.
    pub(crate) fn registries_conf(&self) -> String {
        let entries = self.images.iter().enumerate().map(|(index, (host, _))| {
            format!(
                "[[registry]]\nprefix = {}\nlocation = \"{index}.images.{DOMAIN}\"\ninsecure = true\n",
                toml::Value::from(&**host)
            )
        });
        format!("unqualified-search-registries = [\"{}\"]\n{}", oci::DOCKER_HUB, entries.collect::<String>())
    }

    pub(crate) fn knows(&self, host: &str) -> bool {
        assay_core::publisher::is_within(host, DOMAIN)
            || self.hosts.iter().any(|(known, _)| known == host)
            || self.file_hosts.get().is_some_and(|hosts| hosts.contains(host))
    }

    /// The registry's reply, if `request` is a download from one.
    pub(super) async fn pass(
        &self,
        host: &str,
        scheme: &str,
        request: &Parts,
        recorder: &Recorder,
    ) -> Option<Response<Reply>> {
        let is_head =
            Some(request.method == Method::HEAD).filter(|is_head| *is_head || request.method == Method::GET)?;
        let (path, wish) = (request.uri.path(), Wish { is_head, accept: request.headers.get(header::ACCEPT).cloned() });
        let outcome = match (host, host.strip_suffix(DOMAIN).and_then(|it| it.strip_suffix(".images."))) {
            (NPM, _) => self.npm(self.registries.npm.as_ref()?, path, &wish).await?,
            (PYPI, _) => self.pypi(self.registries.pypi.as_ref()?, path, &wish).await?,
            (_, Some(_)) if path == "/v2/" => Ok(plain(StatusCode::OK, "{}")),
            (_, Some(index)) if path.contains("/manifests/") || path.contains("/blobs/") => {
                self.images.get(index.parse::<usize>().ok()?)?.1.get(path, &wish).await.map(streamed)
            }
            _ => {
                let chooser = self.chooser_of(host, path).await?;
                let url = below(&Url::parse(&format!("{scheme}://{host}")).ok()?, path)?;
                self.relay.get(&url, chooser, &wish).await.map(streamed)
            }
        };
        let mut recorded = recorder.lock();
        recorded.add_download(host, path.trim_end_matches('/').rsplit('/').next().unwrap_or(path));
        let reply = outcome.unwrap_or_else(|trouble| {
            recorded.trouble = Some(trouble.to_string());
            // Package managers would try again for minutes after a gateway's error.
            plain(StatusCode::FAILED_DEPENDENCY, "The registry could not be reached.\n")
        });
        let status = reply.status();
        let refuses_us = matches!(host, NPM | PYPI) && matches!(status.as_u16(), 401 | 403 | 407);
        if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS || refuses_us {
            recorded.trouble = Some(format!("it answered HTTP {status}"));
        }
        let recorder = recorder.clone();
        let note_a_break = move |trouble: Trouble| {
            recorder.lock().trouble = Some(trouble.to_string());
            trouble
        };
        Some(reply.map(|body| body.map_err(note_a_break).boxed_unsync()))
    }

    async fn chooser_of(&self, host: &str, path: &str) -> Option<Chooser> {
        if let Some((_, chooser)) = self.hosts.iter().find(|(known, _)| known == host) {
            return Some(*chooser);
        }
        let index = self
            .registries
            .pypi
            .as_ref()
            .filter(|_| [".whl", ".tar.gz", ".zip", ".metadata"].iter().any(|it| path.ends_with(it)))?;
        let hosts = self.file_hosts.get_or_init(async || {
            self.pypi(index, "/simple/pip/", &Wish::default()).await;
            self.lock_folders()
                .iter()
                .filter(|url| url.origin() != index.origin())
                .filter_map(|url| Some(url.domain()?.to_owned()))
                .collect()
        });
        hosts.await.contains(host).then_some(Chooser::User)
    }

    async fn npm(&self, base: &Url, path: &str, wish: &Wish) -> Option<Result<Response<Reply>, Trouble>> {
        // The rest of these are about the user's account.
        let url = below(base, path).filter(|_| !path.starts_with("/-/"))?;
        if path.ends_with(".tgz") || public_host(&self.registries.npm).is_some() {
            return Some(self.relay.get(&url, Chooser::User, wish).await.map(streamed));
        }
        let own = format!("{}{}/", base.origin().ascii_serialization(), base.path().trim_end_matches('/'));
        Some(self.rewritten(&url, wish, |text| text.replace(&own, &format!("http://{NPM}/"))).await)
    }

    async fn pypi(&self, index: &Url, path: &str, wish: &Wish) -> Option<Result<Response<Reply>, Trouble>> {
        static LINK: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?-u)(href=|"url": ?)"([!$-~]+)"#).expect("a constant"));
        if let Some((number, file)) = path.strip_prefix("/files/").and_then(|rest| rest.split_once('/')) {
            let folder = self.lock_folders().get(number.parse::<usize>().ok()?)?.clone();
            return Some(self.relay.get(&below(&folder, file)?, Chooser::User, wish).await.map(streamed));
        }
        let has_simple = index.path().trim_end_matches('/').ends_with("simple");
        let page = below(index, if has_simple { path.strip_prefix("/simple")? } else { path })?;
        let rewrite = |text: &str| {
            let mut folders = self.lock_folders();
            let rewritten = LINK.replace_all(text, |link: &Captures| {
                let Ok(mut file) = page.join(&link[2].replace("&amp;", "&")) else { return link[1].to_owned() + "\"" };
                let name = file.path().rsplit('/').next().unwrap_or_default().to_owned();
                let folder = file.path().trim_end_matches(|c| c != '/').to_owned();
                file.set_path(&folder);
                if folders.last() != Some(&file) && folders.len() < MOST_FOLDERS {
                    folders.push(file);
                }
                format!("{}\"/files/{}/{name}", &link[1], folders.len() - 1)
            });
            rewritten.into_owned()
        };
        Some(self.rewritten(&page, wish, rewrite).await)
    }

    fn lock_folders(&self) -> std::sync::MutexGuard<'_, Vec<Url>> {
        self.folders.lock().expect("no panics under this lock")
    }

    async fn rewritten(
        &self,
        url: &Url,
        wish: &Wish,
        rewrite: impl FnOnce(&str) -> String,
    ) -> Result<Response<Reply>, Trouble> {
        let _turn = self.rewriting.acquire().await;
        let mut relayed = self.relay.get(url, Chooser::User, wish).await?;
        if !relayed.status().is_success() {
            return Ok(plain(relayed.status(), ""));
        }
        let mut reply = plain(relayed.status(), rewrite(&String::from_utf8_lossy(&relayed.body(LARGEST_INDEX).await?)));
        reply
            .headers_mut()
            .extend(relayed.headers().get(header::CONTENT_TYPE).map(|kind| (header::CONTENT_TYPE, kind.clone())));
        Ok(reply)
    }
}

fn streamed(relayed: Relayed) -> Response<Reply> {
    // An error's page may repeat the address that was asked for.
    if !relayed.status().is_success() {
        return plain(relayed.status(), "");
    }
    let mut reply = Response::builder().status(relayed.status());
    for name in ["content-type", "content-length", "docker-content-digest", "last-modified"] {
        reply = relayed.headers().get(name).into_iter().fold(reply, |reply, value| reply.header(name, value));
    }
    let chunks = futures::stream::try_unfold(relayed, async |mut relayed| {
        Ok(relayed.chunk().await?.map(|chunk| (Frame::data(chunk), relayed)))
    });
    reply.body(StreamBody::new(chunks).boxed_unsync()).expect("valid headers")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_below_the_registry() {
        let base = Url::parse("https://mirror.example/team/npm").unwrap();
        assert_eq!(below(&base, "/@a%2fb").unwrap().as_str(), "https://mirror.example/team/npm/@a%2fb");
        for path in ["/../other", "/a/%2e%2e/%2E%2E/other", "/a/..%2f..%2fother", "/..\\other"] {
            assert_eq!(below(&base, path), None, "{path}");
        }
    }

    #[test]
    fn only_a_bare_https_address_is_shown_inside() {
        let host = |url: &str| public_host(&Url::parse(url).ok()).map(str::to_owned);
        assert_eq!(host("https://index.example/simple/").as_deref(), Some("index.example"));
        for private in
            ["https://user:key@index.example/simple", "https://index.example/key/simple", "http://index.example"]
        {
            assert_eq!(host(private), None);
        }
    }
}
