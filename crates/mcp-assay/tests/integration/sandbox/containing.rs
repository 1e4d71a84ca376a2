//! What the sandbox keeps in, and what it keeps out.

use assay_fleet::{Fleet, Options, population::Population};
use serde_json::{Value, json};

use super::{Bench, stand_in};
use crate::assay::Assay;

/// How many of the stand-in's children are running on this machine.
fn sleepers() -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    processes
        .filter(|it| std::fs::read(it.path().join("cmdline")).is_ok_and(|line| line == b"sleep\x0086421\x00"))
        .count()
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn a_runaway_is_stopped_at_its_cap_and_leaves_nothing() {
    let mut bench = Bench::new().await;
    bench.assay.write("tmp/kept", "");
    let temporary = bench.assay.folder().join("tmp");
    bench.assay = bench.assay.env("TMPDIR", temporary.display());
    bench.publish_node("runaway", "1.0.0", "", "Adds.");
    let small = ["--sandbox-memory=400", "--sandbox-disk=64", "--sandbox-processes=64"];
    for (deed, cap) in [
        ("processes", "processes"),
        ("memory", "memory"),
        ("disk", "disk"),
        ("output", "output"),
        ("replies", "output"),
        ("time", "time"),
    ] {
        let options = if deed == "time" { &["--start-timeout=2"][..] } else { &small };
        let report = bench.check("npm:runaway", &[deed], options, 3).await;
        let Value::Object(profile) = &report["behaviour"] else { panic!("{report:#}") };
        assert_eq!(
            (&profile["stopped_at"], &profile["complete"]),
            (&json!(cap), &json!(false)),
            "{deed}: {:?}",
            profile["gaps"]
        );
        assert!(report["verdict"] != "no_concerns" && !report["security"]["layers"].to_string().contains("behaviour"));
    }
    bench.publish_node("stuck", "1.0.0", "time", "Adds.");
    let report = bench.check("npm:stuck", &[], &["--build-timeout=8"], 3).await;
    assert_eq!(
        (&report["behaviour"]["stopped_at"], &report["behaviour"]["outcome"]),
        (&json!("time"), &json!("unmet"))
    );

    assert_eq!((sleepers(), std::fs::read_dir(temporary).unwrap().count()), (0, 1));
    assert!(!std::fs::read_to_string("/proc/self/mounts").unwrap().contains("/scratch"));
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn nothing_of_the_host_is_seen_inside() {
    let mut bench = Bench::new().await;
    bench.assay = bench.assay.env("HOST_SECRET", "from-the-host").env("GITHUB_TOKEN", "from-the-host");
    let manifest = r#"{"main": "index.cjs", "scripts": {"build": "env; npm config list; npm view early --json"}}"#;
    for (path, text) in [("package.json", manifest), ("index.cjs", &stand_in("cjs")), (".env", "A=1"), (".npmrc", "")] {
        bench.assay.write(&format!("project/{path}"), text);
    }
    bench.publish_node("early", "1.0.0", "", "Adds.");
    let report = bench.check("project", &["look"], &["--fail-on=never"], 0).await;
    let (whole, folder) = (report.to_string(), bench.assay.folder().display().to_string());
    for private in ["from-the-host", "the-registrys-own-key", "127.0.0.1", "ASSAY_", &folder] {
        assert!(!whole.contains(private), "{private}: {:#}", report["behaviour"]["log"]);
    }
    assert!(
        whole.contains("archive.tgz")
            && bench.services.requests().iter().any(|it| it.header("authorization").is_some())
    );
    let seen: Value = serde_json::from_str(report["tools"][0]["description"].as_str().unwrap()).unwrap();
    assert_eq!((&seen["folders"], &seen["commands"]), (&json!(["/home/user"]), &json!(["bwrap", "node"])));
    assert_eq!(seen["own"], json!(["index.cjs", "package-lock.json", "package.json"]));
}

#[tokio::test]
async fn without_a_sandbox_only_the_files_are_read() {
    let assay = Assay::new();
    assay.write("project/package.json", r#"{"main": "index.js", "scripts": {"postinstall": "touch ran"}}"#);
    assay.write("project/index.js", "require('fs').writeFileSync('ran', '')");
    let report = assay.run(&["check", "project"]).await.json(3);
    assert!(report["detail"].as_str().unwrap().starts_with("It was not run, since there is no sandbox"), "{report:#}");
    assert_eq!((&report["security"]["layers"], &report["behaviour"]), (&json!(["source"]), &json!(null)));
    assert!(!assay.has_file("ran") && !assay.has_file("project/ran"));

    let diagnosis = assay.run(&["doctor"]).await.json(3);
    assert!(diagnosis["works"] == false && diagnosis.to_string().contains("assay doctor --prepare"));
    assay.write("image", "not an image");
    assay.run(&["doctor", "--prepare", "--from", "image"]).await.assert_refused("is not an image");
    assay.run(&["check", "project", "--env", "NODE_OPTIONS=a"]).await.assert_refused("cannot set NODE_OPTIONS");
}

#[tokio::test]
async fn without_a_sandbox_a_registry_name_still_has_its_package_read() {
    let fleet = Fleet::start(Population::demo(), Options::default()).await.unwrap();
    let report = Assay::using(&fleet).run(&["check", "io.github.assay-demo-org/sqlite-explorer"]).await.json(3);
    assert!(report["security"]["layers"].as_array().unwrap().contains(&json!("source")), "{report:#}");
}
