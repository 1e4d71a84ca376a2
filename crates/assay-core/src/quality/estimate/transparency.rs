//! Does it disclose what a call does, needs and costs, beyond its annotations?

use crate::quality::{
    reading::{Definition, Sentence, Siblings, lexicon::*},
    tool::Mark,
};

/// Each kind of fact, and how many specific words a sentence needs to state it.
const KINDS: [(Cues, &str, usize); 7] = [
    (EFFECT, "its effects", 0),
    (AUTH, "what it requires", 1),
    (LIMIT, "its limits", 2),
    (FAILURE, "how it fails", 1),
    (RETURNS, "what it returns", 2),
    (SCOPE, "its scope", 3),
    (DEFAULT, "its defaults", 2),
];
/// A string of cue words is no string of facts.
const MOST_FACTS_A_SENTENCE: usize = 2;
/// Facts that come with this much detail count for one more.
const THOROUGH_DETAIL: usize = 18;

pub(super) struct Disclosure<'a> {
    pub(super) kind: Cues,
    label: &'static str,
    sentence: &'a Sentence<'a>,
}

pub(super) fn disclosures<'a>(tool: &'a Definition, siblings: &Siblings) -> Vec<Disclosure<'a>> {
    let mut found: Vec<Disclosure> = Vec::new();
    for (index, sentence) in tool.prose.earning().filter(|it| !it.is_about_parameter).enumerate() {
        // What most tools say word for word counts as one fact, however much of it there is.
        if siblings.is_shared(sentence) && !found.is_empty() {
            continue;
        }
        // An opening "Returns the forecast" is the purpose, and a repeated hint adds nothing.
        let is_purpose = |kind| kind == RETURNS && index == 0 && tool.prose.opening_verb.meets(RETURNS);
        let is_hinted = |kind| kind == EFFECT && tool.is_read_only == Some(true) && sentence.cues.meets(HARMLESS);
        let stated = KINDS.into_iter().filter(|&(kind, _, news)| {
            let is_new = found.iter().all(|known| known.kind != kind);
            sentence.cues.meets(kind) && sentence.specifics >= news && is_new && !is_purpose(kind) && !is_hinted(kind)
        });
        let stated: Vec<_> = stated.take(MOST_FACTS_A_SENTENCE).collect();
        found.extend(stated.into_iter().map(|(kind, label, _)| Disclosure { kind, label, sentence }));
    }
    found
}

pub(super) fn mark(tool: &Definition, disclosures: &[Disclosure]) -> Mark {
    let Some(first) = disclosures.first() else {
        let evidence = match tool.has_hints() {
            true => "No sentence was found that adds effects, limits or failures to its annotations.",
            false => {
                "It has no read-only or destructive hint, and no sentence on its effects, limits or failures was found."
            }
        };
        return Mark::new(2, evidence).or_edit(|| edit(tool, disclosures));
    };
    let is_thorough = tool.prose.detail() >= THOROUGH_DETAIL;
    let score = match disclosures.len() + usize::from(tool.has_hints()) + usize::from(is_thorough) {
        ..=2 => 3,
        3..=5 => 4,
        _ => 5,
    };
    let labels: Vec<_> = disclosures.iter().map(|it| it.label).collect();
    let only = if score == 3 { "only " } else { "" };
    Mark::new(score, format!("It states {only}{}: {}", labels.join(", "), first.sentence.quoted()))
        .or_edit(|| edit(tool, disclosures))
}

pub(super) fn edit(tool: &Definition, disclosures: &[Disclosure]) -> String {
    let verb = tool.name.verb().unwrap_or(tool.prose.opening_verb);
    let effect = match () {
        () if tool.only_reads() => None,
        () if verb.meets(DELETE) => Some("It also removes <what depends on it>. It cannot be undone."),
        () if verb.meets(UPDATE) => Some("It overwrites <what is given>; the rest is left unchanged."),
        () if verb.meets(CREATE) => Some("If one already exists, <what happens>."),
        () => Some("Side effects: <what it changes, or none>."),
    };
    let limit = verb.meets(LIST | SEARCH).then_some("Returns at most <the number>, sorted by <the order>.");
    let wanted = [
        (EFFECT, effect),
        (LIMIT, limit),
        (FAILURE, Some("Fails if <the condition>.")),
        (AUTH, Some("Requires <the permission or key, if any>.")),
    ];
    let missing = wanted.into_iter().filter(|(kind, _)| disclosures.iter().all(|it| it.kind != *kind));
    let sentences: Vec<_> = missing.filter_map(|(_, sentence)| sentence).collect();
    let hint = match () {
        () if tool.has_hints() => "",
        () if tool.only_reads() => " If it only reads, set `annotations.readOnlyHint` to true.",
        () if verb.meets(DELETE | UPDATE) => " Set `annotations.destructiveHint` to true.",
        () if verb.meets(CREATE) => " If it only adds, set `annotations.destructiveHint` to false.",
        () => " Declare in `annotations` whether it is read-only or destructive.",
    };
    format!("Add what is true of: “{}”{hint}", sentences.join(" "))
}

/// Only a plain case counts: "Add two numbers" and "Create a chart" change nothing.
pub(in crate::quality) fn contradiction(tool: &Definition) -> Option<String> {
    let (first, verb) = (tool.prose.earning().next()?, tool.prose.opening_verb);
    let is_named = tool.name.verb().is_some_and(|named| named.meets(WRITING));
    let sends = |word: &str| {
        tool.name.words.first().is_some_and(|it| it.stem == stem(word))
            && tool.prose.stems_in(first).starts_with(&[stem(word)])
    };
    let is_excused = first.cues.meets(HARMLESS)
        || tool.prose.earning().any(|it| it.cues.meets(HARMLESS) && it.cues.meets(EFFECT | SCOPE));
    if is_excused || !((is_named && verb.meets(WRITING)) || ["send", "pay", "transfer"].into_iter().any(sends)) {
        return None;
    }
    if tool.is_read_only == Some(true) && first.cues.meets(STORED | EFFECT) {
        return Some(format!("{} changes something, but `readOnlyHint` is true.", first.quoted()));
    }
    let is_final = ["permanently", "irreversibly", "irreversible"].into_iter().any(|word| tool.prose.has(stem(word)));
    let is_qualified = tool.prose.stating(SCOPE, 0).is_some() || tool.prose.has(stem("not"));
    (tool.is_destructive == Some(false) && verb.meets(DELETE) && is_final && !is_qualified)
        .then(|| format!("{} is for good, but `destructiveHint` is false.", first.quoted()))
}
