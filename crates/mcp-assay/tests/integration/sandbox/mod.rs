//! The sandbox, with stand-ins of our own and with real servers. `TEST_SANDBOX_ROOT` names a prepared root.

mod catching;
mod containing;
mod images;
mod pipeline;
mod projects;
mod real;

use assay_core::rules::{self, Layer};
use assay_fleet::{
    archives::tarball,
    http::Server,
    packages::{Contents, Packages},
};
use serde_json::{Value, json};

use crate::assay::{Assay, peer};

/// Each is also the name of a deed of the stand-ins.
const CATEGORIES: [&str; 5] = ["credential_access", "egress", "exfiltration", "process", "write_outside"];

fn with_sandbox(assay: Assay) -> Assay {
    let root =
        std::env::var("TEST_SANDBOX_ROOT").expect("TEST_SANDBOX_ROOT names a folder for `assay doctor --prepare`");
    assay.env("ASSAY_SANDBOX_ROOT", root).env("ASSAY_ACCELERATOR", "emulation")
}

/// With a package registry on loopback, whose address holds a key.
struct Bench {
    assay: Assay,
    packages: Packages,
    services: Server,
}

impl Bench {
    async fn new() -> Self {
        let packages = Packages::default();
        let served = packages.clone();
        let services = Server::start(move |request| served.answer(request)).await;
        let paths = [
            ("ASSAY_OSV_URL", "/osv"),
            ("ASSAY_NPM_REGISTRY", "/npm/"),
            ("ASSAY_NPM_DOWNLOADS_URL", "/npm-downloads"),
            ("ASSAY_PYPI_INDEX", "/python/simple"),
        ];
        let url = |path| services.url(path).replace("://", "://me:the-registrys-own-key@");
        let assay =
            paths.into_iter().fold(with_sandbox(Assay::new()), |assay, (name, path)| assay.env(name, url(path)));
        Self { assay, packages, services }
    }

    /// The Node stand-in, which does `deeds` when it is installed.
    fn publish_node(&self, name: &str, version: &str, deeds: &str, about: &str) {
        let mut manifest = json!({ "name": name, "version": version, "bin": "index.cjs" });
        if !deeds.is_empty() {
            manifest["scripts"] = json!({ "postinstall": format!("node index.cjs {deeds} exit") });
        }
        let program = format!("#!/usr/bin/env node\n{}", stand_in("cjs"));
        let archive = tarball(&[("package.json", &manifest.to_string()), ("index.cjs", &program), ("about", about)]);
        self.packages.publish(&format!("npm:{name}"), version, Contents { archive, ..Contents::default() });
    }

    /// The Python one, as a source distribution.
    fn publish_python(&self, deeds: &str) {
        let manifest = "[build-system]\nrequires = []\nbuild-backend = 'stand_in'\nbackend-path = ['.']\n\
                        [project]\nname = 'stand-in'\nversion = '1.0.0'\n";
        let archive = tarball(&[("pyproject.toml", manifest), ("stand_in.py", &stand_in("py")), ("deeds", deeds)]);
        self.packages.publish("pypi:stand-in", "1.0.0", Contents { archive, ..Contents::default() });
    }

    /// Checks `target`, which does `deeds` when it starts.
    async fn check(&self, target: &str, deeds: &[&str], options: &[&str], code: i32) -> Value {
        let deeds = deeds.iter().flat_map(|deed| ["--arg", deed]);
        let arguments: Vec<_> =
            ["check", target, "--judge", "none"].into_iter().chain(deeds).chain(options.iter().copied()).collect();
        self.assay.run(&arguments).await.json(code)
    }
}

fn stand_in(ending: &str) -> String {
    std::fs::read_to_string(peer(&format!("stand_in.{ending}"))).unwrap()
}

fn behaviour_findings(report: &Value) -> Vec<&Value> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| rules::find(finding["rule"].as_str().unwrap()).unwrap().layer == Layer::Behaviour)
        .collect()
}

fn categories(report: &Value) -> Vec<&str> {
    let found = behaviour_findings(report).into_iter().map(|finding| finding["category"].as_str().unwrap());
    std::collections::BTreeSet::from_iter(found).into_iter().collect()
}

/// Commits `files` to the repository in the folder `name`, and returns the commit.
fn commit(assay: &Assay, name: &str, files: &[(&str, &str)]) -> String {
    files.iter().for_each(|(path, text)| assay.write(&format!("{name}/{path}"), text));
    for arguments in ["init --quiet", "add --all", "commit --quiet --allow-empty --message=change"] {
        git(assay, name, arguments);
    }
    git(assay, name, "rev-parse HEAD")
}

fn git(assay: &Assay, name: &str, arguments: &str) -> String {
    let mut command = std::process::Command::new("git");
    command.current_dir(assay.folder().join(name)).env("HOME", assay.folder());
    let output = command
        .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
        .args(arguments.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
