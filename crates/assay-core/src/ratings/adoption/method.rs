//! The constants of the Adoption Index.

use chrono::TimeDelta;

/// Changes whenever the same inputs could give another figure.
pub const VERSION: &str = "adoption-1";
/// A signal with less than this percentage of its fetches answered is void.
pub const LEAST_ANSWERED: u64 = 90;
pub const HALF_LIFE_DAYS: f64 = 90.0;
/// How many ranks the board shows.
pub const TOP: u32 = 500;
/// Movement and the growth in pulls are measured against the newest snapshot that is at least this old.
pub const BASELINE_AGE: TimeDelta = TimeDelta::days(3);
pub(super) const STARS_WEIGHT: f64 = 20.0;
pub(super) const FORKS_WEIGHT: f64 = 5.0;

pub const LIMITS: [&str; 6] = [
    "It measures use. It is neither quality nor endorsement.",
    "Downloads count CI runs and mirrors, and stars can be bought.",
    "A hosted server's callers cannot be counted, so one without a package or a repository is not ranked.",
    "A package or a repository may hold more than the server.",
    "Only Docker Hub counts pulls, and their growth needs an earlier snapshot.",
    "A count is the latest that was answered in the last 30 days. One that never was adds nothing.",
];

named_enum! {
    pub enum Component {
        Downloads = "downloads",
        Community = "community",
        Presence = "presence",
        Maintenance = "maintenance",
    }
}

impl Component {
    pub fn weight(self) -> f64 {
        match self {
            Self::Downloads => 45.0,
            Self::Community => STARS_WEIGHT + FORKS_WEIGHT,
            Self::Presence | Self::Maintenance => 15.0,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Downloads => "Downloads",
            Self::Community => "Community",
            Self::Presence => "Presence",
            Self::Maintenance => "Maintenance",
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Downloads => "A week's npm and PyPI downloads, plus a week's growth in container pulls: ln(1 + x) / ln(1 + the highest).".to_owned(),
            Self::Community => format!(
                "Stars ({STARS_WEIGHT}) and forks ({FORKS_WEIGHT}), each ln(1 + x) / ln(1 + the highest). Only a repository that is \
                 tied to the publisher counts, and servers that share one split it."
            ),
            Self::Presence => "The share of the configured catalogs that list it.".to_owned(),
            Self::Maintenance => format!("0.5 ^ (whole days since the last push or release / {HALF_LIFE_DAYS})."),
        }
    }
}

named_enum! {
    /// What is fetched, and may be void.
    pub enum Feed {
        Downloads = "downloads",
        Pulls = "pulls",
        Repositories = "repositories",
        Catalogs = "catalogs",
    }
}

impl Feed {
    pub fn label(self) -> &'static str {
        match self {
            Self::Downloads => "npm and PyPI downloads",
            Self::Pulls => "Container pulls",
            Self::Repositories => "Repositories",
            Self::Catalogs => "Catalogs",
        }
    }

    /// What follows when it is void.
    pub fn if_void(self) -> &'static str {
        match self {
            Self::Downloads => "Downloads are left out, and the other weights are scaled back to 100.",
            Self::Pulls => "No pulls are added to downloads.",
            Self::Repositories => {
                "Community is left out, no push counts, and the other weights are scaled back to 100."
            }
            Self::Catalogs => "Presence is left out, and the other weights are scaled back to 100.",
        }
    }
}
