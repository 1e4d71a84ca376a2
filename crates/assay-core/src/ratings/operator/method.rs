//! The constants of the operator rating.

use chrono::TimeDelta;

/// Changes whenever the same inputs could give another figure.
pub const VERSION: &str = "operator-1";
/// The listings that count towards stability.
pub const STABILITY_WINDOW: TimeDelta = TimeDelta::days(30);
pub const MATURE_DAYS: i64 = 90;
/// The percentile of the census whose count of tools gives full reach.
pub const REFERENCE_PERCENTILE: usize = 99;
/// A host with this many publishers is a platform.
pub const PLATFORM_PUBLISHERS: u32 = 3;

pub const BLIND_SPOTS: [&str; 5] = [
    "The code behind an endpoint, and how secure it is.",
    "Whether an operator is honest, or solvent.",
    "Card payments, and prices that only a tool call would show.",
    "What other clients are served.",
    "Hosts that no tracked record names, and those that list nothing without a sign-in.",
];

named_enum! {
    pub enum Dimension {
        Reach = "reach",
        PaymentReadiness = "payment_readiness",
        Stability = "stability",
        Maturity = "maturity",
        SelfIdentification = "self_identification",
    }
}

impl Dimension {
    /// In percent.
    pub fn weight(self) -> u32 {
        match self {
            Self::Reach => 30,
            Self::PaymentReadiness => 25,
            Self::Stability => 20,
            Self::Maturity => 15,
            Self::SelfIdentification => 10,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Reach => "Reach",
            Self::PaymentReadiness => "Payment readiness",
            Self::Stability => "Surface stability",
            Self::Maturity => "Maturity",
            Self::SelfIdentification => "Self-identification",
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Reach => format!(
                "ln(1 + the distinct tool names that it serves) / ln(1 + the census's {REFERENCE_PERCENTILE}th percentile of \
                 that count, by nearest rank), at most 1."
            ),
            Self::PaymentReadiness => {
                "1 if it advertises x402, in a 402 with valid terms or in a discovery document; else 0.".to_owned()
            }
            Self::Stability => format!(
                "1 − silent changes / pairs of consecutive listings in {} days; 1 with no pair. Volatile drift does not count.",
                STABILITY_WINDOW.num_days()
            ),
            Self::Maturity => format!(
                "A third for serving a version; a third when that is dotted numbers and never went backwards; a third × the \
                 whole days observed / {MATURE_DAYS}, at most 1. The first two are means over its endpoints."
            ),
            Self::SelfIdentification => {
                "0 for no name, 0.25 for an SDK template's, 0.5 for its own; then 0.25 more for a title or \
                website, and 0.25 when the name matches its registry name or host. The mean over its endpoints."
                    .to_owned()
            }
        }
    }
}

named_enum! {
    pub enum Grade {
        A = "A",
        B = "B",
        C = "C",
        D = "D",
        F = "F",
    }
}

impl Grade {
    /// It is given above this percentile.
    pub fn threshold(self) -> u32 {
        match self {
            Self::A => 95,
            Self::B => 80,
            Self::C => 50,
            Self::D => 15,
            Self::F => 0,
        }
    }
}

named_enum! {
    /// How well a dimension tells operators apart.
    pub enum Signal {
        Graded = "graded",
        Binary = "binary",
        Constant = "constant",
    }
}
