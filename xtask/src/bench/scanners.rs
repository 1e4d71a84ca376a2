//! CPU for a whole run: `assay scan` beside mcphound, and `assay check` beside Cisco's scanner.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use serde_json::{Value, json};

use super::median;

const ROUNDS: usize = 5;
const MCPHOUND: (&str, &str) = ("mcphound==0.1.5", "mcphound");
const CISCO: (&str, &str) = ("cisco-ai-mcp-scanner==4.8.7", "mcp-scanner");

pub(super) fn run(assay: &Path, most_servers: usize) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let measure = |program: &Path, arguments: &str| cpu_of(program, arguments, folder.path());
    println!("\nCPU of the whole process, with JSON output; median of {ROUNDS} rounds\n");
    println!("| Input | Peer | Its CPU ms | Assay's CPU ms | Times less |\n|---|---|---|---|---|");
    let compare =
        |input: &str, peer: (&str, &str), theirs: &str, ours: &str, check: &dyn Fn(&Value, &Value) -> bool| {
            let (program, mut rounds) = (install(peer)?, Vec::new());
            for _ in 0..ROUNDS {
                let (theirs, ours) = (measure(&program, theirs)?, measure(assay, ours)?);
                ensure!(check(&theirs.1, &ours.1), "one of the two did not read all of {input}");
                rounds.push((theirs.0, ours.0));
            }
            let (theirs, ours): (Vec<_>, Vec<_>) = rounds.into_iter().unzip();
            let (theirs, ours) = (median(theirs), median(ours));
            println!("| {input} | {} | {theirs:.0} | {ours:.1} | {:.1} |", peer.0, theirs / ours);
            anyhow::Ok(())
        };
    let length = |list: &Value| list.as_array().map(Vec::len);

    for count in [10, most_servers] {
        std::fs::write(folder.path().join("config.json"), format!("{:#}", config(count)))?;
        let check = |theirs: &Value, ours: &Value| {
            length(&theirs["servers"]) == Some(count) && length(&ours["servers"]) == Some(count)
        };
        compare(
            &format!("{count} servers"),
            MCPHOUND,
            "scan config.json --json",
            "scan config.json --format json --offline",
            &check,
        )?;
    }

    if std::env::var_os("TEST_DATA").is_none() {
        println!("\nSet TEST_DATA to compare with Cisco's scanner on the real tools.");
        return Ok(());
    }
    let mut tools = Vec::new();
    for line in std::fs::read_to_string(assay_fleet::real_data().join("tools.jsonl"))?.lines() {
        tools.extend(serde_json::from_str::<Value>(line)?["tools"].as_array().cloned().unwrap_or_default());
    }
    std::fs::write(folder.path().join("tools.json"), json!({ "tools": tools }).to_string())?;
    let check = |theirs: &Value, ours: &Value| {
        length(&theirs["scan_results"]) == Some(tools.len()) && length(&ours["tools"]) == Some(tools.len())
    };
    let (theirs, ours) = (
        "--analyzers yara --format raw static --tools tools.json",
        "check tools.json --format json --offline --judge none",
    );
    compare(&format!("{} real tools", tools.len()), CISCO, theirs, ours, &check)
}

/// Half launch a package, and half of those have no version; the rest are containers, scripts and endpoints.
fn config(count: usize) -> Value {
    let entry = |index: usize| match index % 8 {
        0 => {
            json!({ "command": "npx", "args": ["-y", format!("@team{index}/mcp-server-notes")], "env": { "API_KEY": "${API_KEY}" } })
        }
        1 => json!({ "command": "npx", "args": ["-y", format!("notes-{index}-mcp@1.2.3"), "--stdio"] }),
        2 => json!({ "command": "uvx", "args": [format!("mcp-server-notes{index}")] }),
        3 => json!({ "command": "uvx", "args": [format!("notes{index}-mcp==0.4.1")], "env": { "LOG_LEVEL": "info" } }),
        4 => {
            json!({ "command": "docker", "args": ["run", "-i", "--rm", "-e", "TOKEN", format!("team/notes{index}:1.0.0")] })
        }
        5 => {
            json!({ "command": "node", "args": [format!("/srv/notes{index}/index.js")], "env": { "API_TOKEN": assay_fleet::token("ghp_", 36) } })
        }
        _ => {
            json!({ "type": "http", "url": format!("https://mcp{index}.example/mcp"), "headers": { "Authorization": "Bearer ${TOKEN}" } })
        }
    };
    json!({ "mcpServers": (0..count).map(|index| (format!("server-{index}"), entry(index))).collect::<Value>() })
}

/// Each peer gets its own environment, made with `PYTHON` if that is set.
pub(super) fn install((requirement, program): (&str, &str)) -> anyhow::Result<PathBuf> {
    let environment = crate::workspace().join("target/peers").join(program);
    let program = environment.join("bin").join(program);
    if !program.exists() {
        let python = std::env::var_os("PYTHON").unwrap_or("python3".into());
        ensure!(Command::new(python).args(["-m", "venv"]).arg(&environment).status()?.success(), "cannot make a venv");
        let status = Command::new(environment.join("bin/pip")).args(["install", "-q", requirement]).status()?;
        ensure!(status.success(), "cannot install {requirement}; set PYTHON to Python 3.12 or later");
    }
    Ok(program)
}

/// Milliseconds of user and system time, and the output. It runs with an empty home, and no network.
pub(super) fn cpu_of(program: &Path, arguments: &str, folder: &Path) -> anyhow::Result<(f64, Value)> {
    let spent = || {
        getrusage(UsageWho::RUSAGE_CHILDREN).map(|usage| (usage.user_time() + usage.system_time()).num_microseconds())
    };
    let mut command = Command::new("unshare");
    command.arg("-rn").arg(program).args(arguments.split(' ')).current_dir(folder);
    command.env_clear().env("HOME", folder).env("PATH", "/usr/bin:/bin").env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
    let before = spent()?;
    let output = command.output().context("unshare is needed")?;
    let milliseconds = (spent()? - before) as f64 / 1000.0;
    let failed = || format!("{} failed: {}", program.display(), String::from_utf8_lossy(&output.stderr));
    Ok((milliseconds, serde_json::from_slice(&output.stdout).with_context(failed)?))
}
