//! Sealing and verifying a registry of full size, beside parsing the same file.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use assay_fleet::{
    Fleet, Options,
    population::{Population, Shape},
};
use serde_json::Value;

use super::{median, process::Instance};

const ROUNDS: usize = 5;

pub(super) async fn run(assay: &Path, servers: usize, endpoints: usize) -> anyhow::Result<()> {
    let options = Options { latency: Duration::ZERO, ..Options::default() };
    let fleet = Fleet::start(Population::synthetic(Shape::new(servers, endpoints)), options).await?;
    let instance = Instance::new(assay, &fleet)?;
    instance.measure("sync").await?;
    instance.sweep(&fleet).await?;
    instance.measure("enrich").await?;
    println!("\n{servers} servers, {endpoints} endpoints; seconds, median of {ROUNDS} rounds\n");
    println!("| Snapshot | Rows | MB | Parse | Seal | Times parsing | Verify | Times parsing | Peak MiB, sealing |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for kind in ["trust", "adoption", "operators"] {
        let (mut rounds, mut last) = (Vec::new(), String::new());
        for _ in 0..ROUNDS {
            let seal = instance.measure(&format!("seal {kind} --out sealed.json")).await?;
            let (verify, text) = (instance.measure("verify sealed.json").await?, instance.read("sealed.json")?);
            let began = Instant::now();
            let parsed: Value = serde_json::from_str(&text)?;
            rounds.push([began.elapsed().as_secs_f64(), seal.wall, verify.wall, seal.peak_mib]);
            drop(parsed);
            last = format!("{} | {:.1}", seal.output["rows"], text.len() as f64 / 1e6);
        }
        let [parse, seal, verify, peak] =
            [0, 1, 2, 3].map(|column| median(rounds.iter().map(|round| round[column]).collect()));
        println!(
            "| `{kind}` | {last} | {parse:.2} | {seal:.2} | {:.1} | {verify:.2} | {:.1} | {peak:.0} |",
            seal / parse,
            verify / parse
        );
    }
    Ok(())
}
