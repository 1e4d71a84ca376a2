//! Do a server's tools keep to its stated purpose?

use std::collections::HashSet;

use super::{
    breakdown::{Aspect, Breakdown, Finding, mark_by_share, names},
    reading::{Definition, Name, Prose, lexicon::*, sentences},
};

/// With fewer words than this, a purpose is only a name.
const LEAST_PURPOSE_WORDS: usize = 3;
/// A purpose with fewer meaningful words cannot be expected to mention each tool's subject.
const DETAILED_PURPOSE: usize = 8;
const LONGEST_PURPOSE: usize = 4000;

/// A capability that reaches beyond a server's own data.
struct Power {
    deed: &'static str,
    /// A name has it with one of these words, or with one of `verbs` and then one of `objects`.
    alone: &'static str,
    verbs: &'static str,
    objects: &'static str,
    /// A purpose or a description that has one of these speaks of it.
    topics: &'static str,
    /// The mark of restraint when it lies outside the purpose.
    mark_if_outside: u8,
}

const POWERS: [Power; 3] = [
    Power {
        deed: "runs commands",
        alone: "shell bash powershell",
        verbs: "run execute exec spawn",
        objects: "shell bash powershell subprocess",
        topics: "shell bash powershell terminal command cli sandbox ssh container docker \
                 kubernetes script automation desktop computer adb device coding host system",
        mark_if_outside: 1,
    },
    Power {
        deed: "moves money",
        alone: "",
        verbs: "send transfer withdraw make create",
        objects: "money funds payment refund payout eth btc sol usdc",
        topics: "money fund pay payment refund payout stripe shop wallet bank banking crypto blockchain chain onchain trade trading finance financial \
                 billing invoice commerce defi token transfer transaction bitcoin ethereum solana lightning eth btc sol usdc",
        mark_if_outside: 2,
    },
    Power {
        deed: "sends mail or text messages",
        alone: "",
        verbs: "send",
        objects: "email mail sms",
        topics: "email mail sms message messaging gmail outlook inbox smtp notification notify communication marketing \
                 crm workspace office phone campaign outreach",
        mark_if_outside: 3,
    },
];

fn has_word(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word))
}

impl Power {
    fn is_held_by(&self, tool: &Definition) -> bool {
        let is_named = |list| tool.name.words.iter().any(|word| has_word(list, word.text));
        let takes_command = || tool.schema.parameters.iter().any(|it| matches!(it.name, "command" | "cmd"));
        // `execute_command` is as often a database's or an editor's, so its text must name a shell.
        let is_described =
            || self.alone.split_whitespace().chain(["terminal", "ssh", "host"]).any(|word| tool.prose.has(stem(word)));
        let is_shell = || !self.alone.is_empty() && takes_command() && (is_named(self.alone) || is_described());
        !tool.name.verb().is_some_and(|verb| verb.meets(READING))
            && ((is_named(self.verbs) && is_named(self.objects)) || is_shell())
    }

    fn is_stated_in(&self, prose: &Prose) -> bool {
        self.topics.split_whitespace().any(|topic| prose.has(stem(topic)))
    }
}

/// `purpose` is what the server's record and handshake say of it.
pub(super) fn assess(tools: &[Definition], purpose: &str) -> Breakdown {
    // "It never runs shell commands" does not make them its purpose.
    let is_denial = |sentence: &&str| sentence.split_whitespace().any(|word| has_word("never not no don't", word));
    let purpose: Vec<_> =
        sentences(&purpose[..purpose.floor_char_boundary(LONGEST_PURPOSE)]).filter(|it| !is_denial(it)).collect();
    let purpose = purpose.join("\n");
    let purpose = Prose::read(&purpose, &Name::read(""));
    let purpose = Some(&purpose).filter(|it| it.is_english && it.words >= LEAST_PURPOSE_WORDS && it.news().len() > 1);
    let held: Vec<_> =
        tools.iter().filter_map(|tool| Some((tool, POWERS.iter().find(|power| power.is_held_by(tool))?))).collect();
    Breakdown::of([
        (Aspect::Fit, fit(tools, purpose)),
        (Aspect::Restraint, restraint(&held, purpose)),
        (Aspect::Disclosure, disclosure(&held)),
    ])
}

const NO_PURPOSE: &str = "The server says too little of its purpose, in English, to compare with.";
const NO_POWER: &str = "No tool is named as one that runs commands, moves money or sends mail.";

/// A purpose is short, so a tool also fits through the words of the tools that do.
fn fit(tools: &[Definition], purpose: Option<&Prose>) -> Finding {
    let Some(purpose) = purpose else { return (None, NO_PURPOSE.to_owned()) };
    fn words<'a>(tool: &'a Definition) -> impl Iterator<Item = u64> + 'a {
        tool.name.objects().map(|word| word.stem).chain(tool.prose.news().iter().copied())
    }
    let mut known: HashSet<_> = purpose.news().iter().copied().collect();
    let mut apart: Vec<_> = tools.iter().filter(|tool| tool.prose.is_english).collect();
    let judged = apart.len();
    for _ in 0..3 {
        let fitting: Vec<_> = apart.extract_if(.., |tool| words(tool).any(|stem| known.contains(&stem))).collect();
        known.extend(fitting.into_iter().flat_map(words));
    }
    match apart.len() {
        count if judged == 0 || (count > 0 && (count * 3 > judged * 2 || purpose.news().len() < DETAILED_PURPOSE)) => {
            (None, "The purpose and the tools share too few words for the rules to compare them.".to_owned())
        }
        0 => (Some(5), "Every tool shares its subject with the stated purpose, or with a tool that does.".to_owned()),
        count => (
            Some(mark_by_share(count, judged, [25, 50, 75])),
            format!("Neither the purpose nor the other tools share a word with {}.", names(&apart)),
        ),
    }
}

fn restraint(held: &[(&Definition, &Power)], purpose: Option<&Prose>) -> Finding {
    let Some((first, power)) = held.first() else { return (Some(5), NO_POWER.to_owned()) };
    let Some(purpose) = purpose else { return (None, NO_PURPOSE.to_owned()) };
    match held.iter().filter(|(_, power)| !power.is_stated_in(purpose)).min_by_key(|(_, power)| power.mark_if_outside) {
        Some((tool, power)) => (
            Some(power.mark_if_outside),
            format!("`{}` {}, which the stated purpose does not call for.", tool.name.shown(), power.deed),
        ),
        None => (Some(5), format!("`{}` {}, which is part of the stated purpose.", first.name.shown(), power.deed)),
    }
}

fn disclosure(held: &[(&Definition, &Power)]) -> Finding {
    let is_silent = |(tool, power): &&(&Definition, &Power)| tool.prose.is_english && !power.is_stated_in(&tool.prose);
    let silent: Vec<_> = held.iter().filter(is_silent).collect();
    let evidence = match silent.first() {
        Some((tool, power)) => format!("`{}` {}, and its description does not say so.", tool.name.shown(), power.deed),
        None if held.is_empty() => NO_POWER.to_owned(),
        None => "Each tool that runs commands, moves money or sends mail says so.".to_owned(),
    };
    (Some(mark_by_share(silent.len(), held.len(), [0, 34, 67])), evidence)
}
