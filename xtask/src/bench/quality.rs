//! CPU of the rules judge on a registry's worth of tools, beside `tdqs lint` on a fiftieth of that.

use std::collections::HashSet;

use anyhow::ensure;
use assay_core::{quality, surface::definition_hash};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use serde_json::{Value, json};

use super::{median, scanners};

const ROUNDS: usize = 3;
const TDQS: (&str, &str) = ("tdqs==0.1.0", "tdqs");
const TDQS_RUNS: usize = 10;
/// It refuses more.
const TDQS_TOOLS: usize = 500;

pub(super) fn run(count: usize) -> anyhow::Result<()> {
    if std::env::var_os("TEST_DATA").is_none() {
        println!("\nSet TEST_DATA to measure the quality judge.");
        return Ok(());
    }
    let mut servers = Vec::new();
    for line in std::fs::read_to_string(assay_fleet::real_data().join("tools.jsonl"))?.lines() {
        servers.push(serde_json::from_str::<Value>(line)?["tools"].as_array().cloned().unwrap_or_default());
    }
    let (listings, folder, tdqs) = (listings(&servers, count), tempfile::tempdir()?, scanners::install(TDQS)?);
    let mut names = HashSet::new();
    let valid: Vec<_> = servers
        .iter()
        .flatten()
        .filter(|tool| tool["inputSchema"].is_object() && names.insert(&tool["name"]))
        .collect();
    for (run, tools) in valid.chunks(TDQS_TOOLS).take(TDQS_RUNS).enumerate() {
        std::fs::write(folder.path().join(format!("{run}.json")), json!({ "tools": tools }).to_string())?;
    }
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut milliseconds = 0.0;
        for run in 0..TDQS_RUNS {
            let (spent, report) =
                scanners::cpu_of(&tdqs, &format!("lint --file {run}.json --format json"), folder.path())?;
            ensure!(report["tools"].as_array().map(Vec::len) == Some(TDQS_TOOLS), "tdqs did not read all of its tools");
            milliseconds += spent;
        }
        theirs.push(milliseconds);
        ours.push(cpu_of_judging(&listings, count)?);
    }
    println!(
        "\nCPU to read, score and write as JSON; median of {ROUNDS} rounds\n\n| Judge | Tools | CPU ms |\n|---|---|---|"
    );
    println!("| {} lint | {} | {:.0} |", TDQS.0, TDQS_RUNS * TDQS_TOOLS, median(theirs));
    println!("| Assay's rules | {count} | {:.0} |", median(ours));
    Ok(())
}

/// The real servers over and over, as JSON, with each tool made unlike every other.
fn listings(servers: &[Vec<Value>], count: usize) -> Vec<String> {
    let (mut listings, mut distinct) = (Vec::new(), HashSet::new());
    for tools in servers.iter().cycle() {
        let mut tools = tools[..tools.len().min(count - distinct.len())].to_vec();
        for tool in &mut tools {
            let description = tool["description"].as_str().unwrap_or_default();
            tool["description"] = format!("{description} Variant {}.", distinct.len()).into();
            assert!(distinct.insert(definition_hash(tool)));
        }
        listings.push(Value::from(tools).to_string());
        if distinct.len() == count {
            break;
        }
    }
    listings
}

fn cpu_of_judging(listings: &[String], count: usize) -> anyhow::Result<f64> {
    let spent = || getrusage(UsageWho::RUSAGE_SELF).map(|it| (it.user_time() + it.system_time()).num_microseconds());
    let (before, mut scored) = (spent()?, 0);
    for listing in listings {
        let tools: Vec<Value> = serde_json::from_str(listing)?;
        let quality = quality::assess(&tools, "Search and manage the files, issues and records of a project.");
        std::hint::black_box(serde_json::to_vec(&quality)?);
        scored += quality.map_or(0, |quality| quality.tools.len());
    }
    ensure!(scored == count, "{scored} of {count} tools were scored");
    Ok((spent()? - before) as f64 / 1000.0)
}
