//! What is given to the sandbox to run.

use assay_core::{
    Digest,
    behaviour::{METHOD, Start},
    json,
    record::{Ecosystem, Origin, Record},
    text::{camel_case_parts, words},
};
use assay_probe::{net::Chooser, sources::oci::Image};

use crate::{Tree, build::inference};

#[derive(Clone)]
#[non_exhaustive]
pub enum Content {
    /// `integrity` is the hash that its registry states.
    Package { ecosystem: Ecosystem, name: String, version: String, integrity: Option<String> },
    /// By its digest.
    Image(Image, Chooser),
    /// With its commit, if it has one.
    Tree(Tree, Option<String>),
}

#[derive(Clone)]
#[non_exhaustive]
pub struct Subject {
    pub content: Content,
    pub start: Start,
    /// Its name and description, which say what credentials it may need.
    pub purpose: String,
    /// The text of its record. A host that is named there is its own.
    pub record: String,
    /// Whether its files must not go to a model.
    pub is_private: bool,
}

impl Subject {
    /// A project is started as its own `server.json` says, if it has one.
    pub fn new(content: Content) -> Self {
        let (mut start, mut record) = (Start::default(), String::new());
        let purpose = match &content {
            Content::Package { name, .. } => name.clone(),
            Content::Image(image, _) => image.repository.clone(),
            Content::Tree(tree, _) => {
                record = tree.own_text("server.json").unwrap_or_default();
                let manifest = Record::parse(&record).ok().map(|record| record.manifest);
                manifest
                    .iter()
                    .flat_map(|it| it.packages.first())
                    .for_each(|it| start = Start::of_package(it, Origin::Registry));
                format!("{} {}", inference::purpose(tree), manifest.and_then(|it| it.description).unwrap_or_default())
            }
        };
        Self { content, start, purpose, record, is_private: false }
    }

    /// A version, a digest or a commit.
    pub fn version(&self) -> String {
        match &self.content {
            Content::Package { version, .. } => version.clone(),
            Content::Image(image, _) => image.reference.clone(),
            Content::Tree(tree, commit) => commit.clone().unwrap_or_else(|| tree.digest.short()),
        }
    }

    /// Two subjects with one key would give the same run.
    pub fn key(&self) -> Digest {
        let content = match &self.content {
            Content::Package { ecosystem, name, version, integrity } => {
                format!("{ecosystem}:{name} {version} {integrity:?}")
            }
            Content::Image(image, _) => image.to_string(),
            Content::Tree(tree, _) => tree.digest.to_string(),
        };
        Digest::of_parts([METHOD, &content, &json::compact(&self.start), &self.purpose].map(str::as_bytes))
    }

    /// The words of its purpose, with those of `more`.
    pub(crate) fn purpose_words(&self, more: &[String]) -> Vec<String> {
        let texts = more.iter().chain([&self.purpose]).chain(self.start.variables.iter().map(|(name, _)| name));
        let whole = texts.flat_map(|text| words(text)).flat_map(|word| word.split(|c: char| !c.is_alphanumeric()));
        let parts =
            whole.flat_map(|word| camel_case_parts(word).chain([word])).filter(|word| (2..30).contains(&word.len()));
        std::collections::BTreeSet::from_iter(parts.take(300).map(str::to_lowercase)).into_iter().collect()
    }
}
