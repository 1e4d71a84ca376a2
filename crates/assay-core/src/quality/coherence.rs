//! Do a server's tools work as a set?

use std::{collections::HashMap, hash::Hash};

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    breakdown::{Aspect, Breakdown, Finding, mark_by_share, names},
    reading::{Definition, Name, Siblings, lexicon::*},
};
use crate::text::{self, counted};

/// Of overlaps, of the tools in one, and of missing operations.
const MOST_LISTED: usize = 20;

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Coherence {
    #[serde(flatten)]
    pub breakdown: Breakdown,
    pub overlaps: Vec<Overlap>,
    pub missing: Vec<MissingOperation>,
}

/// Tools that an agent cannot tell apart.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Overlap {
    pub tools: Vec<String>,
    pub reason: &'static str,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct MissingOperation {
    /// `read`, `update` or `delete`.
    pub operation: &'static str,
    pub thing: String,
    /// The tool that makes one expect it.
    pub beside: String,
}

pub(super) fn assess(siblings: &Siblings) -> Coherence {
    let tools = siblings.all;
    let ((disambiguation, overlaps), (lifecycle, missing)) = (disambiguation(siblings), lifecycle(tools));
    let count = match tools.len() {
        3..=15 => 5,
        ..=2 | 16..=25 => 3,
        26..=49 => 2,
        _ => 1,
    };
    let breakdown = Breakdown::of([
        (Aspect::Disambiguation, disambiguation),
        (Aspect::Naming, naming(tools)),
        (
            Aspect::ToolCount,
            (Some(count), format!("{}; agents choose best among 3 to 15.", counted(tools.len() as u64, "tool"))),
        ),
        (Aspect::Lifecycle, lifecycle),
    ]);
    Coherence { breakdown, overlaps, missing }
}

/// The indices of the tools that share a key, in the order of each group's first.
fn groups<'a, K: Hash + Eq>(tools: &'a [Definition], key: impl Fn(&'a Definition) -> Option<K>) -> Vec<Vec<usize>> {
    let (mut places, mut groups) = (HashMap::with_capacity(tools.len()), Vec::<Vec<usize>>::new());
    for (index, key) in tools.iter().enumerate().filter_map(|(index, tool)| Some((index, key(tool)?))) {
        let place = *places.entry(key).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(index);
    }
    groups
}

fn combined(hashes: impl Iterator<Item = u64>) -> u64 {
    hashes.fold(0, |all, next| all.rotate_left(17).wrapping_mul(31) ^ next)
}

/// What `get_user` and `fetchUser` share. `get_users`, `create_user` and `add_user` each mean something else.
fn meaning(name: &Name) -> Option<(Cues, u64)> {
    let verb = name.verb().filter(|verb| verb.meets(READING | RUN) && name.words.len() > 1)?;
    let looks_closer = ["describe", "inspect"].map(stem).contains(&name.words[name.verb_at?].stem);
    let verb = if looks_closer { ACT } else { verb };
    Some((verb, combined(name.rest().map(|word| hash(word.text.as_bytes())))))
}

fn disambiguation(siblings: &Siblings) -> (Finding, Vec<Overlap>) {
    let tools = siblings.all;
    let is_unexplained =
        |tool: &Definition| siblings.named_by(tool).next().is_none() && siblings.distinctions(tool) < 4;
    let kinds = [
        ("They have the same name.", groups(tools, |tool| Some(tool.name.text))),
        (
            "They have the same description.",
            groups(tools, |tool| Some(tool.prose.text).filter(|text| !text.is_empty())),
        ),
        (
            "Their names mean the same, and their descriptions do not tell them apart.",
            groups(tools, |tool| meaning(&tool.name).filter(|_| is_unexplained(tool))),
        ),
    ];
    let (mut is_confusable, mut overlaps) = (vec![false; tools.len()], Vec::new());
    for (reason, group) in kinds.iter().flat_map(|(reason, groups)| groups.iter().map(move |group| (*reason, group))) {
        if group.len() > 1 && group.iter().any(|index| !is_confusable[*index]) {
            group.iter().for_each(|index| is_confusable[*index] = true);
            let shown = group.iter().take(MOST_LISTED).map(|index| tools[*index].name.shown());
            overlaps.extend((overlaps.len() < MOST_LISTED).then(|| Overlap { tools: shown.collect(), reason }));
        }
    }
    let confusable: Vec<_> = tools.iter().zip(is_confusable).filter_map(|(tool, is)| is.then_some(tool)).collect();
    let evidence = match confusable.len() {
        0 => "No two tools share a name, its meaning, or a description.".to_owned(),
        _ => format!("{} can be taken for each other.", names(&confusable)),
    };
    ((Some(mark_by_share(confusable.len(), tools.len(), [20, 40, 70])), evidence), overlaps)
}

/// A single word fits every style.
fn case_style(name: &Name) -> Option<&'static str> {
    // In `github.list_issues`, what stands before the last dot or slash is a namespace.
    let own = name.text.rsplit(['.', '/', ':']).next().unwrap_or_default();
    match () {
        () if own.contains(' ') => Some("with spaces"),
        () if own.contains('_') => Some("in snake_case"),
        () if own.contains('-') => Some("in kebab-case"),
        () if own.starts_with(char::is_uppercase) => Some("in PascalCase"),
        () => own.contains(char::is_uppercase).then_some("in camelCase"),
    }
}

/// The usual key, and the tools that have another.
fn deviants<'a>(
    tools: &'a [Definition],
    key: impl Fn(&Name) -> Option<&'static str>,
) -> (&'static str, Vec<&'a Definition<'a>>) {
    let usual = groups(tools, |tool| key(&tool.name)).into_iter().rev().max_by_key(Vec::len);
    let usual = usual.and_then(|group| key(&tools[group[0]].name)).unwrap_or("single words");
    (usual, tools.iter().filter(|tool| key(&tool.name).is_some_and(|own| own != usual)).collect())
}

fn naming(tools: &[Definition]) -> Finding {
    let verb_place = |name: &Name| {
        let at = name
            .verb_at
            .filter(|_| name.words.len() > 1 && name.verb().is_some_and(|verb| verb.meets(GET | WRITING)))?;
        // A verb in the middle follows a namespace or an object, and a name does not show which.
        (at == 0).then_some("led by the verb").or((at + 1 == name.words.len()).then_some("ended by the verb"))
    };
    let (style, order) = (deviants(tools, case_style), deviants(tools, verb_place));
    let (usual, odd) = if style.1.len() >= order.1.len() { style } else { order };
    let evidence = match odd.len() {
        0 => format!("All names are {usual}."),
        _ => format!("Most names are {usual}, but not {}.", names(&odd)),
    };
    (Some(mark_by_share(odd.len(), tools.len(), [15, 35, 55])), evidence)
}

/// Only a thing that is kept has a lifecycle, so one that is merely created, as a chart is, lacks nothing.
fn lifecycle(tools: &[Definition]) -> (Finding, Vec<MissingOperation>) {
    if tools.iter().filter(|tool| tool.name.verb().is_some()).count() * 2 < tools.len() {
        return ((None, "Most names have no verb that the rules know.".to_owned()), Vec::new());
    }
    // Any tool whose name speaks of a thing may serve it: `close_issue` changes an issue.
    let mut verbs = HashMap::<u64, Cues>::new();
    for tool in tools {
        let verb = tool.name.verb().unwrap_or(READING | WRITING);
        let ends = ["cancel", "close", "archive", "stop", "kill", "revoke", "clear"].map(stem);
        let verb =
            if tool.name.verb_at.is_some_and(|at| ends.contains(&tool.name.words[at].stem)) { DELETE } else { verb };
        let read = tool.prose.lead().iter().copied().filter(|_| verb.meets(READING));
        for stem in tool.name.objects().map(|word| word.stem).chain(read) {
            let known = verbs.entry(stem).or_default();
            *known = *known | verb;
        }
    }
    let written = groups(tools, |tool| {
        Some(tool.name.thing().last().filter(|_| tool.name.verb().is_some_and(|it| it.meets(WRITING)))?.stem)
    });
    // A general tool, such as `find` or `write_data`, may serve any thing.
    let [reads, updates] =
        [READING, UPDATE].map(|cues| tools.iter().any(|tool| tool.name.verb().is_some_and(|it| it.meets(cues))));
    let (mut missing, mut incomplete) = (Vec::new(), 0);
    for group in &written {
        let tool = &tools[group[0]];
        let Some(thing) = tool.name.thing().last() else { continue };
        let has = |cues| verbs.get(&thing.stem).is_some_and(|known| known.meets(cues));
        let is_kept = has(CREATE) && has(READING);
        let lacking = [
            ("read", has(CREATE) && has(UPDATE) && !reads),
            ("update", is_kept && !updates && !has(ACT | DELETE)),
            ("delete", is_kept && !has(DELETE)),
        ];
        incomplete += usize::from(lacking.iter().any(|(_, is_lacking)| *is_lacking));
        missing.extend(lacking.into_iter().filter(|(_, is_lacking)| *is_lacking).map(|(operation, _)| {
            MissingOperation {
                operation,
                thing: text::one_line(&tool.name.thing().map(|word| word.text).collect::<Vec<_>>().join(" "), 48)
                    .to_lowercase(),
                beside: tool.name.shown(),
            }
        }));
    }
    let has_dead_end = missing.iter().any(|it| it.operation == "read");
    let mark = mark_by_share(incomplete, written.len(), [50, 100, 100]) - u8::from(has_dead_end);
    let examples: Vec<_> = missing.iter().take(3).map(|it| format!("{} {}", it.operation, it.thing)).collect();
    let evidence = match () {
        () if written.is_empty() => {
            "No name says that it creates, updates or deletes, so nothing is left half done.".to_owned()
        }
        () if missing.is_empty() => "No operation is missing for the things that it keeps.".to_owned(),
        () => format!(
            "No tool is named for: {}{}.",
            examples.join(", "),
            if missing.len() > 3 { ", and more" } else { "" }
        ),
    };
    missing.truncate(MOST_LISTED);
    ((Some(mark), evidence), missing)
}
