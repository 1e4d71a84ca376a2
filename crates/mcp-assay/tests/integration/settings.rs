use assay_fleet::{
    http::{Reply, Server},
    registry::record,
};

use crate::assay::Assay;

#[tokio::test]
async fn an_option_beats_a_variable_which_beats_the_file() {
    let assay = Assay::new();
    assay.write("tools.json", "[]");
    assay.write(
        "assay.toml",
        "\u{feff}format = \"json\"\r\nallow-net = [\"10.0.0.0/8\"]\r\nhost_rate = 2.5\r\npublic = true",
    );
    let is_json = async |assay: &Assay, options: &[&str]| {
        assay.text(&[&["check", "tools.json"], options].concat()).await.stdout.starts_with('{')
    };
    assert!(is_json(&assay, &[]).await);
    let assay = assay.env("ASSAY_FORMAT", "text");
    assert!(!is_json(&assay, &[]).await);
    assert!(is_json(&assay, &["--format", "json"]).await);
}

#[tokio::test]
async fn paths_in_a_settings_file_are_relative_to_it() {
    let assay = Assay::new();
    assay.write("etc/dump.jsonl", record("com.acme/x", "1", chrono::Utc::now()).to_string());
    assay.write("etc/mine.toml", "registry = 'dump.jsonl'\ndata = 'state'");
    assert_eq!(assay.run(&["sync", "--config", "etc/mine.toml"]).await.json(0)["servers"], 1);
    assert!(assay.has_file("etc/state/assay.db"));
}

#[tokio::test]
async fn a_mistake_is_named_and_no_token_is_shown() {
    let assay = Assay::new();
    for (settings, cause) in [
        ("timeuot = 5", "`timeuot` is not a setting"),
        ("timeout = -1", "`timeout` is wrong: expected a number"),
        ("offline = 'perhaps'", "`offline` is wrong"),
        ("\ngithub-token = ghp_secret", "line 2"),
    ] {
        assay.write("assay.toml", settings);
        let ran = assay.run(&["sweep"]).await;
        ran.assert_refused(cause);
        assert!(ran.stderr.contains("assay.toml") && !ran.stderr.contains("ghp_secret"));
    }
    assay.write("assay.toml", "github-token = 'ghp_secret'");
    let help = assay.env("ASSAY_DATABASE_URL", "postgres://me:ghp_secret@db").text(&["up", "--help"]).await;
    assert!(help.stdout.contains("ASSAY_GITHUB_TOKEN") && !help.stdout.contains("ghp_secret"));
}

#[tokio::test]
async fn bad_options_are_refused_before_any_work() {
    let assay = Assay::new();
    assay.write("empty.pem", "");
    assay.write("empty.jsonl", "");
    assay.run(&["up", "--registry", "missing.jsonl", "--listen", "127.0.0.1:0"]).await.assert_refused("missing.jsonl");
    assay.run(&["sweep", "--allow-net", "intranet"]).await.assert_refused("10.0.0.0/8");
    assay.run(&["sweep", "--ca-file", "empty.pem"]).await.assert_refused("no PEM certificate");
    assay.run(&["sweep", "--database-url", "mysql://x"]).await.assert_refused("postgres://");
    assert!(assay.run(&["sync", "--registry", "empty.jsonl"]).await.json(2)["failure"].is_string());
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    assay.run(&["up", "--listen", &taken.local_addr().unwrap().to_string()]).await.assert_refused("--listen");
}

#[tokio::test]
#[ignore = "needs npm and pip"]
async fn package_registries_are_those_of_the_users_own_npm_and_pip() {
    let mirror = Server::start(|_| Reply::status(404)).await;
    let assay = Assay::new();
    assay.write(".npmrc", format!("registry={}", mirror.url("/js/")));
    assay.write(".config/pip/pip.conf", format!("[global]\nindex-url = {}", mirror.url("/py/simple")));
    for target in ["npm:@acme/left", "pypi:Right_Pad"] {
        assay.run(&["add", target, "--publish"]).await.json(0);
    }
    assay.run(&["enrich"]).await.json(0);
    let mut asked: Vec<_> = mirror.requests().into_iter().map(|request| request.path).collect();
    asked.sort();
    assert_eq!(asked, ["/js/@acme%2Fleft", "/py/pypi/right-pad/json"]);

    // With nothing configured, each tool's own default is found, and then left out as we are offline.
    assay.write(".npmrc", "");
    assay.write(".config/pip/pip.conf", "");
    let report = assay.run(&["enrich"]).await.json(0);
    assert_eq!(report.to_string().matches("because of --offline").count(), 5, "{report}");
}
