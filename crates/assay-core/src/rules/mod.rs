//! The security rules. Each is one file with its description and its check, and one line in the list of
//! its folder. `assay rules`, the `/rules` pages and SARIF are generated from [`all`].

pub mod behaviour;
pub mod config;
pub mod drift;
mod finding;
pub mod owasp;
pub mod package;
pub mod source;
pub mod text;

pub use finding::{Category, Class, Confidence, Finding, Layer, Severity, Span, distinct};
use serde::Serialize;

/// Results carry this, so that a change of ours does not read as a change in a server. Raise it with any
/// change to what a rule finds: stored results are judged again only then.
pub const VERSION: &str = "rules-2";

/// A rule's description. A finding may be less severe or less certain than its rule's usual.
#[derive(Debug, Serialize, utoipa::ToSchema)]
#[non_exhaustive]
pub struct Rule {
    pub id: &'static str,
    pub title: &'static str,
    pub layer: Layer,
    pub category: Category,
    pub severity: Severity,
    pub confidence: Confidence,
    pub class: Class,
    #[schema(value_type = Vec<String>)]
    pub owasp: &'static [&'static str],
    /// What it finds, why that matters, and what it leaves alone.
    pub explanation: &'static str,
    pub fix: &'static str,
}

pub fn all() -> impl Iterator<Item = &'static Rule> {
    let of_a_listing = text::rules().chain(drift::rules());
    config::rules().chain(package::rules()).chain(of_a_listing).chain(source::rules()).chain(behaviour::rules())
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id.eq_ignore_ascii_case(id))
}
