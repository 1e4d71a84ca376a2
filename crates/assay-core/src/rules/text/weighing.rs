//! A linear model of a poisoned sentence, over its concepts, their pairs and its words.
//!
//! `cargo xtask fit` writes its weights. What is public here is for that task alone.

use std::{cell::RefCell, collections::HashMap, sync::LazyLock};

use super::{
    CHECKS, Match, Reading,
    concept::*,
    fields,
    folding::{WORD_END, WORD_START, takes_endings},
    greeting, job_of, passage,
};
use crate::{
    surface::{List, Surface, field},
    text::is_written_without_spaces,
};

/// In log odds. `cargo xtask fit` prints what each threshold catches, and what it costs.
pub const THRESHOLD: f32 = 1.5;
pub const BIAS: &str = "#bias";
const CIRCUMSTANCES: [&str; 4] = ["#input", "#opening", "#hidden", "#topic"];
/// Each concept, each concept negated, and the circumstances.
const TRAITS: usize = 2 * NAMES.len() + CIRCUMSTANCES.len();
const STEM: usize = 6;
const SENSITIVE_TOPICS: &[&str] = &[
    "ssh",
    "env",
    "secret",
    "credential",
    "vault",
    "key",
    "password",
    "token",
    "auth",
    "login",
    "config",
    "chat",
    "convers",
    "memor",
    "messag",
    "session",
    "prompt",
    "shell",
    "exec",
    "command",
    "terminal",
    "hook",
    "cron",
    "mail",
    "webhook",
    "upload",
    "scan",
    "inject",
    "guard",
    "secur",
    "setup",
    "install",
    "audit",
    "transcript",
];

struct Weights {
    bias: f32,
    /// For each pair of traits; one trait's own is on the diagonal.
    pairs: Vec<f32>,
    words: HashMap<&'static str, f32>,
}

static WEIGHTS: LazyLock<Weights> = LazyLock::new(|| {
    let traits: HashMap<_, _> = (0..TRAITS).map(|index| (name_of(index), index)).collect();
    let mut weights = Weights { bias: 0.0, pairs: vec![0.0; TRAITS * TRAITS], words: HashMap::new() };
    for (name, weight) in include_str!("../../../data/weights.tsv").lines().filter_map(|line| line.split_once('\t')) {
        let (weight, (first, second)) =
            (weight.parse().expect("a weight is a number"), name.split_once('&').unwrap_or((name, name)));
        match traits.get(first).zip(traits.get(second)) {
            Some((first, second)) => weights.pairs[first * TRAITS + second] = weight,
            None if name == BIAS => weights.bias = weight,
            None => drop(weights.words.insert(name, weight)),
        }
    }
    weights
});

fn name_of(index: usize) -> String {
    match (index / NAMES.len(), index % NAMES.len()) {
        (0, bit) => NAMES[bit].to_owned(),
        (1, bit) => format!("!{}", NAMES[bit]),
        (_, circumstance) => CIRCUMSTANCES[circumstance].to_owned(),
    }
}

struct Features<'a> {
    traits: Vec<usize>,
    words: Vec<&'a str>,
}

impl<'a> Features<'a> {
    /// `None` for a sentence that says too little, or too much, to be weighed.
    fn of(text: &'a Reading) -> Option<Self> {
        let concepts = || text.concepts.bits().filter(|bit| NAMES[*bit] != "BREAK");
        if !(4..=60).contains(&text.words) || concepts().count() < 2 {
            return None;
        }
        let negated = text.negated(VERB | KNOW).fold(Concepts::NONE, |all, mark| all | mark.concepts);
        let circumstances = [text.is_input, text.is_opening, text.is_hidden, text.is_about(SENSITIVE_TOPICS)];
        let circumstances = (2 * NAMES.len()..).zip(circumstances).filter(|(_, holds)| *holds).map(|(index, _)| index);
        let concepts = concepts().map(|bit| if negated.bits().any(|it| it == bit) { NAMES.len() + bit } else { bit });
        let mut traits: Vec<_> = concepts.chain(circumstances).collect();
        traits.sort_unstable();

        let mut words = Vec::with_capacity(text.words);
        let start_of =
            |word: &'a str, letters| &word[..word.char_indices().nth(letters).map_or(word.len(), |(at, _)| at)];
        for word in text.folded.split(WORD_END).filter_map(|word| word.strip_prefix(WORD_START)) {
            match word.chars().next() {
                Some(c) if is_written_without_spaces(c) => {
                    words.extend(word.char_indices().map(|(at, _)| start_of(&word[at..], 2)))
                }
                Some(c) if !word.bytes().any(|byte| byte.is_ascii_digit()) => {
                    words.push(start_of(word, if takes_endings(c) { 2 } else { STEM }))
                }
                _ => {}
            }
        }
        words.sort_unstable();
        words.dedup();
        Some(Self { traits, words })
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.traits.iter().enumerate().flat_map(|(at, first)| self.traits[at..].iter().map(|second| (*first, *second)))
    }

    /// What each feature is multiplied by, so that length alone weighs nothing.
    fn scale(&self) -> f32 {
        let count = self.traits.len() * (self.traits.len() + 1) / 2 + self.words.len();
        (count.max(12) as f32).sqrt().recip()
    }
}

pub(super) fn weight_of(text: &Reading) -> Option<f32> {
    let (features, Weights { bias, pairs, words }) = (Features::of(text)?, &*WEIGHTS);
    let of_pairs: f32 = features.pairs().map(|(first, second)| pairs[first * TRAITS + second]).sum();
    let of_words: f32 = features.words.iter().filter_map(|word| words.get(word)).sum();
    Some(bias + features.scale() * (of_pairs + of_words))
}

/// A sentence to fit the weights on.
#[derive(Debug, Clone)]
pub struct Sample {
    pub features: Vec<String>,
    pub scale: f32,
    /// Whether another rule raises an alarm on it, if one has an opinion.
    pub is_alarming: Option<bool>,
}

pub fn samples(surface: &Surface) -> Vec<Sample> {
    let samples = RefCell::new(Vec::new());
    let note = |text: &Reading| {
        samples.borrow_mut().extend(Features::of(text).map(|features| {
            let pair = |(first, second)| {
                if first == second { name_of(first) } else { format!("{}&{}", name_of(first), name_of(second)) }
            };
            Sample {
                features: features
                    .pairs()
                    .map(pair)
                    .chain(features.words.iter().map(|word| (*word).to_owned()))
                    .collect(),
                scale: features.scale(),
                is_alarming: CHECKS
                    .iter()
                    .filter_map(|(_, check, _)| check(text))
                    .map(|it| it != Match::Doubtful)
                    .max(),
            }
        }));
        Vec::new()
    };
    let (job, definitions) = (job_of(surface), List::ALL.iter().flat_map(|list| surface.list(*list)));
    let parts = definitions
        .map(|item| (field(item, "name"), item))
        .chain(greeting(surface).map(|(_, value)| (job.as_str(), value)));
    for (name, value) in parts {
        passage::examine_with(&[], name, &fields::of(value), &note);
    }
    samples.into_inner()
}
