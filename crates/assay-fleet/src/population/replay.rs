//! Real records and real tool lists, moved onto loopback.
//!
//! Which endpoint gets which tool list and which behaviour is drawn by seed: the data does not say.

use std::{collections::HashMap, path::Path};

use anyhow::Context;
use serde_json::Value;

use super::{Behaviour, Population, draw_style};
use crate::{
    github::Repository,
    mcp::{Mcp, Style},
    packages::Package,
};

fn lines(folder: &Path, file: &str) -> anyhow::Result<Vec<Value>> {
    let path = folder.join(file);
    let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
    text.lines()
        .map(|line| serde_json::from_str(line).with_context(|| format!("{file} has a line that is not JSON")))
        .collect()
}

impl Population {
    /// Reads `registry.jsonl`, `tools.jsonl`, `github-repos.jsonl` and `repo-signals.jsonl` from `folder`.
    pub fn replay(folder: &Path, seed: u64) -> anyhow::Result<Self> {
        let (mut population, mut random) = (Self::default(), fastrand::Rng::with_seed(seed));
        let tool_lists = lines(folder, "tools.jsonl")?;
        let signals = lines(folder, "repo-signals.jsonl")?;
        let signals: HashMap<_, _> = signals.iter().map(|row| (row["name"].as_str(), &row["signals"])).collect();
        for row in lines(folder, "github-repos.jsonl")? {
            if let (Some(key), Some(repository)) = (row["key"].as_str(), known_repository(&row)) {
                population.github.add(key, repository);
            }
        }

        let (mut hosts, mut moved, mut counts) = (HashMap::new(), HashMap::new(), fastrand::Rng::with_seed(seed));
        for mut record in lines(folder, "registry.jsonl")? {
            let server = &mut record["server"];
            if let Some(path) =
                server["repository"]["url"].as_str().and_then(|url| url.strip_prefix("https://github.com/"))
                && let Some(signals) = signals.get(&server["name"].as_str())
                // The data does not tell an archived repository from one that could not be fetched.
                && signals["repo_not_archived"] == true
                && !population.github.state().ids.contains_key(&path.to_lowercase())
            {
                population.github.add(path, signalled_repository(path, signals));
            }
            for package in server["packages"].as_array().into_iter().flatten() {
                // The data has no download counts, so they are made up, with the long tail of real ones.
                let key = format!(
                    "{}:{}",
                    package["registryType"].as_str().unwrap_or_default(),
                    package["identifier"].as_str().unwrap_or_default()
                );
                let weekly_downloads = 10_f64.powf(1.0 + 5.0 * counts.f64().powi(4)) as u64;
                let version = package["version"].as_str().unwrap_or("1.0.0").to_owned();
                population
                    .packages
                    .add(&key.to_lowercase(), Package { version, weekly_downloads, ..Package::default() });
            }
            for remote in server.get_mut("remotes").and_then(Value::as_array_mut).into_iter().flatten() {
                let (real, is_sse) = (remote["url"].to_string(), remote["type"] == "sse");
                let next_host = hosts.len();
                let host = *hosts.entry(real.split('/').nth(2).unwrap_or_default().to_owned()).or_insert(next_host);
                let stand_in = moved.entry(real).or_insert_with(|| {
                    let behaviour = Behaviour::draw(&mut random, |random| {
                        let style = if is_sse { Style::Sse } else { draw_style(random) };
                        Mcp::new(style, &tool_lists[random.usize(..tool_lists.len())]["tools"])
                    });
                    population.add_endpoint(host, format!("/{}/mcp", population.endpoints.len()), behaviour)
                });
                remote["url"] = stand_in.clone();
            }
            population.records.push(record.to_string());
        }
        Ok(population)
    }
}

fn known_repository(row: &Value) -> Option<Repository> {
    let time = |key: &str| row[key].as_str()?.parse().ok();
    Some(Repository {
        full_name: row["fullName"].as_str()?.to_owned(),
        forks: row["forks"].as_u64().unwrap_or(0),
        stars: row["stars"].as_u64()?,
        license: row["license"].as_str().map(str::to_owned),
        archived: row["archived"] == true,
        created_at: time("createdAt"),
        pushed_at: time("pushedAt"),
        ..Repository::default()
    })
}

/// These rows have no dates, and do not say which licence.
fn signalled_repository(path: &str, signals: &Value) -> Repository {
    Repository {
        full_name: path.to_owned(),
        forks: signals["github_forks"].as_u64().unwrap_or(0),
        stars: signals["github_stars"].as_u64().unwrap_or(0),
        license: (signals["has_license"] == true).then(|| "NOASSERTION".to_owned()),
        ..Repository::default()
    }
}
