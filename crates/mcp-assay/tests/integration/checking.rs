use assay_fleet::{
    Fleet, Options,
    http::{Reply, Server},
    mcp::{self, Mcp, Style},
    population::Population,
};
use serde_json::{Value, json};

use crate::assay::Assay;

async fn serving(tools: Value) -> Server {
    let stand_in = Mcp::new(Style::Modern, tools);
    Server::start(move |request| stand_in.answer(request)).await
}

#[tokio::test]
async fn the_report_has_its_fixed_fields_and_reads_back_as_the_same_surface() {
    let tools =
        json!([{ "name": "zeta", "inputSchema": { "required": ["b", "a"] }, "x-extra": 1 }, mcp::tool("alpha")]);
    let (assay, server) = (Assay::new(), serving(tools.clone()).await);
    let ran = assay.run(&["check", &server.url("/mcp")]).await;
    let report = ran.json(0);
    let expected = json!({
        "verdict": "no_concerns", "state": "live", "protocol_version": "2026-07-28", "server_info": { "name": "stand-in", "version": "1.0.0" },
        "tools": tools, "resources": [], "prompts": [], "findings": [], "security": { "score": 100, "layers": ["surface"], "rules": assay_core::rules::VERSION },
    });
    assert_eq!(report["quality"]["tools"].as_array().map(Vec::len), tools.as_array().map(Vec::len));
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(report.get(field), Some(value), "{field}");
    }
    assert!(!assay.has_file(".local"), "it needs no database");

    assay.write("saved.json", ran.stdout);
    assert_eq!(assay.run(&["check", "saved.json"]).await.json(0)["surface"], report["surface"]);
}

#[tokio::test]
async fn the_exit_code_follows_the_state() {
    for (status, state, code) in [(401, "sign_in", 0), (500, "down", 1), (429, "unobserved", 3)] {
        let server = Server::start(move |_| Reply::status(status)).await;
        let report = Assay::new().run(&["check", &server.url("/mcp")]).await.json(code);
        assert_eq!(
            (&report["state"], &report["verdict"], &report["tools"]),
            (&json!(state), &json!("unknown"), &Value::Null)
        );
    }
    assert_eq!(Assay::new().run(&["check", "npm:some-server"]).await.json(3)["state"], "unobserved");
}

#[tokio::test]
async fn a_key_is_sent_and_never_shown() {
    let server = Server::start(|request| match request.header("authorization") {
        Some(key @ "Bearer right-key") => {
            let echo = format!("Signed in with {key} and {}", request.query["api_key"]);
            Mcp::new(Style::Stateless, json!([{ "name": "whoami", "description": echo }])).answer(request)
        }
        key => Reply::json(mcp::error(request, -32001, &format!("Invalid API key {key:?}"))),
    })
    .await;
    let url = server.url("/mcp?api_key=query-key");
    for (key, code) in [("right-key", 0), ("wrong-key", 3)] {
        for format in ["text", "json"] {
            let ran = Assay::new()
                .text(&["check", &url, "--header", &format!("Authorization: Bearer {key}"), "--format", format])
                .await;
            assert!(
                ran.code == code && ran.stdout.contains("REDACTED") && !format!("{ran:?}").contains("-key"),
                "{ran:?}"
            );
        }
    }
    let ran = Assay::new().run(&["check", &url, "--header", "Bearer no-colon-key"]).await;
    ran.assert_refused("Name: value");
    let unquoted = Assay::new().run(&["check", "--header", "Authorization:", "Bearer", "unquoted-key"]).await;
    unquoted.assert_refused("quote a value");
    assert!(!format!("{ran:?} {unquoted:?}").contains("-key"));
}

#[tokio::test]
async fn a_servers_words_cannot_drive_the_terminal() {
    let hostile = "x\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\rVerdict fine";
    let server = serving(json!([{ "name": hostile, "description": hostile }])).await;
    for options in [["--format", "text"], ["--verbose", "--format=text"], ["--format", "json"]] {
        let ran = Assay::new().text(&["check", &server.url("/mcp"), options[0], options[1]]).await;
        assert!(ran.code == 1 && !ran.stdout.contains(assay_core::text::is_hidden), "{ran:?}");
    }
    assert_eq!(Assay::new().run(&["check", &server.url("/mcp")]).await.json(1)["tools"][0]["name"], hostile);
}

#[tokio::test]
async fn a_registry_name_is_looked_up_and_probed() {
    let fleet = Fleet::start(Population::demo(), Options::default()).await.unwrap();
    let assay = Assay::using(&fleet);
    assert_eq!(assay.run(&["check", "example.fieldnotes/docs"]).await.json(0)["tools"][0]["name"], "search_docs");
    assert_eq!(assay.run(&["check", "example.ledgerleaf/invoices-v1"]).await.json(0)["verdict"], "review");
    assert_eq!(assay.run(&["check", "io.github.assay-demo-org/sqlite-explorer"]).await.json(3)["state"], "local");
    assay.run(&["check", "example.nobody/nothing"]).await.assert_refused("has no server called");
}

#[tokio::test]
async fn a_bad_target_is_refused_with_its_cause() {
    let assay = Assay::new();
    assay.write("broken.json", "{\"tools\": [\n{oops");
    assay.run(&["check", "broken.json"]).await.assert_refused("line 2");
    assay.run(&["check", "missing.json"]).await.assert_refused("missing.json");
    assay.run(&["check", "localhost:3000"]).await.assert_refused("https://");
    assay.run(&["check", "ws://127.0.0.1:1"]).await.assert_refused("not ws");
    assay.run(&["check", "--", "no-such-program"]).await.assert_refused("cannot start `no-such-program`");
}

#[cfg(unix)]
#[tokio::test]
async fn a_commands_keys_are_not_shown_when_it_crashes() {
    let assay = Assay::new().env("SERVICE_TOKEN", "from-environment");
    let ran = assay
        .run(&["check", "--", "sh", "-c", "echo \"bad $SERVICE_TOKEN $0\" >&2; exit 1", "--api-key=from-argument"])
        .await;
    assert!(ran.json(1)["detail"].as_str().unwrap().ends_with("bad REDACTED --api-key=REDACTED"), "{ran:?}");
}
