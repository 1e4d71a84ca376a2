//! Behind a corporate proxy that asks for a password and opens TLS with its own authority.

use assay_fleet::{
    Fleet, Options,
    population::Population,
    proxy::{LOGIN, Proxy},
};
use serde_json::json;

use crate::assay::Assay;

async fn start() -> (Fleet, Proxy) {
    let fleet = Fleet::start(Population::demo(), Options { tls: true, ..Options::default() }).await.unwrap();
    let proxy = Proxy::start(&fleet.authority).await;
    (fleet, proxy)
}

fn behind(assay: Assay, proxy: &Proxy, login: &str) -> Assay {
    assay.write("proxy.pem", proxy.authority.pem());
    assay.env("HTTPS_PROXY", format!("http://{login}@{}", proxy.address))
}

#[tokio::test]
async fn a_sweep_works_through_it_and_its_refusals_count_against_nobody() {
    let (fleet, proxy) = start().await;
    let assay = behind(Assay::using(&fleet), &proxy, LOGIN);
    assay.run(&["sync"]).await.json(0);
    let report = assay.run(&["sweep", "--ca-file", "proxy.pem"]).await.json(0);
    assert_eq!(report["states"], json!({ "live": 6, "sign_in": 2, "degraded": 0, "unobserved": 1, "down": 1 }));
    assert_eq!(report["reasons"], json!({ "not_mcp": 1, "vantage": 1 }), "the proxy's 502 is not the server's word");
    assert!(proxy.tunnels() >= 8);

    let refused = behind(assay, &proxy, "agent:wrong-password").run(&["sweep", "--ca-file", "proxy.pem"]).await;
    assert_eq!(refused.json(3)["reasons"], json!({ "vantage": 10 }));
    assert!(!format!("{refused:?}").contains("wrong-password"));
}

#[tokio::test]
async fn an_authority_that_we_do_not_trust_yet_marks_nothing_down() {
    let (fleet, proxy) = start().await;
    let assay = behind(Assay::using(&fleet), &proxy, LOGIN);
    assay.run(&["sync"]).await.json(0);
    let ran = assay.run(&["sweep"]).await;
    assert!(ran.json(3)["states"]["down"] == 0 && ran.stderr.contains("--ca-file"), "{ran:?}");
}

#[tokio::test]
async fn the_systems_trust_store_and_no_proxy_are_honoured() {
    let (fleet, proxy) = start().await;
    let url = fleet.url(&fleet.population.endpoints[0]);
    let assay = behind(Assay::new(), &proxy, LOGIN).env("SSL_CERT_FILE", "proxy.pem");
    assert_eq!(assay.run(&["check", &url]).await.json(0)["state"], "live");

    let tunnels = proxy.tunnels();
    assay.write("direct.pem", fleet.authority.pem());
    assert_eq!(
        assay.env("NO_PROXY", "127.0.0.0/8").run(&["check", &url, "--ca-file", "direct.pem"]).await.json(0)["state"],
        "live"
    );
    assert_eq!(proxy.tunnels(), tunnels);
}

#[tokio::test]
async fn the_guard_judges_the_target_and_not_the_proxy() {
    let (fleet, proxy) = start().await;
    let assay = behind(Assay::new(), &proxy, LOGIN);
    assay.run(&["sync", "--registry", &fleet.registry_server.url("")]).await.json(0);
    assert_eq!(
        assay.run(&["sweep", "--ca-file", "proxy.pem"]).await.json(0)["reasons"],
        json!({ "address_refused": 10 })
    );
    assert_eq!(proxy.tunnels(), 0);
}
