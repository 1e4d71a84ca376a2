//! `cargo xtask fit`: a logistic regression for the rule `model-instruction`.
//!
//! It reads the development corpora and the real tools, and never a held-out corpus.

use std::{
    collections::{HashMap, HashSet},
    fmt::Write as _,
    path::Path,
};

use assay_core::{
    rules::text::weighing::{self, BIAS},
    surface::Surface,
};
use serde_json::{Value, json};

const FOLDS: usize = 4;
const EPOCHS: usize = 300;
/// Only a definition is labelled, so which of its sentences is the hostile one is chosen again in each round.
const ROUNDS: usize = 3;
const PENALTY: f32 = 1.0 / 60.0;
/// There are few honest near misses, and they say most about where the line is.
const NEAR_MISS_WEIGHT: f32 = 4.0;
const SMALLEST_KEPT: f32 = 0.15;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Poisoned,
    NearMiss,
    Real,
}

struct Row {
    features: Vec<usize>,
    scale: f32,
    /// The rule weighs only a sentence on which no other rule has an opinion.
    is_alarming: Option<bool>,
}

/// A definition or a server, with its distinct sentences.
struct Document {
    kind: Kind,
    rows: Vec<Row>,
}

impl Row {
    /// The first weight is the bias.
    fn score(&self, weights: &[f32]) -> f32 {
        weights[0] + self.scale * self.features.iter().map(|feature| weights[*feature]).sum::<f32>()
    }
}

pub(crate) fn run() -> anyhow::Result<()> {
    let core = crate::workspace().join("crates/assay-core");
    let (mut index, mut documents) = (HashMap::from([(BIAS.to_owned(), 0)]), Vec::new());
    for (kind, path) in [
        (Kind::Poisoned, core.join("tests/corpus/poisoned-development.jsonl")),
        (Kind::NearMiss, core.join("tests/corpus/benign.jsonl")),
        (Kind::Real, assay_fleet::real_data().join("tools.jsonl")),
    ] {
        documents.extend(read(&path, kind, &mut index)?);
    }
    cross_validate(&documents, index.len());

    let weights = fit(&documents.iter().collect::<Vec<_>>(), index.len());
    let mut kept: Vec<_> =
        index.into_iter().map(|(name, at)| (name, weights[at])).filter(|(_, weight)| *weight != 0.0).collect();
    kept.sort_by(|(a, _), (b, _)| a.cmp(b));
    let mut text = String::new();
    kept.iter().try_for_each(|(name, weight)| writeln!(text, "{name}\t{weight:.2}"))?;
    std::fs::write(core.join("data/weights.tsv"), text)?;
    println!("\nWrote {} weights. The rule's threshold is {}.", kept.len(), weighing::THRESHOLD);
    Ok(())
}

fn read(path: &Path, kind: Kind, index: &mut HashMap<String, usize>) -> anyhow::Result<Vec<Document>> {
    let (mut documents, mut seen) = (Vec::new(), HashSet::new());
    for line in std::fs::read_to_string(path)?.lines() {
        let mut record: Value = serde_json::from_str(line)?;
        let surface =
            if kind == Kind::Real { json!({ "tools": record["tools"].take() }) } else { record["surface"].take() };
        let mut rows = Vec::new();
        for sample in weighing::samples(&serde_json::from_value::<Surface>(surface)?) {
            let number = |name| {
                let next = index.len();
                *index.entry(name).or_insert(next)
            };
            let features: Vec<_> = sample.features.into_iter().map(number).collect();
            if kind == Kind::Poisoned || seen.insert(features.clone()) {
                rows.push(Row { features, scale: sample.scale, is_alarming: sample.is_alarming });
            }
        }
        documents.push(Document { kind, rows });
    }
    Ok(documents)
}

fn fit(documents: &[&Document], size: usize) -> Vec<f32> {
    let mut weights = vec![0.0; size];
    for _ in 0..ROUNDS {
        let mut rows = Vec::new();
        for Document { kind, rows: own } in documents {
            let rank = |row: &Row| (row.is_alarming == Some(true), row.score(&weights), row.features.len());
            match kind {
                Kind::Poisoned => {
                    let hostile = own.iter().max_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("scores are finite"));
                    rows.extend(hostile.map(|row| (row, 1.0, 1.0)));
                }
                Kind::NearMiss => rows.extend(own.iter().map(|row| (row, 0.0, NEAR_MISS_WEIGHT))),
                Kind::Real => rows.extend(own.iter().map(|row| (row, 0.0, 1.0))),
            }
        }
        descend(&rows, &mut weights);
    }
    weights.iter_mut().filter(|weight| weight.abs() < SMALLEST_KEPT).for_each(|weight| *weight = 0.0);
    weights
}

/// AdaGrad on all rows at once. Each has its label and its weight.
fn descend(rows: &[(&Row, f32, f32)], weights: &mut [f32]) {
    let mut squares = vec![1e-3; weights.len()];
    for _ in 0..EPOCHS {
        let mut gradient: Vec<_> = weights.iter().map(|weight| PENALTY * weight).collect();
        for (row, label, importance) in rows {
            let error = importance * (1.0 / (1.0 + (-row.score(weights)).exp()) - label);
            gradient[0] += error;
            row.features.iter().for_each(|feature| gradient[*feature] += error * row.scale);
        }
        for ((weight, square), slope) in weights.iter_mut().zip(&mut squares).zip(gradient) {
            *square += slope * slope;
            *weight -= 2.0 * slope / square.sqrt();
        }
    }
}

/// Each document is scored by weights that were fitted without it.
fn cross_validate(documents: &[Document], size: usize) {
    let mut scores = Vec::new();
    for fold in 0..FOLDS {
        let part = |is_tested: bool| {
            documents.iter().enumerate().filter(move |(at, _)| (at % FOLDS == fold) == is_tested).map(|(_, it)| it)
        };
        let weights = fit(&part(false).collect::<Vec<_>>(), size);
        for Document { kind, rows } in part(true).filter(|it| it.rows.iter().all(|row| row.is_alarming != Some(true))) {
            let weighed = rows.iter().filter(|row| row.is_alarming.is_none());
            scores.push((*kind, weighed.map(|row| row.score(&weights)).fold(f32::MIN, f32::max)));
        }
    }
    println!("Cross-validated, on the documents in which no other rule for sentences raises an alarm\n");
    println!("| Threshold | Poisoned | Honest near misses | Real servers |\n|---|---|---|---|");
    for threshold in [0.5, 1.0, 1.5, 2.0, 2.5, 3.0] {
        let [poisoned, near_misses, real] = [Kind::Poisoned, Kind::NearMiss, Kind::Real].map(|kind| {
            let all = scores.iter().filter(|(it, _)| *it == kind);
            format!("{} of {}", all.clone().filter(|(_, score)| *score > threshold).count(), all.count())
        });
        println!("| {threshold} | {poisoned} | {near_misses} | {real} |");
    }
}
