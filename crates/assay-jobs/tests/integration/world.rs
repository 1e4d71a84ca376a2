use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use assay_core::{
    Time,
    ratings::{self, Assessment, Audience, trust::FactorId},
};
use assay_fleet::{
    github::GitHub,
    http::{Reply, Request, Server},
    mcp::{Mcp, Style},
    packages::Packages,
    registry::{Registry, record, with_remote},
};
use assay_jobs::{
    Config, Context, RegistrySource, Scope,
    sweep::{self, SweepReport},
    sync::{self, SyncReport},
};
use assay_probe::net::{self, Net};
use assay_store::{Location, Store};
use chrono::{TimeDelta, Utc};

pub(crate) fn days_ago(days: i64) -> Time {
    Utc::now() - TimeDelta::days(days)
}

type Fault = Box<dyn Fn(&Request) -> Option<Reply> + Send>;

/// A stand-in whose answers a test can override.
pub(crate) struct Service {
    pub(crate) server: Server,
    fault: Arc<Mutex<Option<Fault>>>,
}

impl Service {
    pub(crate) async fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let fault = Arc::<Mutex<Option<Fault>>>::default();
        let shared = fault.clone();
        let overridden = move |request: &Request| shared.lock().unwrap().as_ref().and_then(|fault| fault(request));
        Self {
            server: Server::start(move |request| overridden(request).unwrap_or_else(|| answer(request))).await,
            fault,
        }
    }

    pub(crate) async fn mcp() -> Self {
        let stand_in = Mcp::simple(Style::Stateless);
        Self::start(move |request| {
            if request.path.starts_with("/.well-known") { Reply::status(404) } else { stand_in.answer(request) }
        })
        .await
    }

    pub(crate) fn misbehave(&self, fault: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
        *self.fault.lock().unwrap() = Some(Box::new(fault));
    }

    pub(crate) fn recover(&self) {
        *self.fault.lock().unwrap() = None;
    }

    pub(crate) fn count(&self, is_counted: impl Fn(&Request) -> bool) -> usize {
        self.server.requests().iter().filter(|request| is_counted(request)).count()
    }
}

/// An instance with a stand-in for every outside service.
pub(crate) struct World {
    pub(crate) context: Context,
    pub(crate) location: Location,
    pub(crate) registry: Registry,
    pub(crate) registry_api: Service,
    pub(crate) github: GitHub,
    pub(crate) github_api: Service,
    pub(crate) packages: Packages,
    pub(crate) package_api: Service,
}

impl World {
    pub(crate) async fn new(database_url: &str) -> Self {
        let (registry, github, packages) = (Registry::default(), GitHub::default(), Packages::default());
        let shared = (registry.clone(), github.clone(), packages.clone());
        let registry_api = Service::start(move |request| shared.0.answer(request)).await;
        let github_api = Service::start(move |request| shared.1.answer(request)).await;
        let package_api = Service::start(move |request| shared.2.answer(request)).await;

        let url = |service: &Service, path| service.server.url(path).parse().unwrap();
        let [_, npm, npm_downloads, pypi, pypi_downloads] =
            assay_fleet::packages::SERVICES.map(|(_, path)| url(&package_api, path));
        let mut config = Config::default();
        config.registry = RegistrySource::Api(url(&registry_api, ""));
        config.osv = url(&package_api, "/osv");
        config.github = url(&github_api, "");
        (config.npm_registry, config.npm_downloads) = (Some(npm), npm_downloads);
        (config.pypi_index, config.pypi_downloads) = (Some(pypi), pypi_downloads);

        let mut network = net::Config::default();
        network.guard = net::Guard { offline: true, allowed: vec!["127.0.0.0/8".parse().unwrap()] };
        (network.use_proxy, network.host_rate, network.timeout) = (false, 10_000.0, Duration::from_secs(60));
        let location = Location::from_url(database_url).unwrap();
        let context = Context::new(Store::open(&location).await.unwrap(), Net::new(network).unwrap(), config);
        Self { context, location, registry, registry_api, github, github_api, packages, package_api }
    }

    pub(crate) fn reconfigure(&mut self, change: impl FnOnce(&mut Config, &mut net::Config)) {
        let (mut config, mut network) = (Config::clone(&self.context.config), self.context.net.config().clone());
        change(&mut config, &mut network);
        self.context = Context::new(self.context.store.clone(), Net::new(network).unwrap(), config);
    }

    pub(crate) fn publish_remote(&self, name: &str, url: &str) {
        self.registry.publish(&with_remote(record(name, "1.0.0", Utc::now()), url));
    }

    pub(crate) async fn sync(&self) -> SyncReport {
        sync::sync(&self.context, false).await.unwrap()
    }

    pub(crate) async fn full_sync(&self) -> SyncReport {
        sync::sync(&self.context, true).await.unwrap()
    }

    pub(crate) async fn sweep(&self, scope: Scope) -> SweepReport {
        sweep::sweep(&self.context, scope, |_, _| {}).await.unwrap()
    }

    pub(crate) async fn read(&self) -> assay_store::Session {
        self.context.store.read().await.unwrap()
    }

    pub(crate) async fn find(&self, name: &str) -> Option<assay_store::Server> {
        let mut session = self.read().await;
        let id = session.server_named(name).await.unwrap()?;
        session.server(id, Utc::now()).await.unwrap()
    }

    pub(crate) async fn server(&self, name: &str) -> assay_store::Server {
        self.find(name).await.unwrap()
    }

    /// Also checks that the stored rating has kept up with the evidence.
    pub(crate) async fn assess(&self, name: &str) -> Assessment {
        let server = self.server(name).await;
        let assessment = ratings::assess_examined(&server.evidence, &server.examination, Audience::Reviewer);
        assert_eq!(server.rating, Some(assay_store::Rating::new(&assessment, &server.evidence)), "{name}");
        assessment
    }

    pub(crate) async fn points(&self, name: &str, factor: FactorId) -> Option<f64> {
        self.assess(name).await.trust.factors[factor as usize].points.map(f64::from)
    }
}
