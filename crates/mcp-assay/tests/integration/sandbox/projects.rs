//! Repositories and folders, built by inference.

use assay_fleet::{
    http::{Reply, Server},
    model,
};
use serde_json::json;

use super::{Bench, commit, git, stand_in};
use crate::assay::Assay;

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn any_commit_and_folder_of_a_repository_is_built_by_inference() {
    let (bench, [node, python]) = (Bench::new().await, ["cjs", "py"].map(stand_in));
    bench.publish_node("helper", "1.0.0", "", "");
    let own = r#"{"name": "sums", "bin": "out/index.cjs", "dependencies": {"helper": "1"}, "scripts": {"build": "cp -r src out"}}"#;
    let files = [
        ("package.json", r#"{"workspaces": ["servers/*"]}"#),
        (".gitattributes", "servers export-ignore"),
        ("servers/sums/package.json", own),
        ("servers/sums/src/index.cjs", &node),
        ("servers/sums/src/about", "The first."),
        ("py/server.py", &python),
    ];
    let first = commit(&bench.assay, "repo", &files);
    git(&bench.assay, "repo", "tag v1");
    commit(&bench.assay, "repo", &[("servers/sums/src/about", "The second.")]);
    bench.assay.write("repo/servers/sums/src/about", "Not committed.");

    for (target, about) in [("git:repo#:servers/sums", "The second."), ("git:repo#v1:servers/sums", "The first.")] {
        let report = bench.check(target, &[], &[], 0).await;
        let profile = &report["behaviour"];
        assert_eq!(
            (&report["tools"][0]["description"], &profile["recipe_origin"]),
            (&json!(about), &json!("inferred"))
        );
        assert!(
            profile["recipe"].as_str().unwrap().contains("RUN npm run build")
                && profile["downloads"].as_u64() >= Some(2)
        );
    }
    let report = bench.check(&format!("git:repo#{}:py", &first[..8]), &[], &[], 0).await;
    assert_eq!((&report["server_info"]["name"], &report["behaviour"]["version"]), (&json!("py"), &json!(first)));
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn a_model_repairs_a_recipe_a_bounded_number_of_times() {
    let bench = Bench::new().await;
    bench.assay.write("project/package.json", r#"{"main": "out.cjs", "scripts": {"build": "exit 7"}}"#);
    bench.assay.write("project/src/real.cjs", stand_in("cjs"));
    let with_model = async |answer: fn(&str) -> Reply, code| {
        let server =
            Server::start(move |request| answer(request.json["messages"][1]["content"].as_str().unwrap())).await;
        let arguments = ["check", "project", "--model", "m", "--model-url", &server.url("/v1")];
        let report = bench.assay.run(&arguments).await.json(code);
        let asked = server.requests().iter().filter(|it| it.json.to_string().contains("A recipe failed")).count();
        (report["behaviour"]["outcome"].clone(), report["behaviour"]["recipe_origin"].clone(), asked)
    };
    let mended = with_model(|_| model::completion(json!({ "steps": [], "start": ["node", "src/real.cjs"] })), 0).await;
    assert_eq!(mended, (json!("listed"), json!("repaired"), 1));
    let futile = |question: &str| {
        model::completion(json!({ "steps": [["npm", "run", format!("a{}", question.len())]], "start": ["node"] }))
    };
    assert_eq!(with_model(futile, 3).await, (json!("build_failed"), json!("repaired"), 2));
}

#[tokio::test]
async fn mirrors_keep_whole_histories_within_their_quota() {
    let assay = Assay::new().env("ASSAY_DATA", "data").env("ASSAY_MIRROR_QUOTA", 1);
    let noise = |seed: u32, lines: u32| {
        (0..lines).map(|line| assay_core::Digest::of(format!("{seed} {line}")).to_string() + "\n").collect::<String>()
    };
    let first = commit(&assay, "a", &[("index.js", "eval(atob(text))"), ("noise", &noise(1, 17_000))]);
    commit(&assay, "a", &[("index.js", "")]);
    commit(&assay, "b", &[("index.js", ""), ("noise", &noise(2, 17_000))]);
    commit(&assay, "huge", &[("noise", &noise(3, 40_000))]);
    let read = async |target: &str, code| assay.run(&["check", target, "--static"]).await.json(code);
    let mirrors = || std::fs::read_dir(assay.folder().join("data/mirrors")).unwrap().count();

    assert_eq!(read("git:a", 0).await["findings"], json!([]));
    assert_eq!(read(&format!("git:a#{first}"), 1).await["findings"][0]["rule"], "obfuscated-evaluation");
    read("git:b", 0).await;
    assert_eq!(mirrors(), 1);
    for (target, cause) in [
        ("git:huge", "--mirror-quota"),
        ("git:b#v9", "no tag, branch or commit called v9"),
        ("git:b#:c", "no files in /c"),
        ("git:https://git.example/a/b", "--offline"),
    ] {
        assert!(read(target, 3).await["detail"].as_str().unwrap().contains(cause), "{target}");
    }
    assert_eq!(mirrors(), 1);
}
