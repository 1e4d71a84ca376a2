//! The routes, and what their handlers share.

use std::{io, net::SocketAddr, num::NonZeroU32, sync::Arc};

use assay_core::ratings::Audience;
use assay_store::{Id, Server, Session, Store};
use axum::{
    Router,
    extract::State,
    http::{HeaderMap, header},
    middleware::from_fn_with_state,
    routing::get,
};
use chrono::Utc;
use tokio::net::TcpListener;
use tower_http::{CompressionLevel, compression::CompressionLayer};
use url::Url;

use crate::{
    api, badge,
    boards::Boards,
    error::Problem,
    feeds, log,
    middleware::{self, Limiter},
    pages,
};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Config {
    /// A public instance shows no private server.
    pub is_public: bool,
    /// Where the operator of this instance can be reached.
    pub contact: Option<Url>,
    /// The address under which people reach the site, if it is not the one in their requests.
    pub base_url: Option<Url>,
    /// Shown at the top of every page.
    pub banner: Option<String>,
    /// For each client address other than loopback.
    pub requests_per_second: NonZeroU32,
    pub request_bytes: u64,
    /// What this instance's prober allows itself, for the page that tells operators.
    pub host_rate: f64,
    /// What GitHub signs its notices of pushes with.
    pub github_webhook_secret: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            is_public: false,
            contact: None,
            base_url: None,
            banner: None,
            requests_per_second: NonZeroU32::new(20).expect("not zero"),
            request_bytes: 1 << 20,
            host_rate: 5.0,
            github_webhook_secret: None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) store: Store,
    pub(crate) config: Arc<Config>,
    pub(crate) limiter: Arc<Limiter>,
    pub(crate) boards: Arc<Boards>,
}

impl Site {
    pub(crate) fn shows_private(&self) -> bool {
        !self.config.is_public
    }

    pub(crate) fn audience(&self) -> Audience {
        if self.config.is_public { Audience::Public } else { Audience::Reviewer }
    }

    /// Without a slash at its end.
    pub(crate) fn base_url(&self, headers: &HeaderMap) -> String {
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or("localhost");
        self.config
            .base_url
            .as_ref()
            .map_or(format!("http://{host}"), |url| url.as_str().trim_end_matches('/').to_owned())
    }

    /// The server with this id. One that is private here is as absent as one that never was.
    pub(crate) async fn visible_server(&self, session: &mut Session, id: Option<Id>) -> Result<Server, Problem> {
        let server = match id {
            Some(id) => session.server(id, Utc::now()).await?,
            None => None,
        };
        let server = server.filter(|server| self.shows_private() || !server.is_private);
        server.ok_or_else(|| Problem::not_found("No server of that name is tracked here."))
    }

    /// Keeps a server that people look at fresh. The page does not wait for the write.
    pub(crate) fn note_view(&self, server: &Server) {
        let now = Utc::now();
        let is_noted = |until| until - now > assay_core::cadence::VIEW_LIFETIME - chrono::TimeDelta::hours(1);
        if server.is_watched || server.viewed_until.is_some_and(is_noted) {
            return;
        }
        let (store, id) = (self.store.clone(), server.id);
        tokio::spawn(async move {
            let noting = async {
                let mut session = store.write().await?;
                session.note_view(id, now).await?;
                session.commit().await
            };
            if let Err(error) = noting.await {
                tracing::warn!("cannot note a page view: {error}");
            }
        });
    }
}

/// Serves until `stop` resolves.
pub async fn serve(
    listener: TcpListener,
    store: Store,
    config: Config,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let site = Site {
        store,
        limiter: Arc::new(Limiter::new(config.requests_per_second)),
        config: Arc::new(config),
        boards: Arc::default(),
    };
    let router = Router::new()
        .merge(pages::routes())
        .merge(api::routes())
        .merge(feeds::routes())
        .merge(log::routes())
        .route("/servers/{slug}/badge.svg", get(badge::trust))
        .route("/servers/{slug}/quality.svg", get(badge::quality))
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(ready))
        .fallback(async || Problem::not_found("There is nothing at this address."))
        .method_not_allowed_fallback(async || Problem::method_not_allowed())
        .layer(from_fn_with_state(site.clone(), middleware::admit))
        .layer(from_fn_with_state(site.clone(), middleware::dress))
        .layer(CompressionLayer::new().quality(CompressionLevel::Precise(3)))
        .with_state(site);
    axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()).with_graceful_shutdown(stop).await
}

async fn ready(State(site): State<Site>) -> Result<&'static str, Problem> {
    site.store.read().await?.server_ids(0, 1).await?;
    Ok("ready\n")
}
