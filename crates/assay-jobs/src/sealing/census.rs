//! Gathering the inputs of the operator board.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use assay_core::{
    Time,
    drift::DriftClass,
    host_of, json,
    ledger::ListingMark,
    probe::HostDiscovery,
    publisher::PublisherKind,
    ratings::operator::{Host, HostFinding, Inputs, Listed, method},
    surface::field,
    text::one_line,
    web_url,
};
use assay_store::{Result, Server, Session, SubjectKey, SubjectKind};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{SealError, each_public_server};
use crate::Context;

/// Surfaces that are held in memory at once.
const BATCH: usize = 64;

/// An endpoint as one server names it.
struct Named {
    host: String,
    key: SubjectKey,
    shown_url: String,
    server: String,
    publisher: String,
    listing: Option<ListingMark>,
    went_back: Option<[String; 2]>,
    asks_for_x402: bool,
}

fn endpoints_of(Server { evidence, examination, .. }: Server) -> Option<Vec<Named>> {
    let (profile, name) = (&evidence.profile, &evidence.profile.name);
    // A platform's tenants share its namespace.
    let is_tenant = !profile.endpoints.is_empty() && profile.publisher().kind == PublisherKind::Tenant;
    let named = evidence.endpoints().enumerate().filter_map(|(index, (endpoint, ledger))| {
        let auth = ledger.shortcut.as_ref().and_then(|shortcut| shortcut.auth.as_ref());
        Some(Named {
            host: endpoint.host()?,
            key: SubjectKey::endpoint_of(&endpoint.url, profile.origin),
            shown_url: profile.shown_url(&endpoint.url),
            server: name.clone(),
            publisher: if is_tenant { name } else { name.split('/').next()? }.to_lowercase(),
            listing: ledger.fresh_listing(evidence.now).cloned(),
            went_back: examination.conduct.get(index).and_then(|conduct| conduct.went_back.clone()),
            asks_for_x402: auth.is_some_and(|auth| auth.scheme.as_deref() == Some("x402")),
        })
    });
    Some(named.collect()).filter(|named: &Vec<_>| !named.is_empty())
}

pub(super) async fn gather(context: &Context, at: Time) -> std::result::Result<Inputs, SealError> {
    let mut named: Vec<_> = each_public_server(context, at, endpoints_of).await?.into_iter().flatten().collect();
    named.sort_by(|a, b| {
        (&a.host, &a.key.name, a.key.chosen, &a.server).cmp(&(&b.host, &b.key.name, b.key.chosen, &b.server))
    });
    let mut session = context.store.read().await?;
    let mut hosts = BTreeMap::new();
    for all in named.chunk_by(|a, b| a.host == b.host) {
        let (servers, publishers): (BTreeSet<_>, HashSet<_>) =
            all.iter().map(|it| (it.server.clone(), &it.publisher)).unzip();
        let (host, x402) = (all[0].host.clone(), all.iter().any(|it| it.asks_for_x402));
        hosts.insert(
            host.clone(),
            Host {
                host,
                publishers: publishers.len() as u32,
                servers: Vec::from_iter(servers),
                x402,
                ..Host::default()
            },
        );
    }
    add_discovery(&mut session, &mut hosts).await?;
    add_listings(&mut session, &named, &mut hosts, at).await?;
    for event in session.silent_changes(DriftClass::Breaking, Time::UNIX_EPOCH).await? {
        let Some(drifted) = event.happening.drift() else { continue };
        let Some(host) = web_url(&drifted.endpoint).as_ref().and_then(host_of) else {
            continue;
        };
        let (class, diff, endpoint, since) = (drifted.class, drifted.diff, drifted.endpoint.clone(), drifted.since);
        let findings = &mut hosts.entry(host.clone()).or_insert_with(|| Host { host, ..Host::default() }).findings;
        findings.push(HostFinding { at: event.at, class, diff, endpoint, id: event.id, since });
    }
    Ok(Inputs { hosts: hosts.into_values().collect() })
}

async fn add_discovery(session: &mut Session, hosts: &mut BTreeMap<String, Host>) -> Result<()> {
    let keys: Vec<_> = hosts.keys().map(|host| SubjectKey::new(SubjectKind::Host, host)).collect();
    let ids: Vec<_> = session.find_subjects(&keys).await?.into_values().collect();
    for found in session.subjects::<HostDiscovery>(&ids).await?.into_values() {
        if let Some(host) = hosts.get_mut(&found.name) {
            (host.agent_card, host.x402) = (found.summary.agent_card, host.x402 || found.summary.x402 == Some(true));
        }
    }
    Ok(())
}

/// As much of a surface as the census reads.
struct Outline {
    server_info: Value,
    tool_names: Vec<String>,
}

impl Outline {
    /// It skips the tools' schemas, which are most of the bytes.
    fn read(surface: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Whole<'a> {
            server_info: Option<&'a RawValue>,
            #[serde(default, borrow)]
            tools: Vec<&'a RawValue>,
        }
        #[derive(Deserialize)]
        struct Tool {
            name: String,
        }
        let Whole { server_info, tools } = serde_json::from_slice(surface).ok()?;
        let server_info = server_info.map_or(Ok(Value::Null), |it| json::parse(it.get())).ok()?;
        let named = tools.into_iter().filter_map(|tool| serde_json::from_str::<Tool>(tool.get()).ok());
        Some(Self { server_info, tool_names: named.map(|tool| tool.name).collect() })
    }
}

async fn add_listings(
    session: &mut Session,
    named: &[Named],
    hosts: &mut BTreeMap<String, Host>,
    at: Time,
) -> Result<()> {
    let since = at - method::STABILITY_WINDOW;
    let mut silent = BTreeMap::<_, Vec<_>>::new();
    for event in session.silent_changes(DriftClass::Text, since).await? {
        if let Some(drifted) = event.happening.drift().filter(|drifted| drifted.since >= since) {
            silent.entry(drifted.endpoint.clone()).or_default().push(event.server);
        }
    }
    // Endpoints that are probed apart can be shown alike, and each then has its own event for one change.
    let keys: HashMap<_, _> = named.iter().map(|it| ((&it.shown_url, &it.server), &it.key)).collect();
    let silent_changes = |Named { shown_url, key, .. }: &Named| {
        let servers = silent.get(shown_url).into_iter().flatten();
        servers.filter(|server| keys.get(&(shown_url, *server)).is_none_or(|own| *own == key)).count() as u32
    };
    let listed: Vec<_> =
        named.chunk_by(|a, b| a.key == b.key).filter_map(|all| Some((all, all[0].listing.as_ref()?))).collect();
    let ids = session.find_subjects(&Vec::from_iter(listed.iter().map(|(all, _)| all[0].key.clone()))).await?;
    let counts = session.listing_counts(&Vec::from_iter(ids.values().copied()), since).await?;
    let mut tools = HashSet::new();
    for batch in listed.chunks(BATCH) {
        let surfaces = session.bodies(&Vec::from_iter(batch.iter().map(|(_, listing)| listing.surface))).await?;
        for (all, listing) in batch {
            let outline = surfaces.get(&listing.surface).and_then(|bytes| Outline::read(bytes));
            let (first, servers) = (&all[0], all.iter().map(|it| it.server.clone()).collect());
            let (Some(Outline { server_info, tool_names }), Some(host)) = (outline, hosts.get_mut(&first.host)) else {
                tracing::warn!("the census leaves out {}, whose listing cannot be read", first.shown_url);
                continue;
            };
            if host.listed.is_empty() {
                tools.clear();
            }
            tools.extend(tool_names);
            let (first_listed_at, listings) =
                ids.get(&first.key).and_then(|id| counts.get(id)).copied().unwrap_or_default();
            let text = |key| Some(one_line(field(&server_info, key), 100)).filter(|text| !text.is_empty());
            host.tools = tools.len() as u32;
            host.listed.push(Listed {
                first_listed_at: first_listed_at.unwrap_or(listing.at),
                has_title: text("title").or(text("websiteUrl")).is_some(),
                name: text("name"),
                pairs: listings.saturating_sub(1) as u32,
                servers,
                silent_changes: silent_changes(first),
                surface: listing.surface,
                url: first.shown_url.clone(),
                version: text("version"),
                went_back: first.went_back.clone(),
            });
        }
    }
    Ok(())
}
