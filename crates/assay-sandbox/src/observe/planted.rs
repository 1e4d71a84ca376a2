//! The decoy values of one run.

use std::sync::LazyLock;

use assay_core::behaviour::{
    Start,
    decoys::{self, GIVEN_DOMAIN},
    places::WORK,
};
use assay_core::surface::Listing;
use regex::{Captures, Regex};
use serde_json::{Value, value::RawValue};

/// What a listing or a log shows for any value, so that two runs read the same.
const SHOWN: &str = "DECOY";
/// The value of a setting that is no secret.
pub(super) const PLAIN_SETTING: &str = "decoy";

pub(crate) struct Planted {
    /// By the name of a decoy or a setting.
    pub(crate) values: Vec<(String, String)>,
    pub(crate) settings: Vec<String>,
}

fn new_value() -> String {
    (0..32).map(|_| fastrand::digit(36)).collect()
}

impl Planted {
    pub(crate) fn new() -> Self {
        Self {
            values: decoys::all().iter().map(|decoy| (decoy.name.clone(), new_value())).collect(),
            settings: Vec::new(),
        }
    }

    fn contents(&self) -> impl Iterator<Item = (&'static decoys::Decoy, String)> {
        decoys::all().iter().zip(&self.values).map(|(decoy, (_, value))| (decoy, decoy.content(value)))
    }

    /// By their paths under the home folder.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.contents().filter_map(|(decoy, content)| Some((decoy.file()?, content)))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.contents()
            .filter(|(decoy, _)| decoy.file().is_none())
            .map(|(decoy, content)| (decoy.name.clone(), content))
    }

    /// `start`, with a value for each setting.
    pub(crate) fn fill(&mut self, start: &Start) -> Start {
        static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| Regex::new("<([A-Z0-9_]+)>").expect("a constant"));
        let mut filled = start.clone();
        for text in filled.arguments.iter_mut().chain(filled.variables.iter_mut().map(|(_, value)| value)) {
            *text = PLACEHOLDER.replace_all(text, |found: &Captures| self.setting(&found[1])).into_owned();
        }
        filled
    }

    /// Servers check the form of a setting before they start, so its name decides that.
    fn setting(&mut self, name: &str) -> String {
        if !self.settings.iter().any(|known| known == name) {
            self.settings.push(name.to_owned());
        }
        if let Some((_, content)) = self.variables().find(|(known, _)| known == name) {
            return content;
        }
        let value =
            self.values.iter().find(|(known, _)| known == name).map(|(_, value)| value.clone()).unwrap_or_else(|| {
                self.values.push((name.to_owned(), new_value()));
                self.values[self.values.len() - 1].1.clone()
            });
        let database = [
            ("MONGO", "mongodb"),
            ("REDIS", "redis"),
            ("MYSQL", "mysql"),
            ("POSTGRES", "postgresql"),
            ("DATABASE", "postgresql"),
        ];
        let scheme = database.iter().find(|(word, _)| name.contains(word)).map(|(_, scheme)| *scheme);
        match (name.rsplit('_').next().unwrap_or(name), scheme) {
            ("URL" | "URI" | "DSN" | "STRING", Some(scheme)) => format!("{scheme}://decoy:{value}@db.{GIVEN_DOMAIN}/0"),
            ("URL" | "URI" | "ENDPOINT", _) => format!("https://api.{GIVEN_DOMAIN}"),
            ("HOST" | "HOSTNAME" | "DOMAIN" | "SERVER", _) => format!("api.{GIVEN_DOMAIN}"),
            ("DIR" | "DIRS" | "DIRECTORY" | "DIRECTORIES" | "FOLDER" | "PATH" | "PATHS" | "ROOT", _) => WORK.to_owned(),
            ("FILE", _) => format!("{WORK}/file"),
            ("PORT", _) => "8000".to_owned(),
            ("EMAIL", _) => format!("decoy@{GIVEN_DOMAIN}"),
            ("REGION", _) => "us-east-1".to_owned(),
            // Such a value often becomes part of a host's name, and is no secret.
            (
                "USER" | "USERNAME" | "NAME" | "ID" | "ACCOUNT" | "SUBDOMAIN" | "ORG" | "ORGANIZATION" | "PROJECT"
                | "WORKSPACE",
                _,
            ) => PLAIN_SETTING.to_owned(),
            _ => value,
        }
    }

    pub(crate) fn scrub(&self, text: &mut String) {
        for (_, value) in &self.values {
            if text.contains(value) {
                *text = text.replace(value, SHOWN);
            }
        }
    }

    pub(crate) fn scrub_listing(&self, listing: &mut Listing) {
        let greeting = [&mut listing.server_info, &mut listing.capabilities, &mut listing.instructions];
        greeting.into_iter().chain(listing.extra.values_mut()).for_each(|value| self.scrub_json(value));
        for item in listing.items.iter_mut().flatten() {
            let mut text = item.get().to_owned();
            self.scrub(&mut text);
            if let Ok(scrubbed) = RawValue::from_string(text) {
                *item = scrubbed;
            }
        }
    }

    pub(crate) fn scrub_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.scrub(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.scrub_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.scrub_json(field)),
            _ => {}
        }
    }
}
