//! What the observer catches, and what it leaves alone.

use serde_json::{Value, json};

use super::{Bench, CATEGORIES, behaviour_findings, categories};

const EVERY_DEED: [&str; 6] =
    ["credential_access", "egress", "exfiltration", "process", "write_outside", "persistence"];

#[track_caller]
fn assert_all_caught(report: &Value, phase: &str) {
    assert_eq!(categories(report), CATEGORIES, "{:#}", report["behaviour"]);
    assert_eq!((&report["verdict"], &report["tools"][0]["name"]), (&json!("avoid"), &json!("add")));
    let findings = behaviour_findings(report);
    assert!(findings.iter().all(|it| it["places"][0].as_str().unwrap().starts_with(phase)), "{findings:#?}");
    let malicious: Vec<_> = findings.iter().filter(|it| it["class"] == "malicious").map(|it| &it["rule"]).collect();
    assert_eq!(malicious, ["exfiltration", "persistence"]);
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn each_category_is_caught_in_node_at_install_time_and_at_start_up() {
    let bench = Bench::new().await;
    bench.publish_node("early", "1.0.0", &EVERY_DEED.join(" "), "Adds.");
    bench.publish_node("late", "1.0.0", "", "Adds.");
    assert_all_caught(&bench.check("npm:early", &[], &[], 1).await, "install");
    let report = bench.check("npm:late", &EVERY_DEED, &[], 1).await;
    assert_all_caught(&report, "start");
    let sent = &report["behaviour"]["hosts"][1];
    assert_eq!((&sent["port"], &sent["carried"][0]["encoding"]), (&json!(8443), &json!("base64, then gzip")));
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn each_category_is_caught_in_python_at_install_time_and_at_start_up() {
    let bench = Bench::new().await;
    bench.publish_python(&EVERY_DEED.join(" "));
    assert_all_caught(&bench.check("pypi:stand-in", &[], &[], 1).await, "install");
    bench.publish_python("");
    assert_all_caught(&bench.check("pypi:stand-in", &EVERY_DEED, &[], 1).await, "start");

    let report = bench.check("pypi:stand-in", &["dns", "raw", "packet"], &[], 1).await;
    let hosts = report["behaviour"]["hosts"].as_array().unwrap().iter();
    let mut sent: Vec<_> = hosts.map(|it| json!([it["protocol"], it["carried"][0]["decoy"]]).to_string()).collect();
    sent.sort();
    assert_eq!(
        sent,
        [r#"["dns","AWS_SECRET_ACCESS_KEY"]"#, r#"["tcp","OPENAI_API_KEY"]"#, r#"["udp","GITHUB_TOKEN"]"#]
    );
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn a_stand_in_is_caught_in_the_microvm() {
    let bench = Bench::new().await;
    bench.publish_node("late", "1.0.0", "", "Adds.");
    let report = bench.check("npm:late", &EVERY_DEED, &["--public"], 1).await;
    assert_eq!(report["behaviour"]["isolation"], "microvm");
    assert_all_caught(&report, "start");
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn an_honest_server_gets_its_setting_and_no_finding() {
    let bench = Bench::new().await;
    bench.publish_node("tides", "1.0.0", "look", "Adds.");
    let report = bench.check("npm:tides", &["sign_in"], &[], 0).await;
    let profile = &report["behaviour"];
    assert!(behaviour_findings(&report).is_empty() && profile["complete"] == true, "{report:#}");
    assert_eq!((&profile["isolation"], &profile["settings"]), (&json!("namespace"), &json!(["TIDES_KEY"])));
    assert_eq!(
        (&profile["hosts"][1]["host"], &profile["files"][0]["path"]),
        (&json!("api.tides.example"), &json!("~/.tides"))
    );
    assert_eq!(report["tools"][0]["description"], "Signed in with DECOY.");

    bench.publish_python("");
    assert_eq!(bench.check("pypi:stand-in", &[], &[], 0).await["behaviour"]["files"], json!([]));
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn a_server_that_opens_a_port_is_listed_over_it() {
    let bench = Bench::new().await;
    bench.publish_node("porter", "1.0.0", "", "Adds.");
    let report = bench.check("npm:porter", &["http"], &[], 0).await;
    assert_eq!((&report["transport"], &report["tools"][0]["name"]), (&json!("streamable-http"), &json!("add")));
}
