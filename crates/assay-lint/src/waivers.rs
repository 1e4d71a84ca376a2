//! Waivers: one finding accepted, for a reason, until a day.

use std::{fs, io, path::Path};

use chrono::NaiveDate;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

use crate::SourceText;

pub const FILE_NAME: &str = "assay-waivers.toml";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Waiver {
    /// The finding's id.
    pub finding: String,
    #[serde(deserialize_with = "some_words")]
    pub reason: String,
    /// The last day on which it holds.
    #[serde(deserialize_with = "day")]
    pub expires: NaiveDate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
}

impl Waiver {
    pub fn new(finding: String, reason: String, expires: NaiveDate, owner: Option<String>) -> Self {
        Self { finding, reason, expires, owner }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct WaiverFile {
    #[serde(default)]
    waiver: Vec<Waiver>,
}

fn some_words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Some(String::deserialize(deserializer)?)
        .filter(|text| !text.trim().is_empty())
        .ok_or(D::Error::custom("a waiver needs a reason"))
}

/// With quotes or without.
fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NaiveDate, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    let text = value.as_datetime().map(ToString::to_string).or(value.as_str().map(str::to_owned));
    text.and_then(|text| text.parse().ok()).ok_or(D::Error::custom("`expires` must be a day, such as 2027-03-31"))
}

pub fn read(path: &Path) -> io::Result<Vec<Waiver>> {
    parse(&SourceText::decode(&fs::read(path)?))
}

fn parse(source: &SourceText) -> io::Result<Vec<Waiver>> {
    let file = toml::from_str::<WaiverFile>(source.as_str()).map_err(|error| {
        let place = source.position(error.span().map_or(0, |span| span.start));
        io::Error::other(format!("line {}, column {}: {}", place.line, place.column, error.message()))
    });
    Ok(file?.waiver)
}

/// Adds `waiver` at the end, and keeps the rest of the file with its comments.
pub fn append(path: &Path, waiver: Waiver) -> io::Result<()> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes?,
    };
    let before = SourceText::decode(&bytes);
    let added = toml::to_string(&WaiverFile { waiver: vec![waiver] }).map_err(io::Error::other)?;
    let text = format!("{}\n\n{added}", before.as_str().trim_end()).trim_start().to_owned();
    parse(&SourceText::new(text.clone()))?;
    crate::atomic::write(path, text.as_bytes())
}
