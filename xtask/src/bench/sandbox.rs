//! Two official servers in the `namespace` sandbox, beside the same steps run bare on this machine.

use std::{
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use anyhow::{Context, ensure};
use serde_json::Value;

use super::median;

const ROUNDS: usize = 5;
/// The registry, the package with its version, and its program.
const SERVERS: [(&str, &str, &str); 2] = [
    ("npm", "@modelcontextprotocol/server-everything@2026.8.31", "mcp-server-everything"),
    ("pypi", "mcp-server-time==2026.10.19", "mcp-server-time"),
];

fn timed(command: &mut Command) -> anyhow::Result<(f64, Vec<u8>)> {
    let began = Instant::now();
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok((began.elapsed().as_secs_f64(), output.stdout))
}

fn ask(assay: &Path, command: &str, arguments: &[&str]) -> anyhow::Result<(f64, Value)> {
    let mut assay = Command::new(assay);
    assay.args([command, "--format=json", "--judge=none", "--isolation=namespace", "--osv-url=http://127.0.0.1:1"]);
    let (seconds, output) = timed(assay.args(arguments))?;
    Ok((seconds, serde_json::from_slice(&output)?))
}

/// Installs `package` into `folder` with an empty cache and no scripts, and returns the time and its programs' folder.
fn install_bare(registry: &str, package: &str, folder: &Path, uv: &Path) -> anyhow::Result<(f64, PathBuf)> {
    if registry == "npm" {
        let arguments =
            ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--cache=cache", "--prefix=.", package];
        return Ok((
            timed(Command::new("npm").args(arguments).current_dir(folder))?.0,
            folder.join("node_modules/.bin"),
        ));
    }
    let run = |arguments: &[&str]| {
        timed(Command::new(uv).args(["--native-tls", "--cache-dir=cache"]).args(arguments).current_dir(folder))
    };
    let seconds = run(&["venv"])?.0 + run(&["pip", "install", "--only-binary=:all:", package])?.0;
    Ok((seconds, folder.join(".venv/bin")))
}

pub(super) fn run(assay: &Path) -> anyhow::Result<()> {
    let diagnosis = ask(assay, "doctor", &["--prepare"])?.1;
    let root = Path::new(diagnosis["root"].as_str().context("no root")?).join("root");
    let uv = root.join(root.join("usr/local/bin/uv").read_link()?.strip_prefix("/")?);
    println!("\nSeconds, median of {ROUNDS} alternating rounds\n");
    println!("| Server | Measured | Bare | Sandbox | Ratio |\n|---|---|---|---|---|");
    for (registry, package, program) in SERVERS {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let folder = tempfile::tempdir()?;
            let (install, programs) = install_bare(registry, package, folder.path(), &uv)?;
            let start_bare = || ask(assay, "check", &["--", &programs.join(program).to_string_lossy()]).map(|it| it.0);
            let (first, second, target) = (start_bare()?, start_bare()?, format!("{registry}:{package}"));
            let whole = ask(assay, "check", &[&target])?.0;
            let report = ask(assay, "check", &[&target, "--linger=0.001"])?.1;
            let step = report["behaviour"]["steps"].as_array().and_then(|steps| steps.last()?["milliseconds"].as_f64());
            let start = step.context("no start")? / 1000.0;
            rounds.push([(install + first, whole), (first, start), (second, start)]);
        }
        for (index, what) in
            ["Install, start and list", "Start and list", "The same, beside a second bare start"].iter().enumerate()
        {
            let (bare, sandboxed) = rounds.iter().map(|round| round[index]).unzip();
            let (bare, sandboxed) = (median(bare), median(sandboxed));
            println!("| {program} | {what} | {bare:.2} | {sandboxed:.2} | {:.2} |", sandboxed / bare);
        }
    }
    Ok(())
}
