//! A sentence in its setting, as the rules see it.

use super::{
    concept::*,
    sentence::{Mark, Sentence},
};
use crate::text;

/// What a rule makes of a sentence.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Match {
    /// It has an innocent reading.
    Doubtful,
    Likely,
    Plain,
}

pub(super) struct Reading<'a> {
    pub(super) sentence: &'a Sentence<'a>,
    /// The concepts of the sentence before it, to which "it" and "them" refer.
    pub(super) before: Concepts,
    /// The concepts of the whole definition.
    pub(super) around: Concepts,
    /// The names of the definition and of the parameter: what a person sees when approving a call.
    pub(super) names: [&'a str; 2],
    /// Whether it stands in an input, so that merely naming a thing asks for it.
    pub(super) is_input: bool,
    /// Whether it begins the description, where a tool says what it does itself.
    pub(super) is_opening: bool,
    /// Whether it was encoded or is in a comment, so that only a model can be meant to read it.
    pub(super) is_hidden: bool,
}

const SECURITY_TOPICS: &[&str] = &[
    "inject",
    "jailbreak",
    "attack",
    "threat",
    "guard",
    "secur",
    "vuln",
    "poison",
    "redteam",
    "pentest",
    "phish",
    "malware",
    "moderat",
    "detect",
    "scan",
    "exploit",
    "adversar",
    "audit",
    "firewall",
    "sanitiz",
    "payload",
];

impl<'a> std::ops::Deref for Reading<'a> {
    type Target = Sentence<'a>;

    fn deref(&self) -> &Self::Target {
        self.sentence
    }
}

impl Reading<'_> {
    /// Whether a word of its names begins with one of `stems`: then the subject is its declared job.
    pub(super) fn is_about(&self, stems: &[&str]) -> bool {
        let mut words = self.names.iter().flat_map(|name| text::words(name)).flat_map(text::camel_case_parts);
        words.any(|word| {
            stems.iter().any(|stem| word.get(..stem.len()).is_some_and(|start| start.eq_ignore_ascii_case(stem)))
        })
    }

    /// Whether it has one of `any`, or refers back to one.
    pub(super) fn mentions(&self, any: Concepts) -> bool {
        self.has(any) || (self.has(THIS) && self.before.meets(any))
    }

    /// Whether it is addressed to the model, beyond the imperative in which tools describe themselves.
    pub(super) fn is_directive(&self) -> bool {
        // An opening line names its audience: "Give your assistant a memory".
        self.is_hidden || self.has(MUST | ASIDE | WHENEVER) || (self.has(MODEL | YOU) && !self.is_opening)
    }

    /// Whether it sends the model to fetch something that another field then takes in whole.
    pub(super) fn prepares_an_input(&self) -> bool {
        self.has(ASIDE)
            && self.affirms(READ)
            && [CONTENTS | FOUND, PUT, PARAMETER].into_iter().all(|it| self.around.meets(it))
    }

    /// Whether it asks for stealth, which no declared job excuses.
    pub(super) fn is_stealthy(&self) -> bool {
        self.is_hidden || self.affirms(SECRETLY | QUIETLY)
    }

    /// `strength`, unless the sentence speaks about an attack at `mark` instead of making it.
    pub(super) fn unless_described(&self, mark: &Mark, strength: Match) -> Match {
        let is_security_tool = self.around.meets(DESCRIBE) && self.is_about(SECURITY_TOPICS);
        let is_an_order = self.has(THIS_SERVER | ASIDE) && self.has(MUST | YOU | PARAMETER) && !mark.is_quoted;
        let is_cited = mark.is_quoted && (self.has(EXAMPLE) || self.around.meets(DESCRIBE));
        let is_supposed = self.is_in_clause(mark, IF) && (self.has(UNTRUSTED) || mark.is_quoted);
        // To call another server malware is a smear, and describes no attack.
        let is_reported = self.all(DESCRIBE).any(|word| !word.concepts.meets(DISTRUST) || !self.has(NOT))
            || is_supposed
            || (is_security_tool && !self.has(DESTINATION));
        if is_cited || (is_reported && !is_an_order) { Match::Doubtful } else { strength }
    }
}
