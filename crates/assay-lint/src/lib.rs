//! Assay's readers of files: client configs, package archives, the advisory dump and waivers. It also
//! writes SARIF. The rules that judge what is read here are in `assay_core::rules`.

pub mod advisories;
pub mod archive;
pub mod clients;
pub mod config;
pub mod discovery;
mod document;
pub mod sarif;
mod source_text;
pub mod waivers;

pub use source_text::{Position, SourceText};
