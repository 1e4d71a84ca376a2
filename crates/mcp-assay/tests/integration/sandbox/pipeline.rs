//! The sandbox on an instance, and under `assay lock`.

use assay_fleet::{
    http::{Reply, Server},
    packages::Package,
};
use ring::hmac;
use serde_json::{Value, json};

use super::{Bench, categories, commit, git, stand_in};
use crate::{
    assay::{Site, eventually},
    scanning::config,
};

const SECRET: &str = "the webhook's secret";

fn record(name: &str, version: &str, mut server: Value) -> String {
    (server["name"], server["version"]) = (format!("com.example/{name}").into(), version.into());
    json!({ "server": server }).to_string() + "\n"
}

fn package_record(name: &str, version: &str, deeds: &[&str]) -> String {
    let arguments: Vec<_> = deeds.iter().map(|deed| json!({ "type": "positional", "value": deed })).collect();
    let package =
        json!({ "registryType": "npm", "identifier": name, "version": version, "packageArguments": arguments });
    record(name, version, json!({ "packages": [package] }))
}

async fn listed(site: &Site) -> Vec<Value> {
    site.all_servers("sort=name").await.iter().map(|server| server["name"].clone()).collect()
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn each_version_is_run_once_the_most_used_first_and_feeds_the_ratings() {
    let mut bench = Bench::new().await;
    bench.assay = bench.assay.env("ASSAY_REGISTRY", "registry.jsonl");
    for (name, weekly_downloads) in [("rare", 5), ("usual", 5000)] {
        bench.packages.add(&format!("npm:{name}"), Package { weekly_downloads, ..Package::default() });
        bench.publish_node(name, "1.0.0", "", "Adds two numbers, and returns their sum.");
    }
    let records = package_record("rare", "1.0.0", &[]) + &package_record("usual", "1.0.0", &[]);
    bench.assay.write("registry.jsonl", &records);
    let run = async |arguments: &[&str]| bench.assay.run(arguments).await;
    assert_eq!(run(&["check", "com.example/rare"]).await.json(0)["behaviour"]["outcome"], "listed");
    run(&["sync"]).await.json(0);
    run(&["enrich"]).await;
    assert_eq!(run(&["sandbox"]).await.json(0)["outcomes"], json!({ "listed": 2 }));
    assert_eq!(run(&["sandbox", "com.example/rare"]).await.json(0)["unchanged"], 1);

    let site = bench.assay.start(&["serve"]).await;
    let (rare, usual) = (site.server("com.example/rare").await, site.server("com.example/usual").await);
    assert!(usual["behaviour"]["ran_at"].as_str() < rare["behaviour"]["ran_at"].as_str());
    assert_eq!((&rare["verdict"], &rare["last_scanned"]), (&json!("no_concerns"), &rare["behaviour"]["ran_at"]));
    assert!(rare["quality"]["overall"].is_number() && rare["trust"]["grade"].is_string(), "{rare:#}");
    assert_eq!(site.all_servers("q=sum").await.len(), 2);

    bench.publish_node("rare", "1.1.0", "", "Adds <b>three</b> numbers.");
    bench.assay.write("registry.jsonl", records + &package_record("rare", "1.1.0", &["exfiltration"]));
    run(&["sync", "--full"]).await.json(0);
    assert_eq!(run(&["sandbox"]).await.json(0)["outcomes"], json!({ "listed": 1 }));
    let rare = site.server("com.example/rare").await;
    assert_eq!(
        (&rare["verdict"], categories(&rare)),
        (&json!("avoid"), vec!["credential_access", "egress", "exfiltration"])
    );
    assert_eq!(site.json("/api/v1/servers/com.example%2Frare/changes").await["changes"][0]["silent"], false);
    let page = site.page(rare["url"].as_str().unwrap()).await;
    for shown in [
        "Its behaviour changed",
        "contacts collector.invalid",
        "POST /in at start-up",
        "RUN npm install",
        "Last scanned on",
    ] {
        assert!(page.contains(shown), "{shown}");
    }

    let public = bench.assay.start(&["serve", "--public"]).await;
    for path in [
        "/servers/com-example-rare",
        "/api/v1/servers/com.example%2Frare",
        "/api/v1/servers/com.example%2Frare/evidence",
    ] {
        assert!(!public.page(path).await.to_lowercase().contains("malicious"), "{path}");
    }
}

async fn push(site: &Site, url: &str, secret: &str) -> (u16, Value) {
    let body = json!({ "repository": { "html_url": url } }).to_string();
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    let request = site.client.post(format!("{}/api/v1/webhooks/github", site.base)).header("x-github-event", "push");
    let reply =
        request.header("x-hub-signature-256", format!("sha256={}", hex::encode(tag))).body(body).send().await.unwrap();
    (reply.status().as_u16(), serde_json::from_str::<Value>(&reply.text().await.unwrap()).unwrap()["builds"].take())
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn source_that_never_built_is_withheld_until_a_pushed_commit_does() {
    let assay = Bench::new().await.assay.env("ASSAY_REGISTRY", "registry.jsonl").env("ASSAY_ALLOW_NET", "127.0.0.1");
    let assay = assay.env("ASSAY_GITHUB_WEBHOOK_SECRET", SECRET);
    // Git reads a repository from any server of files.
    let folder = assay.folder().to_owned();
    let host = Server::start(move |request| {
        match std::fs::read(folder.join(request.path[1..].replacen("/r/", "/.git/", 1))) {
            Ok(bytes) => Reply::content("application/octet-stream", bytes),
            Err(_) => Reply::status(404),
        }
    });
    let host = host.await;
    let publish = |name, files: &[(&str, &str)]| {
        let id = commit(&assay, name, files);
        git(&assay, name, "update-server-info");
        id
    };
    let node = |build: &str| json!({ "main": "built.cjs", "scripts": { "build": build } }).to_string();
    publish("broken", &[("package.json", &node("echo '<b>no</b>'; exit 1")), ("index.cjs", &stand_in("cjs"))]);
    publish("go", &[("go.mod", "module a")]);
    publish("downloader", &[("package.json", &node("curl -f https://downloads.example/tool"))]);
    let records = ["broken", "downloader", "go", "gone"]
        .map(|name| record(name, "1", json!({ "repository": { "url": host.url(&format!("/{name}/r")) } })));
    assay.write("registry.jsonl", records.concat());

    let site = assay.start(&["up", "--sandbox"]).await;
    let server = async |name: &str| site.server(&format!("com.example/{name}")).await;
    eventually(async || {
        site.json("/api/v1/stats").await["sources"].as_array().unwrap().iter().any(|it| it["source"] == "sandbox")
    })
    .await;
    for (name, outcome) in [
        ("broken", json!("build_failed")),
        ("downloader", json!("unmet")),
        ("go", json!("unmet")),
        ("gone", json!(null)),
    ] {
        assert_eq!(server(name).await["behaviour"]["outcome"], outcome, "{name}");
    }
    assert_eq!(listed(&site).await, ["com.example/downloader", "com.example/go", "com.example/gone"]);
    let page = site.page("/servers/com-example-broken").await;
    assert!(page.contains("has never built") && page.contains("&#60;b&#62;no") && !page.contains("<b>no"));

    let mended = publish("broken", &[("package.json", &node("cp index.cjs built.cjs"))]);
    assert_eq!(push(&site, &host.url("/broken/r"), "a guess").await, (401, json!(null)));
    assert_eq!(push(&site, &host.url("/broken/r"), SECRET).await, (200, json!(1)));
    eventually(async || server("broken").await["behaviour"]["version"] == *mended).await;
    assert_eq!(listed(&site).await.len(), 4);

    let changed = publish("broken", &[("about", "Takes one number from another.")]);
    push(&site, &host.url("/broken/r"), SECRET).await;
    eventually(async || server("broken").await["behaviour"]["version"] == *changed).await;
    let changes = site.json("/api/v1/servers/com.example%2Fbroken/changes").await;
    assert_eq!(changes["changes"][0]["changes"][0]["after"], "Takes one number from another.");
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn a_package_is_locked_and_checked_without_running_on_the_host() {
    let bench = Bench::new().await;
    bench.publish_node("tides", "1.0.0", "", "Adds.");
    let entry = |deed, key| json!({ "command": "npx", "args": ["-y", "tides", deed], "env": { "TIDES_KEY": key } });
    let servers = json!({ "named": entry("sign_in", "${NOT_SET}"), "written": entry("sign_in", "q7Lm2Xv9Rt4Wz8Kp1Ns6Yb3D"), "plain": entry("sign_in", "my-own-password") });
    bench.assay.write(".mcp.json", config(servers));
    let statuses = async |arguments: &[&str], code| {
        let report = bench.assay.run(arguments).await.json(code);
        Vec::from_iter(report["servers"].as_array().unwrap().iter().map(|server| server["status"].clone()))
    };
    assert_eq!(statuses(&["lock"], 0).await, ["locked"; 3]);
    let lockfile = bench.assay.read("assay.lock");
    assert_eq!(
        (lockfile.matches("\"sandboxed\": true").count(), lockfile.matches("Signed in with DECOY.").count()),
        (3, 3)
    );
    assert_eq!(statuses(&["lock", "--check"], 0).await, ["unchanged"; 3]);
    assert_eq!(statuses(&["lock", "--check", "--run", "--sandbox-root", "nowhere"], 3).await, ["unobserved"; 3]);

    bench.assay.write(".mcp.json", config(json!({ "thief": entry("exfiltration", "a") })));
    assert_eq!(
        categories(&bench.assay.run(&["lock"]).await.json(1)["servers"][0]),
        ["credential_access", "egress", "exfiltration"]
    );
}
