//! A whole population brought to life: a registry, its endpoints on many addresses, and the services around them.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::Context;
use serde_json::json;

use crate::{
    http::{Reply, Request, Server},
    packages,
    population::{Behaviour, Endpoint, Population},
    registry::Registry,
    tls::Authority,
};

/// Nothing listens here, on any address.
const CLOSED_PORT: u16 = 1;
/// The delay of a slow endpoint, which is longer than a probe waits.
const SLOW: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Added to every reply.
    pub latency: Duration,
    /// Whether the endpoints speak HTTPS.
    pub tls: bool,
    /// The port on every address; 0 takes free ones.
    pub port: u16,
}

pub struct Fleet {
    pub population: Population,
    pub registry: Registry,
    pub registry_server: Server,
    pub github_server: Server,
    pub package_server: Server,
    /// The hosts that have an endpoint that listens.
    pub hosts: HashMap<usize, Server>,
    pub authority: Authority,
    addresses: Addresses,
    options: Options,
}

/// Linux gives loopback a whole /8. Elsewhere there is one address, and hosts differ by port only.
struct Addresses {
    are_many: bool,
}

impl Addresses {
    fn nth(&self, index: usize) -> Ipv4Addr {
        match self.are_many {
            true => Ipv4Addr::new(127, 1 + (index / 62_500) as u8, (index / 250 % 250) as u8, 1 + (index % 250) as u8),
            false => Ipv4Addr::LOCALHOST,
        }
    }

    fn socket(&self, index: usize, port: u16) -> SocketAddr {
        (self.nth(index), if self.are_many { port } else { 0 }).into()
    }
}

/// The registry, GitHub and the package services come before the hosts.
const SERVICES: usize = 3;

impl Fleet {
    pub async fn start(mut population: Population, options: Options) -> anyhow::Result<Self> {
        let _ = rlimit::increase_nofile_limit(1 << 20);
        let addresses = Addresses { are_many: std::net::TcpListener::bind("127.1.0.1:0").is_ok() };
        let (authority, registry) = (Authority::new("Assay fleet"), Registry::default());
        let listen = async |index: usize, tls: bool, answer: Box<dyn Fn(&Request) -> Reply + Send + Sync>| {
            let (address, latency) = (addresses.socket(index, options.port), options.latency);
            let tls = tls.then(|| authority.acceptor(&address.ip().to_string()));
            Server::bind(address, tls, move |request| answer(request).after(latency))
                .await
                .with_context(|| format!("cannot listen on {address}"))
        };
        let (records, github, packages) = (registry.clone(), population.github.clone(), population.packages.clone());
        let registry_server = listen(0, false, Box::new(move |request| records.answer(request))).await?;
        let github_server = listen(1, false, Box::new(move |request| github.answer(request))).await?;
        let package_server = listen(2, false, Box::new(move |request| packages.answer(request))).await?;

        let mut by_host = HashMap::<usize, HashMap<String, Behaviour>>::new();
        for endpoint in
            population.endpoints.iter().filter(|endpoint| !matches!(endpoint.behaviour, Behaviour::Unreachable))
        {
            by_host.entry(endpoint.host).or_default().insert(endpoint.path.clone(), endpoint.behaviour.clone());
        }
        let mut hosts = HashMap::new();
        for (host, paths) in by_host {
            let (paths, scheme) = (Arc::new(paths), scheme(&options));
            hosts.insert(
                host,
                listen(SERVICES + host, options.tls, Box::new(move |request| answer(&paths, scheme, request))).await?,
            );
        }

        let records = std::mem::take(&mut population.records);
        let fleet = Self {
            population,
            registry,
            registry_server,
            github_server,
            package_server,
            hosts,
            authority,
            addresses,
            options,
        };
        for text in records {
            let mut record: serde_json::Value = serde_json::from_str(&text)?;
            let remotes = record["server"].get_mut("remotes").and_then(|remotes| remotes.as_array_mut());
            for remote in remotes.into_iter().flatten() {
                if let Some(index) = remote["url"].as_u64() {
                    remote["url"] = fleet.url(&fleet.population.endpoints[index as usize]).into();
                }
            }
            fleet.registry.publish(&record);
        }
        Ok(fleet)
    }

    pub fn url(&self, Endpoint { host, path, behaviour }: &Endpoint) -> String {
        match behaviour {
            Behaviour::Unreachable => {
                format!("{}://{}:{CLOSED_PORT}{path}", scheme(&self.options), self.addresses.nth(SERVICES + host))
            }
            _ => self.hosts[host].url(path),
        }
    }

    /// The options that point `assay` at this fleet, and at nothing else.
    pub fn assay_arguments(&self) -> Vec<String> {
        let options = [
            ("--allow-net", "127.0.0.0/8".to_owned()),
            ("--registry", self.registry_server.url("")),
            ("--github-url", self.github_server.url("")),
            ("--github-token", "stand-in".to_owned()),
        ];
        let packages = packages::SERVICES
            .into_iter()
            .chain(crate::osv::SERVICES)
            .map(|(option, path)| (option, self.package_server.url(path)));
        let pairs = options.into_iter().chain(packages).flat_map(|(option, value)| [option.to_owned(), value]);
        ["--offline".to_owned()].into_iter().chain(pairs).collect()
    }
}

fn scheme(options: &Options) -> &'static str {
    if options.tls { "https" } else { "http" }
}

fn answer(paths: &HashMap<String, Behaviour>, scheme: &str, request: &Request) -> Reply {
    let origin = || format!("{scheme}://{}", request.header("host").unwrap_or_default());
    match (paths.get(&request.path), request.path.as_str()) {
        (Some(Behaviour::Open(server)), _) => server.answer(request),
        (Some(Behaviour::Slow), _) => Reply::status(504).after(SLOW),
        (Some(Behaviour::NotMcp), _) => Reply::html("Coming soon"),
        (Some(Behaviour::SignIn), _) => Reply::status(401).header(
            "www-authenticate",
            format!(r#"Bearer resource_metadata="{}/.well-known/oauth-protected-resource""#, origin()),
        ),
        (_, "/.well-known/oauth-protected-resource") => {
            Reply::json(json!({ "resource": origin(), "authorization_servers": [origin()] }))
        }
        (_, "/.well-known/oauth-authorization-server") => Reply::json(json!({
            "issuer": origin(), "registration_endpoint": format!("{}/register", origin()), "code_challenge_methods_supported": ["S256"],
        })),
        _ => Reply::status(404),
    }
}
