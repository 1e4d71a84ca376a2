//! Real servers, from the package registries that this machine's npm and pip use. Nothing else is contacted.

use assay_probe::sources::index_config;
use serde_json::json;

use super::{behaviour_findings, with_sandbox};
use crate::assay::Assay;

async fn assert_listed(arguments: &[&str], isolation: &str, tool: &str) {
    let (npm, pypi) = (index_config::npm_registry().await.unwrap(), index_config::pypi_index().await.unwrap());
    let mut assay = with_sandbox(Assay::new()).env("ASSAY_NPM_REGISTRY", npm).env("ASSAY_PYPI_INDEX", pypi);
    assay = assay.env("ASSAY_OFFLINE", 0).env("ASSAY_OSV_URL", "http://127.0.0.1:1").env("ASSAY_ISOLATION", isolation);
    for name in ["SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        assay = std::env::var(name).into_iter().fold(assay, |assay, value| assay.env(name, value));
    }
    let report = assay.run(&[&["check", "--judge", "none"], arguments].concat()).await.json(0);
    assert_eq!(
        (&report["behaviour"]["isolation"], &report["behaviour"]["complete"]),
        (&json!(isolation), &json!(true))
    );
    assert!(behaviour_findings(&report).is_empty(), "{:#}", report["findings"]);
    assert!(report["tools"].as_array().unwrap().iter().any(|it| it["name"] == tool), "{:#}", report["tools"]);
}

#[tokio::test]
#[ignore = "needs the sandbox and the package registries"]
async fn three_real_servers_are_listed_without_a_finding() {
    assert_listed(
        &["npm:@modelcontextprotocol/server-filesystem@2026.8.31", "--arg", "/work"],
        "namespace",
        "read_file",
    )
    .await;
    // It exits until it is given the variables that it names.
    assert_listed(&["npm:@modelcontextprotocol/server-slack@2025.4.25"], "namespace", "slack_post_message").await;
    assert_listed(&["pypi:mcp-server-git==2026.10.19"], "namespace", "git_status").await;
}

#[tokio::test]
#[ignore = "needs the sandbox and the package registries"]
async fn a_real_server_is_listed_in_the_microvm() {
    assert_listed(&["npm:@modelcontextprotocol/server-github@2025.4.8"], "microvm", "create_issue").await;
}
