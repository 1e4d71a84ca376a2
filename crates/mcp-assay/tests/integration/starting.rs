//! `assay up`: from nothing, without a network, and after a kill.

use std::time::Duration;

use assay_fleet::{
    Fleet, Options,
    population::{Population, Shape},
};
use serde_json::json;

use crate::assay::{Assay, eventually};

assay_fleet::on_both_engines!(up_syncs_probes_enriches_and_rates_and_outlives_the_network);

async fn up_syncs_probes_enriches_and_rates_and_outlives_the_network(database_url: String) {
    let fleet = Fleet::start(Population::demo(), Options::default()).await.unwrap();
    let assay = Assay::using(&fleet).env("ASSAY_DATABASE_URL", database_url);
    let site = assay.start(&["up"]).await;
    let states = site.settled().await["states"].take();
    assert_eq!(states, json!({ "live": 6, "sign_in": 2, "degraded": 0, "local": 2, "unobserved": 0, "down": 2 }));
    let servers = site.all_servers("sort=trust").await;
    assert!(
        servers.iter().all(|server| server["trust"]["provisional"] == false && server["trust"]["grade"].is_string())
    );
    assert_eq!(servers[0]["name"], "example.harbourline/tides");
    eventually(async || site.log().contains("10/10 endpoints probed")).await;
    drop((site, fleet));

    assert_eq!(assay.run(&["sweep"]).await.json(3)["states"]["down"], 0);
    let site = assay.start(&["up"]).await;
    eventually(async || site.log().contains("Nothing is new from the registry")).await;
    let home = site.page("/").await;
    assert!(
        home.contains("Nothing is new")
            && home.contains("HTTPS_PROXY")
            && home.contains("None of them was marked down")
    );
    assert_eq!(site.all_servers("sort=trust").await, servers);
}

#[tokio::test]
async fn a_first_start_offline_serves_an_empty_site_that_says_why() {
    let assay = Assay::new();
    let site = assay.start(&["up"]).await;
    assert_eq!((site.page("/healthz").await.trim(), site.page("/readyz").await.trim()), ("alive", "ready"));
    eventually(async || site.page("/").await.contains("Give --registry a dump file")).await;
    assert_eq!(assay.run(&["sync"]).await.json(3)["servers"], 0);
}

#[cfg(unix)]
#[tokio::test]
async fn work_resumes_after_a_kill_and_sigterm_ends_it_cleanly() {
    let population = Population::synthetic(Shape { uniform_tools: Some(2), ..Shape::new(60, 60) });
    let fleet =
        Fleet::start(population, Options { latency: Duration::from_millis(100), ..Options::default() }).await.unwrap();
    let assay = Assay::using(&fleet);
    let site = assay.start(&["up"]).await;
    eventually(async || site.json("/api/v1/stats").await["states"]["live"] != 0).await;
    assert!(site.page("/").await.contains("Results are arriving"));
    drop(site);

    let mut site = assay.start(&["up"]).await;
    assert_eq!(site.settled().await["states"]["live"], 60);
    std::process::Command::new("kill").arg(site.child.id().unwrap().to_string()).status().unwrap();
    assert!(site.child.wait().await.unwrap().success());
}
