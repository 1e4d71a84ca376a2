use assay_core::{metadata::RepositoryFacts, ratings::trust::FactorId, status::Source};
use assay_fleet::{
    github::Repository,
    http::Reply,
    packages::Package,
    registry::{record, with_field},
};
use assay_jobs::{
    Scope,
    enrich::{self, EnrichReport, SOURCES},
};
use serde_json::json;

use crate::world::*;

assay_fleet::on_both_engines!(
    with_a_token_repositories_come_in_batches,
    without_a_token_the_budget_is_kept_and_the_watched_go_first,
    an_unchanged_repository_is_asked_with_its_etag,
    a_repository_is_followed_by_its_id_cleared_when_gone_and_marked_as_a_fork,
    only_the_servers_that_a_repository_is_tied_to_share_its_stars,
    a_failed_fetch_keeps_the_last_value_with_its_date,
    packages_give_downloads_versions_and_provenance,
    a_new_owner_or_publisher_is_an_event_and_a_new_name_is_none,
    builds_are_claimed_once_and_a_push_makes_only_its_own_due,
);

fn claim(world: &World, name: &str, path: &str) {
    world.registry.publish(&with_field(
        record(name, "1", days_ago(9)),
        "repository",
        json!({ "url": format!("https://github.com/{path}") }),
    ));
}

fn repository(full_name: &str, stars: u64) -> Repository {
    Repository { full_name: full_name.into(), stars, license: Some("MIT".into()), ..Repository::default() }
}

/// Servers `io.github.team/sN`, each with its own repository of N stars.
async fn with_repositories(url: &str, count: u64, has_token: bool) -> World {
    let mut world = World::new(url).await;
    world.reconfigure(|config, _| config.github_token = has_token.then(|| "token".to_owned()));
    for number in 0..count {
        let path = format!("team/s{number}");
        world.github.add(&path, repository(&path, number));
        claim(&world, &format!("io.github.{path}"), &path);
    }
    world.sync().await;
    world
}

async fn ask_github(world: &World) -> EnrichReport {
    enrich::enrich(&world.context, Source::GitHub, Scope::All).await.unwrap()
}

async fn facts(world: &World, name: &str) -> Option<RepositoryFacts> {
    world.server(name).await.evidence.counted_repository().cloned()
}

async fn with_a_token_repositories_come_in_batches(url: String) {
    let world = with_repositories(&url, 120, true).await;
    let report = ask_github(&world).await;
    assert_eq!((report.fetched, report.waiting, report.notice, world.github_api.count(|_| true)), (120, 0, None, 3));
    assert_eq!(facts(&world, "io.github.team/s77").await.unwrap().stars, 77);
    assert!(!world.assess("io.github.team/s77").await.trust.factors[FactorId::Adoption as usize].pending);

    world.github.state().used[1] = 5000;
    let report = ask_github(&world).await;
    assert_eq!(
        (report.fetched, report.failed),
        (0, 0),
        "a spent budget comes as HTTP 200, and is no repository's fault"
    );
    assert!(report.notice.unwrap().contains("budget is spent"));
}

async fn without_a_token_the_budget_is_kept_and_the_watched_go_first(url: String) {
    let world = with_repositories(&url, 200, false).await;
    let last = world.server("io.github.team/s99").await.id;
    let mut session = world.context.store.write().await.unwrap();
    session.set_watched(last, true).await.unwrap();
    session.commit().await.unwrap();

    let report = ask_github(&world).await;
    assert_eq!((report.fetched, report.waiting), (60, 140));
    assert_eq!(world.github_api.server.requests()[0].path, "/repos/team/s99");
    let notice = world.read().await.status(Source::GitHub).await.unwrap().notice.unwrap();
    assert!(
        notice.contains("GITHUB_TOKEN") && notice.contains("140 repositories") && notice.contains("3 hours"),
        "{notice}"
    );
    ask_github(&world).await;
    assert_eq!(world.github_api.count(|_| true), 60, "nothing is sent until the budget is renewed");
}

async fn an_unchanged_repository_is_asked_with_its_etag(url: String) {
    let world = with_repositories(&url, 1, false).await;
    ask_github(&world).await;
    let answer = async || world.server("io.github.team/s0").await.evidence.repository.answer.unwrap();
    let first = answer().await;
    ask_github(&world).await;
    assert_eq!(world.github_api.server.requests()[1].header("if-none-match"), Some(first.etag.unwrap().as_str()));
    assert!(answer().await.found == first.found && answer().await.at > first.at);
}

async fn a_repository_is_followed_by_its_id_cleared_when_gone_and_marked_as_a_fork(url: String) {
    let mut world = World::new(&url).await;
    for (name, has_token) in [("io.github.team/rest", false), ("io.github.team/graphql", true)] {
        world.reconfigure(|config, _| config.github_token = has_token.then(|| "token".to_owned()));
        let path = name.trim_start_matches("io.github.");
        let id = world.github.add(path, Repository { fork: true, ..repository(&format!("new-{path}"), 500) });
        claim(&world, name, path);
        world.full_sync().await;
        ask_github(&world).await;
        // Someone else takes the old name.
        world.github.add(path, repository(path, 90_000));
        ask_github(&world).await;
        let found = facts(&world, name).await.unwrap();
        assert_eq!((found.full_name, found.stars, found.fork), (format!("new-{path}"), 500, true));

        world.github.state().repositories[id] = None;
        ask_github(&world).await;
        assert_eq!((facts(&world, name).await, world.points(name, FactorId::Adoption).await), (None, Some(0.0)));
    }
}

async fn only_the_servers_that_a_repository_is_tied_to_share_its_stars(url: String) {
    let mut world = World::new(&url).await;
    world.github.add(
        "team/old-name",
        Repository { names_server: Some("com.acme/named".into()), ..repository("team/mono", 30_000) },
    );
    for (name, path) in [
        ("io.github.team/a", "team/mono"),
        ("io.github.team/b", "team/old-name"),
        ("com.acme/named", "team/mono"),
        ("com.squatter/x", "team/mono"),
    ] {
        claim(&world, name, path);
    }
    world.sync().await;
    for token in [None, Some("token".to_owned())] {
        world.reconfigure(|config, _| config.github_token = token);
        ask_github(&world).await;
        assert_eq!(world.server("io.github.team/b").await.evidence.repository_sharers, 3);
        assert_eq!(world.points("com.acme/named", FactorId::Adoption).await, Some(15.0));
        assert_eq!(world.points("com.squatter/x", FactorId::Adoption).await, Some(0.0));
    }
    (0..27).for_each(|number| claim(&world, &format!("io.github.team/more{number}"), "team/mono"));
    world.full_sync().await;
    assert_eq!(world.points("io.github.team/b", FactorId::Adoption).await, Some(11.25), "a thousand stars each");
}

async fn a_failed_fetch_keeps_the_last_value_with_its_date(url: String) {
    let world = with_repositories(&url, 12, true).await;
    ask_github(&world).await;
    let before = world.assess("io.github.team/s5").await;
    let failures: [fn() -> Reply; 3] = [
        || Reply::status(502),
        || Reply::status(401),
        || Reply::json(r#"{"data":null,"errors":[{"message":"Timeout"}]}"#),
    ];
    for failure in failures {
        world.github_api.misbehave(move |_| Some(failure()));
        let report = ask_github(&world).await;
        assert!(report.failed == 12 && report.problem.is_some(), "{report:?}");
        assert_eq!(world.assess("io.github.team/s5").await, before);
    }
}

async fn packages_give_downloads_versions_and_provenance(url: String) {
    let world = World::new(&url).await;
    let packages = [("npm", "@acme/scoped"), ("pypi", "Acme_Py"), ("npm", "plain"), ("npm", "unpublished")];
    for (number, (registry, name)) in packages.into_iter().enumerate() {
        let server = with_field(
            record(&format!("com.acme/s{number}"), "1", days_ago(9)),
            "packages",
            json!([{ "registryType": registry, "identifier": name }]),
        );
        world.registry.publish(&with_field(server, "repository", json!({ "url": "https://github.com/Org/Code" })));
    }
    world.github.add("org/code", repository("Org/Code", 0));
    for (key, built_from) in
        [("npm:@acme/scoped", Some("Org/Code")), ("pypi:acme-py", Some("Org/Code")), ("npm:plain", None)]
    {
        world.packages.add(
            key,
            Package {
                version: "2.0.0".into(),
                weekly_downloads: 1200,
                built_from: built_from.map(Into::into),
                publisher: None,
            },
        );
    }
    world.sync().await;
    for source in SOURCES.into_iter().chain(SOURCES) {
        assert_eq!(enrich::enrich(&world.context, source, Scope::All).await.unwrap().failed, 0, "{source}");
    }

    for (name, adoption, is_tied) in [("s0", 9.24, true), ("s1", 9.24, true), ("s2", 9.24, false), ("s3", 0.0, false)] {
        let name = format!("com.acme/{name}");
        assert_eq!(
            (world.points(&name, FactorId::Adoption).await, facts(&world, &name).await.is_some()),
            (Some(adoption), is_tied),
            "{name}"
        );
        assert!(!world.assess(&name).await.trust.provisional);
    }
    assert_eq!(world.server("com.acme/s1").await.evidence.packages[0].facts.found().unwrap().latest_version, "2.0.0");
    assert_eq!(world.package_api.count(|request| request.path.contains(',')), 2, "unscoped names go in one query");
    assert_eq!(
        world.package_api.count(|request| request.path.ends_with("/recent")),
        1,
        "PyPI Stats is asked once a day"
    );
    assert_eq!(world.package_api.count(|request| request.header("if-none-match").is_some()), 3);
}

async fn a_new_owner_or_publisher_is_an_event_and_a_new_name_is_none(url: String) {
    let world = with_repositories(&url, 1, true).await;
    let package = json!([{ "registryType": "npm", "identifier": "tides" }]);
    world.registry.publish(&with_field(record("com.example/tides", "1", days_ago(9)), "packages", package));
    world.full_sync().await;
    for (full_name, publisher) in
        [("team/s0", Some("first")), ("Team/renamed", Some("first")), ("other/s0", Some("second")), ("other/s0", None)]
    {
        world.github.state().repositories[0] = Some(repository(full_name, 1));
        let publisher = publisher.map(str::to_owned);
        world.packages.add(
            "npm:tides",
            Package {
                version: format!("1.0.0-{}", publisher.as_deref().unwrap_or("unsaid")),
                publisher,
                ..Package::default()
            },
        );
        ask_github(&world).await;
        enrich::enrich(&world.context, Source::Npm, Scope::All).await.unwrap();
    }
    let events = world.read().await.events(&Default::default(), 9).await.unwrap();
    let changes = events.iter().filter(|event| event.happening.kind() == "maintainer");
    assert_eq!(
        Vec::from_iter(changes.map(|it| it.happening.detail())),
        ["tides: first → second.", "team/s0: Team → other."]
    );
}

async fn builds_are_claimed_once_and_a_push_makes_only_its_own_due(url: String) {
    let world = with_repositories(&url, 11, true).await;
    ask_github(&world).await;
    let (most_starred, pushed) = (world.server("io.github.team/s10").await, world.server("io.github.team/s1").await);
    let (mut session, now) = (world.context.store.write().await.unwrap(), days_ago(0));
    let due = session.due_builds(now, 99).await.unwrap();
    assert_eq!((due.len(), due[0].1), (11, most_starred.id));
    for (build, _) in due {
        assert!(session.claim_build(build, now, days_ago(-1)).await.unwrap());
        assert!(
            !session.claim_build(build, now, days_ago(-1)).await.unwrap() && !session.is_due(build, now).await.unwrap()
        );
    }
    assert_eq!(session.note_push(pushed.evidence.profile.repository.as_ref().unwrap()).await.unwrap(), 1);
    assert_eq!(session.due_builds(now, 99).await.unwrap()[0].1, pushed.id);
    for body in [pushed.record, most_starred.record] {
        session.put_run(pushed.record, now, body).await.unwrap();
        assert_eq!(session.run_with_key(pushed.record).await.unwrap().unwrap().1, body);
    }
}
