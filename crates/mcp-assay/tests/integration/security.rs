//! Findings on the site, in the API, and in a scan that has an instance.

use assay_fleet::{Fleet, Options, archives::tarball, packages::Contents, population::Population, token};
use serde_json::json;

use crate::{
    assay::{Assay, api_path},
    scanning::{config, rules},
};

const POISONED: &str = "io.github.assay-demo-copy/unit-converter";

/// The demo, in which one package has a secret.
async fn instance() -> (Fleet, Assay) {
    let population = Population::demo();
    let archive = tarball(&[("lib/leaky.js", &format!("'{}'", token("ghp_", 36)))]);
    population.packages.publish("npm:Assay-Demo-tides", "2.0.1", Contents { archive, ..Contents::default() });
    let fleet = Fleet::start(population, Options::default()).await.unwrap();
    let assay = Assay::using(&fleet);
    for job in [&["sync"][..], &["sweep"], &["enrich", "--archives"], &["rescan"]] {
        assay.run(job).await.json(0);
    }
    (fleet, assay)
}

#[tokio::test]
async fn a_private_instance_shows_everything_and_a_public_one_accuses_nobody() {
    let (_fleet, assay) = instance().await;
    let (private, public) = (assay.start(&["serve"]).await, assay.start(&["serve", "--public"]).await);
    let server = private.server(POISONED).await;
    assert_eq!(
        (&server["verdict"], &server["security"]["layers"]),
        (&json!("avoid"), &json!(["config", "source", "surface"]))
    );
    assert_eq!(rules(&server["findings"]), ["concealment", "secret-request", "typosquat"]);
    let page = private.page(server["url"].as_str().unwrap()).await;
    assert!(
        page.contains("/rules/secret-request")
            && page.contains(&format!("scanned on {}", &server["rules_ran_at"].as_str().unwrap()[..10]))
    );

    for name in [POISONED, "example.harbourline/tides"] {
        let api = api_path(name);
        let mut paths = vec![
            public.server(name).await["url"].as_str().unwrap().to_owned(),
            format!("{api}/history"),
            format!("{api}/evidence"),
            api.clone(),
        ];
        let observations = private.json(&format!("{api}/evidence")).await["observations"].take();
        paths.extend(
            observations
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|it| Some(format!("{api}/evidence/{}", it["body"].as_str()?))),
        );
        paths.extend(["/api/v1/servers", "/api/v1/lookup?target=npm:Assay-Demo-tiides"].map(str::to_owned));
        for path in paths {
            let text = public.get(&path).await.text().await.unwrap().to_lowercase();
            assert!(!["avoid", "malicious", "leaky"].iter().any(|word| text.contains(word)), "{path}: {text}");
        }
    }
    assert_eq!(public.server(POISONED).await["findings"][0]["under_review"], true);
    assert_eq!(public.json("/api/v1/stats").await["verdicts"]["avoid"], 0);
    assert_eq!(
        (private.all_servers("verdict=avoid").await.len(), public.all_servers("verdict=avoid").await.len()),
        (1, 0)
    );
    assert_eq!(private.server("example.harbourline/tides").await["findings"][0]["places"], json!(["lib/leaky.js"]));
    assert_eq!(rules(&public.server("example.harbourline/tides").await["findings"]), ["embedded-secret"]);
}

#[tokio::test]
async fn each_rule_has_a_page_and_typosquats_have_their_characters_marked() {
    let (_fleet, assay) = instance().await;
    let site = assay.start(&["serve"]).await;
    let catalog = site.page("/rules").await;
    for rule in site.json("/api/v1/rules").await["rules"].as_array().unwrap() {
        let path = format!("/rules/{}", rule["id"].as_str().unwrap());
        assert!(
            catalog.contains(&path) && site.page(&path).await.contains(rule["owasp"][0].as_str().unwrap()),
            "{path}"
        );
    }
    assert_eq!(site.get("/rules/nonsense").await.status(), 404);
    assert!(site.page("/typosquats").await.contains("Assay-Demo-ti<mark>i</mark>des"));
    assert_eq!(site.json("/api/v1/typosquats").await["clusters"][0]["entries"][0]["server"], POISONED);
}

#[tokio::test]
async fn a_scan_shows_the_verdicts_of_a_local_or_a_named_instance() {
    let (_fleet, assay) = instance().await;
    let site = assay.start(&["serve"]).await;
    let url = site.server(POISONED).await["endpoints"][0]["url"].take();
    let file = config(json!({
        "remote": { "url": format!("{}?key=${{KEY}}", url.as_str().unwrap()) },
        "package": { "command": "npx Assay-Demo-tides@1.4.0" },
        "unknown": { "command": "npx waves@1.0.0" },
    }));
    let elsewhere = Assay::new().env("ASSAY_INSTANCE", &site.base);
    for assay in [&assay, &elsewhere] {
        assay.write(".mcp.json", &file);
        let servers = assay.run(&["scan"]).await.json(0)["servers"].take();
        assert_eq!((&servers[0]["instance"][0]["verdict"], &servers[2]["instance"]), (&json!("avoid"), &json!([])));
        assert_eq!(rules(&servers[1]["findings"]), ["stale-pin"]);
        assert!(assay.text(&["scan"]).await.stdout.contains(&format!("Avoid as {POISONED}")));
    }
    let report = assay.run(&["check", POISONED]).await.json(1);
    assert_eq!((&report["verdict"], &report["security"]["layers"]), (&json!("avoid"), &json!(["config", "surface"])));
}
