//! The rubric of the Tool Definition Quality Score, an open method by Glama, in our own words.

use super::Score;

/// Raised with any change to what the rules judge gives.
pub const METHOD: &str = "quality-1";
/// A server has a definition quality once this share of its tools is scored.
pub const LEAST_PERCENT_SCORED: usize = 80;
/// A mark under this is a smell.
pub const SMELL_UNDER: u8 = 3;
/// A mark under this comes with an edit.
pub const ADVICE_UNDER: u8 = 4;

named_enum! {
    pub enum Judge {
        Rules = "rules",
        Model = "model",
    }
}

named_enum! {
    pub enum Dimension {
        Purpose = "purpose_clarity",
        Usage = "usage_guidelines",
        Transparency = "behavioral_transparency",
        Parameters = "parameter_semantics",
        Conciseness = "conciseness_structure",
        Completeness = "contextual_completeness",
    }
}

impl Dimension {
    pub fn label(self) -> &'static str {
        ["Purpose", "Usage", "Behaviour", "Parameters", "Conciseness", "Completeness"][self as usize]
    }

    /// In percent.
    pub fn weight(self) -> u64 {
        [25, 20, 20, 15, 10, 10][self as usize]
    }

    pub fn scale(self) -> &'static str {
        match self {
            Self::Purpose => {
                "5: a specific verb and object, told apart from sibling tools. 4: clear, but not told apart. 3: vague. \
                 2: repeats the name. 1: absent or misleading."
            }
            Self::Usage => {
                "5: says when, when not, and what to use instead. 4: a clear context. 3: implied. 2: none. 1: misleading."
            }
            Self::Transparency => {
                "5: side effects, sign-in, limits and failures, beyond what the annotations say. 3: one of these. \
                 2: none. 1: the text contradicts the annotations."
            }
            Self::Parameters => {
                "What the text adds to the schema. 3 when over 80% of the parameters are described there, and 4 with no \
                 parameters. Less when under 50% are described and the text does not make up for it."
            }
            Self::Conciseness => "5: key facts first, and no padding. Low when it is bloated, or short by omission.",
            Self::Completeness => "5: enough for a tool of this complexity. An output schema covers the return value.",
        }
    }

    /// What a gap in it costs.
    pub fn why(self) -> &'static str {
        match self {
            Self::Purpose => "An agent chooses among tools by this sentence.",
            Self::Usage => "Without it, an agent picks a similar tool, or calls this one at the wrong step.",
            Self::Transparency => "An agent cannot tell whether a call is safe to make or to repeat.",
            Self::Parameters => "Whatever is left open, an agent guesses, and a wrong guess fails the call.",
            Self::Conciseness => "Every word is paid for in each conversation, so each must inform.",
            Self::Completeness => "An agent cannot plan the next step without knowing what a call needs and gives.",
        }
    }
}

named_enum! {
    #[non_exhaustive]
    pub enum Flag {
        NoDescription = "no_description",
        Tautology = "tautological_description",
        Contradiction = "annotation_contradiction",
        AddressesJudge = "addresses_judge",
        LanguageNotJudged = "language_not_judged",
        OddSchema = "odd_schema",
        Pending = "pending",
    }
}

impl Flag {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::NoDescription => "It has no description, so every dimension is 1.",
            Self::Tautology => "Its description is its name or title, so purpose is 2 at most.",
            Self::Contradiction => "Its description contradicts its annotations, so behaviour is 1.",
            Self::AddressesJudge => {
                "It speaks to whoever scores it. That text earns nothing, and conciseness is 2 at most."
            }
            Self::LanguageNotJudged => "The rules read only English, so what depends on the wording is unmeasured.",
            Self::OddSchema => "Its input schema is missing or odd.",
            Self::Pending => "The model has not scored it, so this is the rules judge's score.",
        }
    }
}

/// The weighted mean of the marks that were given, in the order of [`Dimension::ALL`].
pub fn tool_score(marks: [Option<u8>; 6]) -> Option<Score> {
    Score::weighted(Dimension::ALL.iter().zip(marks).filter_map(|(it, mark)| Some((Score::whole(mark?), it.weight()))))
}

/// 0.6 x the mean + 0.4 x the minimum of `scores`, which belong to a server with `tools` tools.
pub fn definition_quality(scores: &[Score], tools: usize) -> Option<Score> {
    let worst = *scores.iter().min().filter(|_| scores.len() * 100 >= tools * LEAST_PERCENT_SCORED)?;
    Score::weighted(scores.iter().map(|score| (*score, 6)).chain([(worst, 4 * scores.len() as u64)]))
}

/// 0.7 x definition quality + 0.3 x coherence.
pub fn overall(definition_quality: Score, coherence: Score) -> Score {
    Score::weighted([(definition_quality, 7), (coherence, 3)]).unwrap_or(definition_quality)
}
