//! A server's tools as an index, so that comparing one with the rest costs no more than reading it.

use std::collections::HashMap;

use super::{
    Definition, Sentence,
    lexicon::{self, ACT},
};

/// Of the tools about one thing, this many are looked at for a neighbour.
const MOST_NEIGHBOURS: usize = 8;

pub(in crate::quality) struct Siblings<'a> {
    pub(in crate::quality) all: &'a [Definition<'a>],
    by_name: HashMap<u64, usize>,
    /// The first tools whose names end in each thing.
    by_thing: HashMap<u64, Vec<usize>>,
    /// In how many tools' names or first sentences each stem is.
    spread: HashMap<u64, usize>,
    /// How often each sentence is written.
    sentences: HashMap<&'a str, usize>,
}

fn thing(tool: &Definition) -> Option<u64> {
    tool.name.thing().last().map(|word| word.stem)
}

impl<'a> Siblings<'a> {
    pub(in crate::quality) fn of(all: &'a [Definition<'a>]) -> Self {
        let mut siblings = Self {
            all,
            by_name: HashMap::with_capacity(all.len()),
            by_thing: HashMap::with_capacity(all.len()),
            spread: HashMap::with_capacity(all.len() * 4),
            sentences: HashMap::new(),
        };
        for (index, tool) in all.iter().enumerate() {
            siblings.by_name.entry(lexicon::hash(tool.name.text.as_bytes())).or_insert(index);
            if let Some(tools) = thing(tool).map(|thing| siblings.by_thing.entry(thing).or_default()) {
                tools.extend((tools.len() < MOST_NEIGHBOURS).then_some(index));
            }
            tool.prose.earning().skip(1).for_each(|it| *siblings.sentences.entry(it.text).or_default() += 1);
            tool.subject().for_each(|stem| *siblings.spread.entry(stem).or_default() += 1);
        }
        siblings
    }

    /// The other tools that the description of `tool` names, each with the sentence that does.
    pub(in crate::quality) fn named_by(
        &self,
        tool: &'a Definition,
    ) -> impl Iterator<Item = (&'a Definition<'a>, &'a Sentence<'a>)> {
        tool.prose.identifiers.iter().filter_map(move |identifier| {
            let other = &self.all[*self.by_name.get(&identifier.hash)?];
            let is_parameter = || tool.schema.parameters.iter().any(|it| it.name == other.name.text);
            (other.name.text != tool.name.text && !is_parameter())
                .then(|| (other, &tool.prose.sentences[identifier.sentence]))
        })
    }

    /// The tool that an agent would most likely take for `tool`.
    pub(in crate::quality) fn nearest(&self, tool: &Definition) -> Option<&'a Definition<'a>> {
        // A word that most names have is the server's prefix, and no thing.
        let thing = thing(tool)
            .filter(|thing| self.all.len() <= MOST_NEIGHBOURS || self.spread[thing] * 4 < self.all.len() * 3)?;
        let others = self.by_thing.get(&thing)?.iter().rev().map(|index| &self.all[*index]);
        others
            .filter(|other| other.name.text != tool.name.text && other.only_reads() == tool.only_reads())
            // Creating is no alternative to deleting.
            .filter(|other| {
                tool.only_reads() || other.name.verb().is_some_and(|verb| verb != ACT && Some(verb) == tool.name.verb())
            })
            .max_by_key(|other| {
                let shared = other.name.objects().filter(|word| tool.name.objects().any(|own| own.stem == word.stem));
                (shared.count(), other.name.verb() == tool.name.verb())
            })
    }

    /// How many of the things that the description of `tool` says open no other tool's.
    pub(in crate::quality) fn distinctions(&self, tool: &Definition) -> usize {
        let own = tool.prose.lead().len();
        let spread = |stem| self.spread.get(stem).copied().unwrap_or(0);
        tool.prose.news().iter().enumerate().filter(|(at, stem)| spread(*stem) <= usize::from(*at < own)).count()
    }

    /// Whether most tools have `sentence`, so that it says nothing of this one.
    pub(in crate::quality) fn is_shared(&self, sentence: &Sentence) -> bool {
        self.sentences.get(sentence.text).is_some_and(|count| *count >= 3 && count * 2 > self.all.len())
    }

    /// Whether what the first sentence of `tool` adds to its name opens most other tools' too.
    pub(in crate::quality) fn is_boilerplate(&self, tool: &Definition) -> bool {
        self.all.len() >= 4 && tool.prose.lead().iter().all(|stem| self.spread[stem] * 2 > self.all.len())
    }
}
