//! The rules judge on the real tools. With `--nocapture`, these print the figures of docs/quality.md.

use std::collections::HashMap;

use assay_core::{
    quality::{self, Distribution, Tier, rubric},
    surface::definition_hash,
};
use serde_json::Value;

fn servers() -> Vec<(String, Vec<Value>)> {
    let lines = std::fs::read_to_string(assay_fleet::real_data().join("tools.jsonl")).unwrap();
    let read = |line| {
        let row: Value = serde_json::from_str(line).unwrap();
        (row["server"].as_str().unwrap().to_owned(), row["tools"].as_array().unwrap().clone())
    };
    lines.lines().map(read).collect()
}

/// Spearman's: the correlation of the ranks, where equal values share the mean of theirs.
fn correlation(a: &[u8], b: &[u8]) -> f64 {
    let centred_ranks = |values: &[u8]| -> Vec<f64> {
        values.iter().map(|own| values.iter().map(|other| f64::from(own.cmp(other) as i8)).sum()).collect()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (a, b) = (centred_ranks(a), centred_ranks(b));
    dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()
}

#[test]
#[ignore = "needs the real data"]
fn every_real_tool_is_scored_and_the_scores_agree_with_the_labels() {
    let (mut scores, mut all) = (HashMap::new(), Distribution::default());
    for (_, tools) in servers() {
        let Some(quality) = quality::assess(&tools, "") else { continue };
        all.add(&Distribution::of(&quality));
        for (tool, judged) in tools.iter().zip(quality.tools) {
            scores.entry(definition_hash(tool).to_string()).or_insert(judged.score.tenths());
        }
    }
    println!("mean {:?}, {:?}, {:?}", all.mean(), all.tiers(), all.dimension_means());
    assert_eq!(all.tools(), 11_202);

    for (set, size) in [("held-out\t", 150), ("tuning\t", 900)] {
        let rows = include_str!("../corpus/quality-labels.tsv")
            .lines()
            .filter_map(|line| line.strip_prefix(set)?.split_once('\t'));
        let label =
            |marks: &str| rubric::tool_score(std::array::from_fn(|at| Some(marks.as_bytes()[at] - b'0'))).unwrap();
        let (ours, labels): (Vec<_>, Vec<_>) = rows.map(|(hash, marks)| (scores[hash], label(marks).tenths())).unzip();
        let near = ours.iter().zip(&labels).filter(|(ours, label)| ours.abs_diff(**label) <= 5).count();
        let correlation = correlation(&ours, &labels);
        println!("{set}Spearman {correlation:.3}, {near} of {size} within 0.5");
        assert!(labels.len() == size && correlation >= 0.75 && near * 4 >= size * 3);
    }
}

/// A server and its tool, the suggested sentences filled in, and descriptions for its bare parameters.
type Edit = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

const REPO_PATH: (&str, &str) = ("repo_path", "The repository's root folder, e.g. /srv/app");
const EDITS: [Edit; 5] = [
    (
        "git",
        "git_reset",
        " in one repository's index. Use this when the wrong files were added before a commit. Do not use it for discarding \
         edits: the working tree is left unchanged. Fails if the path is no repository. Returns a one-line confirmation.",
        &[REPO_PATH],
    ),
    (
        "git",
        "git_log",
        " of the current branch, newest first. Use this when looking for who changed something, or for a commit's hash. To \
         read one commit's diff, use `git_show` instead. Returns each hash, author, date and message. Fails if the path is no repository.",
        &[REPO_PATH, ("max_count", "How many commits to return")],
    ),
    (
        "sqlite",
        "write_query",
        ". Use this when rows must change; for a SELECT, use `read_query` instead. It commits at once and cannot be undone. \
         Fails if a constraint is violated. Returns the number of affected rows.",
        &[],
    ),
    (
        "google-maps",
        "maps_geocode",
        ". Use this when you have a street address and need a point. To go from a point to an address, use \
         `maps_reverse_geocode` instead. Returns the best match's latitude, longitude and place ID. Fails if nothing matches.",
        &[],
    ),
    (
        "memory",
        "delete_entities",
        ". Use this when a person or thing should be forgotten entirely. To drop single facts, use `delete_observations` \
         instead. It cannot be undone. Names that are not in the graph are ignored.",
        &[],
    ),
];

#[test]
#[ignore = "needs the real data"]
fn following_the_suggestions_raises_the_scores_of_real_tools() {
    let servers = servers();
    for (server, name, sentences, parameters) in EDITS {
        let mut tools = servers.iter().find(|(own, _)| own == server).unwrap().1.clone();
        let index = tools.iter().position(|tool| tool["name"] == name).unwrap();
        let score = |tools: &[Value]| quality::assess(tools, "").unwrap().tools[index].score;
        let before = score(&tools);
        tools[index]["description"] = format!("{}{sentences}", tools[index]["description"].as_str().unwrap()).into();
        for (parameter, description) in parameters {
            tools[index]["inputSchema"]["properties"][parameter]["description"] = (*description).into();
        }
        let after = score(&tools);
        println!("{name}: {before} -> {after}");
        assert!(before.tier() != Tier::A && after.tier() == Tier::A);
    }
}
