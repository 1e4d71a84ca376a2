use std::time::Duration;

use assay_core::{
    Digest, json,
    ratings::{adoption, operator},
};
use assay_fleet::{
    github::Repository,
    http::Reply,
    mcp::{Mcp, Style, tool},
    packages::Package,
    registry::{record, with_field},
};
use assay_jobs::{
    RegistrySource, Scope, enrich, exchange,
    sealing::{self, SealError},
};
use assay_seal::{Checkpoint, Kind, Method, Snapshot};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor};
use tempfile::TempDir;

use crate::world::*;

assay_fleet::on_both_engines!(
    the_census_counts_tools_changes_and_versions_and_keeps_a_finding_off_the_board,
    the_index_is_gated_and_reads_catalogs_pulls_and_movement,
    seals_that_race_or_are_cut_off_never_fork_the_log,
    old_snapshots_are_thinned_and_their_digests_stay,
    an_export_starts_an_instance_with_the_same_ratings,
);

async fn with_key(url: &str) -> (World, TempDir) {
    let (mut world, folder) = (World::new(url).await, tempfile::tempdir().unwrap());
    world.reconfigure(|config, _| config.sealing.key_file = Some(folder.path().join("log.key")));
    (world, folder)
}

/// Whatever is sealed must be in canonical form, and verify.
async fn seal<I: Method>(world: &World) -> Snapshot<I> {
    let sealed = sealing::seal(&world.context, I::KIND).await.unwrap();
    assert_eq!(Digest::of(json::canonical(&json::parse::<Value>(&sealed.text).unwrap())), sealed.seal.digest);
    assert!(assay_seal::verify(&sealed.seal.file(&sealed.text), None, None).unwrap().verified);
    json::parse(&sealed.text).unwrap()
}

async fn backdate(url: &str, entry: u64, days: i64) {
    let sql = format!("UPDATE seals SET at = {} WHERE entry = {entry}", days_ago(days).timestamp_millis());
    sqlx::AnyConnection::connect(url).await.unwrap().execute(AssertSqlSafe(sql)).await.unwrap();
}

fn serve(service: &Service, version: &'static str, tools: &[&str]) {
    let mcp = Mcp::new(Style::Stateless, Value::from_iter(tools.iter().map(|name| tool(name))));
    service.misbehave(move |request| match (request.path.as_str(), request.rpc()) {
        ("/.well-known/x402", _) => Some(Reply::json(json!({ "version": 1, "resources": [] }))),
        ("/mcp" | "/other", "initialize") => Some(Reply::json(mcp.respond(request).replace("1.0.0", version))),
        ("/mcp" | "/other", _) => Some(mcp.answer(request)),
        _ => Some(Reply::status(404)),
    });
}

async fn the_census_counts_tools_changes_and_versions_and_keeps_a_finding_off_the_board(url: String) {
    let ((world, _key), service) = (with_key(&url).await, Service::mcp().await);
    assert!(seal::<operator::Inputs>(&world).await.outputs.operators.is_empty());
    for (name, path) in [("com.a/one", "/mcp"), ("com.b/same", "/mcp"), ("com.c/two", "/other")] {
        world.publish_remote(name, &service.server.url(path));
    }
    world.sync().await;
    for (version, tools) in [
        ("2.0", &["a", "b", "c"][..]),
        ("2.0", &["a", "b"]),
        ("2.0", &["a", "b"]),
        ("1.9", &["a", "d"]),
        ("1.9", &["a", "d"]),
    ] {
        serve(&service, version, tools);
        world.sweep(Scope::All).await;
    }
    let Snapshot { inputs, outputs, .. } = seal::<operator::Inputs>(&world).await;
    let (host, standing) = (&inputs.hosts[0], &outputs.operators[0]);
    assert_eq!((host.tools, host.changes(), host.findings.len(), host.agent_card), (2, (2, 8), 2, Some(false)));
    assert_eq!(standing.dimensions.map(|it| it.value()), [1.0, 1.0, 0.75, 0.3333, 0.5]);
    assert!(standing.is_platform && host.listed[0].went_back == Some(["2.0", "1.9"].map(str::to_owned)));

    seal::<operator::Inputs>(&world).await;
    for name in ["com.a/one", "com.b/same", "com.c/two"] {
        world.registry.publish(&record(name, "2.0.0", days_ago(0)));
    }
    world.full_sync().await;
    let coverage = seal::<operator::Inputs>(&world).await.outputs.coverage;
    assert_eq!((coverage.hosts, coverage.findings_on_board, coverage.findings_off_board), (0, 0, 1));
    let history = world.read().await.standings(&host.host, 9).await.unwrap();
    assert_eq!(
        Vec::from_iter(history.iter().map(|it| (it.0, it.2))),
        [(3, None), (1, Some((standing.score, standing.grade)))]
    );
}

fn publish(world: &World, name: &str, registry: &str, weekly_downloads: u64) -> Value {
    let server = record(&format!("io.github.team/{name}"), "1", days_ago(30));
    let server = with_field(server, "repository", json!({ "url": "https://github.com/team/all" }));
    let server = with_field(server, "packages", json!([{ "registryType": registry, "identifier": name }]));
    world.registry.publish(&server);
    world
        .packages
        .add(&format!("npm:{name}"), Package { version: "1.0.0".into(), weekly_downloads, ..Package::default() });
    server
}

async fn enrich_all(world: &World) {
    for source in enrich::SOURCES {
        enrich::enrich(&world.context, source, Scope::All).await.unwrap();
    }
}

async fn the_index_is_gated_and_reads_catalogs_pulls_and_movement(url: String) {
    let ((mut world, folder), hub) =
        (with_key(&url).await, Service::start(|_| Reply::json(json!({ "pull_count": 100 }))).await);
    let mut elsewhere = publish(&world, "small", "npm", 10);
    publish(&world, "large", "npm", 1000);
    publish(&world, "image", "oci", 0);
    world.github.add("team/all", Repository { full_name: "team/all".into(), stars: 30, ..Repository::default() });
    elsewhere["server"]["name"] = "example.other/renamed".into();
    std::fs::write(folder.path().join("catalog.jsonl"), elsewhere.to_string()).unwrap();
    world.reconfigure(|config, _| {
        config.sealing.catalogs = vec![RegistrySource::Dump(folder.path().join("catalog.jsonl"))];
        config.sealing.docker_hub = hub.server.url("").parse().ok();
    });
    world.sync().await;
    assert!(matches!(sealing::seal(&world.context, Kind::Adoption).await, Err(SealError::Gate(_))));
    assert_eq!(world.read().await.log().await.unwrap().size(), 0);

    enrich_all(&world).await;
    let ranks = |board: &adoption::Outputs| {
        Vec::from_iter(board.servers.iter().map(|it| (it.name[15..].to_owned(), it.movement)))
    };
    let first = seal::<adoption::Inputs>(&world).await.outputs;
    assert_eq!(ranks(&first), ["large", "small", "image"].map(|name| (name.to_owned(), None)));
    assert_eq!(
        (first.maxima.stars.value(), [0, 1].map(|row| first.servers[row].components[2].unwrap().value())),
        (10.0, [7.5, 15.0])
    );
    assert_eq!(hub.server.requests()[0].path, "/v2/repositories/library/image/");

    backdate(&url, 0, 7).await;
    hub.misbehave(|_| Some(Reply::json(json!({ "pull_count": 90_100 }))));
    std::fs::write(folder.path().join("catalog.jsonl"), "").unwrap();
    let second = seal::<adoption::Inputs>(&world).await.outputs;
    assert_eq!(
        ranks(&second),
        [("image", 2), ("large", -1), ("small", -1)].map(|(name, moved)| (name.to_owned(), Some(moved)))
    );
    assert_eq!((second.completeness[3].void, second.weights[2].1), (true, None));
}

async fn seals_that_race_or_are_cut_off_never_fork_the_log(url: String) {
    let (world, folder) = with_key(&url).await;
    for micros in (0..40).map(|step| step * 700) {
        let cut_off = tokio::time::timeout(Duration::from_micros(micros), sealing::seal(&world.context, Kind::Trust));
        let (cut_off, whole) = tokio::join!(cut_off, sealing::seal(&world.context, Kind::Operators));
        assert!(whole.is_ok() && !matches!(cut_off, Ok(Err(_))));
    }
    let mut session = world.read().await;
    let (log, entries) = (session.log().await.unwrap(), session.seals(None, None, 999).await.unwrap());
    let key = entries[0].signer.parse().unwrap();
    assert!(
        entries.len() >= 40
            && entries.iter().all(|entry| log.extends(&Checkpoint::open(&entry.checkpoint, &key).unwrap()))
    );
    drop(session);

    // As if an older database had been restored.
    sealing::seal(&world.context, Kind::Trust).await.unwrap();
    sqlx::AnyConnection::connect(&url).await.unwrap().execute("DELETE FROM seals WHERE entry > 20").await.unwrap();
    let refusal = async || sealing::seal(&world.context, Kind::Trust).await.err().unwrap().to_string();
    assert!(refusal().await.contains("Sealing would fork it"));
    let guard = folder.path().join("log.key.checkpoint");
    std::fs::remove_file(&guard).unwrap();
    assert!(refusal().await.contains("is missing, so sealing could fork"));
    std::fs::write(&guard, "").unwrap();
    assert_eq!(sealing::seal(&world.context, Kind::Trust).await.unwrap().seal.index, 21);
    std::fs::remove_file(folder.path().join("log.key")).unwrap();
    assert!(refusal().await.contains("whose key is not at") && !folder.path().join("log.key").exists());
}

async fn old_snapshots_are_thinned_and_their_digests_stay(url: String) {
    let (world, _key) = with_key(&url).await;
    // Each is of other bytes, and is as old as one that is sealed beside it.
    let ages = [400, 400, 200, 200, 89, 89];
    for (number, kind) in (0..).zip([Kind::Trust, Kind::Operators].into_iter().flat_map(|kind| [kind; 6])) {
        world.publish_remote(&format!("com.a/s{number}"), &format!("https://h{number}.example/mcp"));
        world.full_sync().await;
        sealing::seal(&world.context, kind).await.unwrap();
        backdate(&url, number, ages[number as usize % 6]).await;
    }
    let mut session = world.read().await;
    for entry in session.seals(None, None, 99).await.unwrap() {
        let is_expected = ![1, 3].contains(&(entry.index % 6));
        assert_eq!(
            (entry.is_kept, session.sealed_file(&entry).await.is_ok()),
            (is_expected, is_expected),
            "{}",
            entry.index
        );
    }
    assert_eq!(session.log().await.unwrap().size(), 12);
}

async fn an_export_starts_an_instance_with_the_same_ratings(url: String) {
    let (elsewhere, service) = (tempfile::tempdir().unwrap(), Service::mcp().await);
    let first = World::new(&format!("sqlite://{}?mode=rwc", elsewhere.path().join("a.db").display())).await;
    publish(&first, "large", "npm", 1000);
    first.github.add("team/all", Repository { full_name: "team/all".into(), stars: 30, ..Repository::default() });
    first.publish_remote("com.a/one", &service.server.url("/mcp"));
    first.sync().await;
    enrich_all(&first).await;
    for tools in [&["a", "b"][..], &["a"]] {
        serve(&service, "1", tools);
        first.sweep(Scope::All).await;
    }
    let folder = elsewhere.path().join("export");
    exchange::export(&first.context, &folder, Some("first.example")).await.unwrap();

    let (second, _key) = with_key(&url).await;
    exchange::import(&second.context, &folder).await.unwrap();
    for name in ["io.github.team/large", "com.a/one"] {
        let (before, after) = (first.assess(name).await, second.assess(name).await);
        assert_eq!(
            (after.state, after.trust.earned, after.trust.provisional),
            (before.state, before.trust.earned, false)
        );
    }
    let census = seal::<operator::Inputs>(&second).await;
    assert_eq!((census.imported_from.as_deref(), census.inputs.hosts[0].changes()), (Some("first.example"), (1, 1)));
    assert!(exchange::import(&second.context, &folder).await.unwrap_err().to_string().contains("has servers already"));
    let again = exchange::export(&second.context, &elsewhere.path().join("again"), None).await.unwrap();
    assert_eq!((again.rows["servers"], again.rows["operators"]), (2, 1));
}
