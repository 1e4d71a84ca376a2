//! Everything that the rules found on one server, and where they looked.

use super::Security;
use crate::{
    behaviour::{COVERAGE, Isolation},
    release::{Release, SourceReport},
    rules::{self, Finding, Layer},
    text::counted,
};

/// More would not move the score, and would only slow a page.
pub(super) const MOST_FINDINGS: usize = 200;

/// Who sees a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    /// The user of a private instance or of the command line, who sees everything.
    #[default]
    Reviewer,
    Public,
}

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Findings {
    pub security: Security,
    /// Distinct, and the gravest first.
    pub list: Vec<Finding>,
    /// Sentences for the verdict.
    pub examined: Vec<String>,
    pub not_examined: Vec<String>,
    layers: Vec<Layer>,
    /// Whether a run in the sandbox was tried.
    pub(super) has_run: bool,
}

impl Findings {
    /// Notes that `layer` was examined. `what` completes "The rules read …".
    pub fn add_layer(&mut self, layer: Layer, what: &str, findings: impl IntoIterator<Item = Finding>) {
        self.layers.push(layer);
        let line = format!("The rules read {what}.");
        if !self.examined.contains(&line) {
            self.examined.push(line);
        }
        self.add(findings);
    }

    /// Adds findings that make no layer examined, such as those of a partial listing.
    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.list = rules::distinct(std::mem::take(&mut self.list).into_iter().chain(findings));
        self.list.truncate(MOST_FINDINGS);
        self.security = Security::of(self.layers.iter().copied(), &self.list);
    }

    pub fn add_source(&mut self, subject: &str, source: &SourceReport) {
        let unread = Some(source.files_unread)
            .filter(|count| *count > 0)
            .map(|count| format!(", and {count} binary or too large to read"));
        let what = format!(
            "the source of {subject}: {}{}",
            counted(source.files_read.into(), "file"),
            unread.unwrap_or_default()
        );
        self.add_layer(Layer::Source, &what, source.findings.iter().cloned());
    }

    /// Adds the source of `package`'s release, or says why not.
    pub fn add_release(&mut self, package: &str, release: Option<&Release>) {
        match release {
            Some(Release { version, source: Some(source), .. }) => {
                self.add_source(&format!("{package} {version}"), source)
            }
            _ => {
                let why = release.and_then(|release| release.unread.as_deref()).unwrap_or("it was not fetched");
                self.not_examined.push(format!("The source of {package}: {why}."));
            }
        }
    }

    /// Adds what `subject` did in the sandbox. A run with a `gap` never makes its behaviour examined.
    pub fn add_run(
        &mut self,
        subject: &str,
        isolation: Option<Isolation>,
        gap: Option<&str>,
        findings: impl IntoIterator<Item = Finding>,
    ) {
        self.has_run = true;
        match (isolation, gap) {
            (Some(isolation), None) => {
                self.layers.push(Layer::Behaviour);
                self.examined.push(format!("What {subject} did in the sandbox ({isolation}). {COVERAGE}"));
            }
            _ => self
                .not_examined
                .push(format!("All that {subject} does: its run is incomplete. {}", gap.unwrap_or_default())),
        }
        self.add(findings);
    }

    pub fn shown_to(mut self, audience: Audience) -> Self {
        if audience == Audience::Public {
            self.list.iter_mut().for_each(Finding::publish);
        }
        self
    }
}
