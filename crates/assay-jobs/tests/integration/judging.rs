use assay_core::quality::Tier;
use assay_fleet::{changing::Changing, http::Reply, model};
use assay_jobs::{Scope, judging};
use assay_probe::sources::model::Config;
use assay_store::{Filter, Sort};
use serde_json::{Value, json};

use crate::world::*;

assay_fleet::on_both_engines!(
    scores_follow_each_sweep_into_history_lists_and_figures,
    the_model_sees_each_definition_once_and_keeps_to_its_daily_budget,
    neither_a_large_server_nor_a_failing_one_starves_the_rest,
);

const NAME: &str = "example.a/tides";

fn tools(descriptions: &[&str]) -> Value {
    let tool =
        |(index, description)| json!({ "name": format!("get_{index}"), "description": description, "inputSchema": {} });
    descriptions.iter().enumerate().map(tool).collect()
}

async fn serve(world: &World, name: &str, descriptions: &[&str]) -> Changing {
    let endpoint = Changing::start(tools(descriptions)).await;
    world.publish_remote(name, &endpoint.url());
    world.sync().await;
    world.sweep(Scope::All).await;
    endpoint
}

async fn scores_follow_each_sweep_into_history_lists_and_figures(url: String) {
    let world = World::new(&url).await;
    let endpoint = serve(&world, NAME, &[""]).await;
    let _others = (serve(&world, "example.b/empty", &[]).await, serve(&world, "example.c/bare", &[""]).await);
    endpoint.list(tools(&["Get today's high and low water. Use this when planning a harbour departure."]));
    world.sweep(Scope::All).await;
    world.sweep(Scope::All).await;

    let (server, mut session) = (world.server(NAME).await, world.read().await);
    let [before, after] = &session.quality_history(server.id, 9).await.unwrap()[..] else { panic!("two steps") };
    assert!(before.definition_quality.tenths() == 10 && Some(after.overall) == server.quality);
    let mut names = async |tier| {
        let mut filter = Filter::default();
        filter.tier = tier;
        let rows = session.list(&filter, Sort::Quality, None, 9).await.unwrap().rows;
        rows.into_iter().map(|row| row.profile.name).collect::<Vec<_>>()
    };
    assert_eq!(names(None).await, [NAME, "example.c/bare", "example.b/empty"]);
    assert_eq!(names(Some(after.overall.tier())).await, [NAME]);
    assert_eq!(names(Some(before.overall.tier())).await, ["example.c/bare"]);
    let figures = session.quality_figures(true).await.unwrap();
    assert_eq!(
        (figures.servers.values().sum::<u64>(), figures.tools.tools(), figures.tools.tiers()[&Tier::D]),
        (2, 2, 1)
    );
    drop(session);

    endpoint.list(json!([]));
    world.sweep(Scope::All).await;
    assert_eq!(world.server(NAME).await.quality, None);
    assert_eq!(world.read().await.quality_figures(true).await.unwrap().tools.tools(), 1);
}

async fn the_model_sees_each_definition_once_and_keeps_to_its_daily_budget(url: String) {
    let (mut world, service) = (World::new(&url).await, Service::start(|request| model::answer(request, 4)).await);
    let mut config = Config::new(service.server.url("/v1").parse().unwrap(), "m");
    config.budget = 5;
    world.reconfigure(|jobs, _| jobs.model = Some(config));
    let endpoint = serve(&world, NAME, &["Gets tides.", "Gets winds."]).await;
    let _twin = serve(&world, "example.b/twin", &["Gets tides.", ""]).await;
    let judge = async || {
        let report = judging::judge(&world.context, Scope::All).await.unwrap().unwrap();
        (report.requests, report.scored, report.servers_pending)
    };
    assert_eq!(judge().await, (2, 2, 0));
    assert_eq!(judge().await, (0, 0, 0));

    endpoint.list(tools(&["Gets tides.", "Gets gales."]));
    world.sweep(Scope::All).await;
    service.misbehave(|_| Some(Reply::status(401)));
    assert_eq!(judge().await, (1, 0, 1));
    service.recover();
    assert_eq!(judge().await, (1, 1, 0));

    endpoint.list(tools(&["Gets waves.", "Gets swell.", "Gets fog."]));
    world.sweep(Scope::All).await;
    assert_eq!(judge().await, (1, 1, 1));
    assert_eq!(judge().await, (0, 0, 1));
    assert_eq!(service.count(|_| true), 5);
}

async fn neither_a_large_server_nor_a_failing_one_starves_the_rest(url: String) {
    let (mut world, service) = (World::new(&url).await, Service::start(|request| model::answer(request, 4)).await);
    service
        .misbehave(|request| (model::definition(request)["description"] == "Breaks it.").then(|| Reply::status(500)));
    let mut config = Config::new(service.server.url("/v1").parse().unwrap(), "m");
    config.budget = 40;
    world.reconfigure(|jobs, _| jobs.model = Some(config));
    let _endpoints = [
        serve(&world, "example.a/failing", &["Breaks it."]).await,
        serve(&world, "example.b/large", &["Gets a port."; 60]).await,
        serve(&world, "example.c/small", &["Gets tides."]).await,
    ];
    let judge = async || judging::judge(&world.context, Scope::Due).await.unwrap().unwrap();
    assert!(judge().await.has_stopped);
    let second = judge().await;
    assert_eq!((second.scored, second.servers_pending, second.has_stopped), (25 + 1, 1, false));
}
