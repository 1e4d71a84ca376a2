//! The requests of one probe or fetch: one time budget, one set of credentials.

use std::sync::Arc;

use assay_core::{probe::Reason, redact};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use tokio::sync::OwnedMutexGuard;
use url::{Origin, Url};

use super::{Budget, Chooser, Host, Net, Reply, connect_error};
use crate::{Limits, fault::Fault, limits, mcp::Recorder};

/// Path segments and host labels that mark a login page.
const LOGIN_WORDS: &[&str] =
    &["login", "log-in", "signin", "sign-in", "sign_in", "sso", "sso-api", "saml", "authorize", "accounts", "auth"];

pub(crate) struct Request {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    is_urgent: bool,
}

impl Request {
    pub(crate) fn new(method: Method, url: Url, accept: &'static str) -> Self {
        Self { method, url, headers: HeaderMap::new(), body: None, is_urgent: false }.header(header::ACCEPT, accept)
    }

    pub(crate) fn get(url: Url, accept: &'static str) -> Self {
        Self::new(Method::GET, url, accept)
    }

    pub(crate) fn post_json(url: Url, accept: &'static str, body: impl Into<Bytes>) -> Self {
        Self { body: Some(body.into()), ..Self::new(Method::POST, url, accept) }
            .header(header::CONTENT_TYPE, "application/json")
    }

    /// Sets a header, unless `value` (which a server may have chosen) cannot be one.
    pub(crate) fn header(mut self, name: HeaderName, value: impl TryInto<HeaderValue>) -> Self {
        if let Ok(value) = value.try_into() {
            self.headers.insert(name, value);
        }
        self
    }

    pub(crate) fn header_if(self, name: HeaderName, value: Option<impl TryInto<HeaderValue>>) -> Self {
        if let Some(value) = value { self.header(name, value) } else { self }
    }

    /// It does not wait for one of the host's connections, as the answer that an open stream needs cannot.
    pub(crate) fn urgent(self) -> Self {
        Self { is_urgent: true, ..self }
    }
}

pub(crate) struct Visit {
    net: Net,
    /// The origin that was asked for. Only it gets the credentials, and the user's choice covers
    /// only it.
    origin: Origin,
    chooser: Chooser,
    credentials: HeaderMap,
    hosts: Vec<(String, Arc<Host>)>,
    pub(crate) budget: Budget,
    /// Whether any reply has arrived.
    pub(crate) heard: bool,
    pub(crate) redirects: Vec<String>,
    pub(crate) recorder: Recorder,
}

impl Visit {
    pub(crate) fn new(net: &Net, url: &Url, chooser: Chooser, credentials: HeaderMap) -> Self {
        Self {
            net: net.clone(),
            origin: url.origin(),
            chooser,
            credentials,
            hosts: Vec::new(),
            budget: Budget::new(net.config().timeout),
            heard: false,
            redirects: Vec::new(),
            recorder: Recorder::default(),
        }
    }

    pub(crate) fn limits(&self) -> Limits {
        self.net.config().limits
    }

    /// The right to hold a stream open to the host of `url` while posting beside it.
    pub(crate) async fn long_stream(&mut self, url: &Url) -> OwnedMutexGuard<()> {
        self.host(url).long_stream().await
    }

    /// Sends `request`, following redirects with its method and body.
    pub(crate) async fn send(&mut self, mut request: Request) -> Result<Reply, Fault> {
        let limit = self.limits().redirects;
        for _ in 0..=limit {
            let reply = self.send_once(&request).await?;
            let is_redirect = matches!(reply.status().as_u16(), 301 | 302 | 303 | 307 | 308);
            let location = reply.header(header::LOCATION).filter(|_| is_redirect);
            let Some(next) = location.and_then(|location| request.url.join(location).ok()) else { return Ok(reply) };
            reply.finish().await;
            // A query can hold a token, and one that changes would make each report differ.
            let mut shown = next.clone();
            shown.set_query(None);
            let shown = assay_core::text::one_line(&redact::url(&shown), 300);
            if !self.redirects.contains(&shown) {
                self.redirects.push(shown.clone());
            }
            if request.url.scheme() == "https" && next.scheme() == "http" {
                return Err(Fault::new(Reason::InsecureRedirect, format!("not followed to {shown}")));
            }
            if leads_to_login(&request.url, &next) {
                return Err(Fault::new(Reason::LoginRedirect, format!("not followed to {shown}")));
            }
            request.url = next;
        }
        Err(limits::exceeded("a chain of redirects", limit, "max-redirects"))
    }

    /// Sends `request`, and takes a redirect as the reply.
    pub(crate) async fn send_once(&mut self, request: &Request) -> Result<Reply, Fault> {
        let url = &request.url;
        if !matches!(url.scheme(), "http" | "https") {
            let detail = format!("only http and https are contacted, not {}", url.scheme());
            return Err(Fault::unreachable(Reason::AddressRefused, detail));
        }
        let (host, origin) = (self.host(url), url.origin());
        let is_home = origin == self.origin;
        let chooser = if is_home { self.chooser } else { Chooser::Stranger };
        let route = match host.route(&origin, chooser) {
            Some(route) => route,
            None => host.keep_route(origin, chooser, self.budget.spend(self.net.open_route(url, chooser)).await??),
        };
        let mut outgoing = route.client.request(request.method.clone(), url.clone()).headers(request.headers.clone());
        if is_home && !self.credentials.is_empty() {
            outgoing = outgoing.headers(self.credentials.clone());
        }
        if let Some(body) = &request.body {
            outgoing = outgoing.body(body.clone());
        }

        let connection = if request.is_urgent { host.spare_connection() } else { Some(host.connection().await) };
        host.turn().await?;
        let response = self.budget.spend(outgoing.send()).await?;
        let response = response.map_err(|error| connect_error::classify(&error, route.proxied))?;
        self.heard = true;
        let reply = Reply { url: url.clone(), proxied: route.proxied, response, read: 0, _connection: connection };
        match (reply.status(), reply.retry_after()) {
            (StatusCode::TOO_MANY_REQUESTS, wait) | (StatusCode::SERVICE_UNAVAILABLE, wait @ Some(_)) => {
                host.was_throttled(url, wait);
            }
            _ => host.was_served(),
        }
        Ok(reply)
    }

    fn host(&mut self, url: &Url) -> Arc<Host> {
        let name = url.host_str().unwrap_or_default();
        if let Some((_, host)) = self.hosts.iter().find(|(known, _)| known == name) {
            return host.clone();
        }
        let host = self.net.host(name);
        self.hosts.push((name.to_owned(), host.clone()));
        host
    }
}

/// Whether the redirect brings in a login word that the original URL did not have, and no longer
/// names the same endpoint.
fn leads_to_login(from: &Url, to: &Url) -> bool {
    let words = |url: &Url| -> Vec<String> {
        let label = url.domain().and_then(|domain| domain.split('.').next());
        let segments = url.path().split('/').map(|segment| segment.split('.').next().unwrap_or(segment));
        label.into_iter().chain(segments).filter(|word| !word.is_empty()).map(str::to_ascii_lowercase).collect()
    };
    let (before, after) = (words(from), words(to));
    let keeps_endpoint = to.path().len() > 1 && before.last() == after.last();
    !keeps_endpoint && after.iter().any(|word| LOGIN_WORDS.contains(&word.as_str()) && !before.contains(word))
}
