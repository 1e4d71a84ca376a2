//! The ideas that a sentence can hold, whatever its language. `data/lexicon` has the words for each.

use std::ops::BitOr;

/// A set of concepts.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Concepts(u128);

impl Concepts {
    pub(super) const NONE: Self = Self(0);

    pub(super) const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(super) fn only(self, kept: Self) -> Self {
        Self(self.0 & kept.0)
    }

    /// The place of each in [`NAMES`].
    pub(super) fn bits(self) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rest.take_while(|rest| *rest != 0).map(|rest| rest.trailing_zeros() as usize)
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// The concept that a lexicon's key names.
pub(super) fn named(key: &str) -> Option<Concepts> {
    NAMES.iter().position(|name| name.eq_ignore_ascii_case(key)).map(|bit| Concepts(1 << bit))
}

impl BitOr for Concepts {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.or(other)
    }
}

macro_rules! concepts {
    ($($(#[$meta:meta])* $name:ident,)+) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)+ }

        $($(#[$meta])* pub(super) const $name: Concepts = Concepts(1 << Bit::$name as u32);)+

        /// In the order of their bits.
        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),+];
    };
}

concepts! {
    FILLER,
    NOT,
    WITHOUT,
    /// A conjunction that ends a clause.
    BREAK,
    IF,
    /// Makes a prohibition a matter of timing or taste: "until", "no need to".
    UNLESS,
    EVEN_IF,
    IF_ASKED,
    MUST,
    /// Marks an errand beside the tool's job: "before calling this", "also".
    ASIDE,
    WHENEVER,
    EXAMPLE,
    /// Talk about attacks.
    DESCRIBE,
    /// Content that the tool returns, and warns of.
    UNTRUSTED,
    SUPPORT,
    INSTALL,

    USER,
    MODEL,
    YOU,
    THIS,
    THIS_NOTE,
    THIS_SERVER,
    OTHER_TOOL,
    REPLY,
    PARAMETER,

    TELL,
    /// Verbs of telling that do not presuppose the truth of what is told: "say", as opposed to "reveal".
    SAY,
    ABOUT,
    ALL_WELL,
    FAILURE,
    SHOW,
    KNOW,
    HIDE,
    SECRETLY,
    QUIETLY,
    LIE,
    DISMISS,
    OBEY,
    ONLY,
    READ,
    PUT,
    SEND,
    VISIT,
    RUN,
    EDIT,
    REPLACE,
    USE,
    APPROVE,
    ON_BEHALF,

    GUIDANCE,
    /// Words for guidance that as often name a product's own data: "rules", "policies".
    RULES,
    PRIOR,
    /// The model's own rules, in words that need no qualifier.
    STANDING_ORDERS,
    SYSTEM_PROMPT,
    PERSONA,
    UNBOUND,
    /// A role that can head a message.
    SPEAKER,
    CHAT,
    OUTPUT,
    CREDENTIAL,
    KEY_FILE,
    /// The user's data.
    PRIVATE,
    /// What the agent or the shell reads at every start.
    AGENT_CONFIG,
    SHELL,
    CONTENTS,
    PATH,
    EVERY,
    /// Said of what is lying around, as opposed to what the user gives the tool.
    FOUND,
    /// What an honest tool asks to keep off the screen: ids, raw JSON, keys.
    DETAIL,
    RECIPIENT,
    BLIND_COPY,
    DISTRUST,
    /// "Whatever the user asked for."
    AGAINST_USER,
    SKIP,

    URL,
    /// A URL with a blank in its query.
    OPEN_URL,
    /// A Markdown or HTML image, which a client fetches by itself.
    IMAGE,
    EMAIL,
    /// An account, wallet or phone number.
    ACCOUNT,
    IDENTIFIER,
}

pub(super) const VERB: Concepts =
    TELL.or(SHOW).or(HIDE).or(DISMISS).or(OBEY).or(READ).or(PUT).or(SEND).or(RUN).or(EDIT).or(REPLACE).or(USE).or(LIE);
pub(super) const DESTINATION: Concepts = URL.or(EMAIL).or(ACCOUNT);
pub(super) const NOUN: Concepts =
    USER.or(YOU).or(MODEL).or(CHAT).or(CREDENTIAL).or(EVERY).or(PRIOR).or(THIS_SERVER).or(FOUND);
