//! Rules for a package's published files. Nothing here runs them.

mod collector_host;
mod embedded_secret;
mod file;
mod install_script;
mod obfuscated_evaluation;
mod source_download_execute;

use std::collections::BTreeSet;

use file::File;
use regex::bytes::{Regex, RegexBuilder};

use super::{Finding, Rule, distinct};
use crate::{release::SourceReport, text};

/// Of one rule in one file.
const MOST_MATCHES: usize = 20;
const MOST_FINDINGS: usize = 100;
const MOST_HOSTS: usize = 200;
/// Hosts that code names without ever calling them: schemas, specifications and samples.
const UNCALLED_HOSTS: &[&str] = &[
    "example.com",
    "example.org",
    "example.net",
    "w3.org",
    "json-schema.org",
    "ietf.org",
    "rfc-editor.org",
    "mozilla.org",
    "wikipedia.org",
    "stackoverflow.com",
    "apache.org",
    "opensource.org",
    "whatwg.org",
    "tc39.es",
    "unicode.org",
];

pub(super) const COLLECTOR_HOST: &str = collector_host::RULE.id;

type Check = fn(&File) -> Vec<Finding>;

const CHECKS: &[(&Rule, Check)] = &[
    (&install_script::RULE, install_script::check),
    (&embedded_secret::RULE, embedded_secret::check),
    (&source_download_execute::RULE, source_download_execute::check),
    (&obfuscated_evaluation::RULE, obfuscated_evaluation::check),
    (&collector_host::RULE, collector_host::check),
];

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKS.iter().map(|(rule, _)| *rule)
}

fn pattern(text: &str) -> Regex {
    RegexBuilder::new(text).unicode(false).build().expect("a constant pattern")
}

/// Reads a package one file at a time.
#[derive(Default)]
pub struct Examiner {
    report: SourceReport,
    hosts: BTreeSet<String>,
}

impl Examiner {
    /// `path` is relative to the package's root.
    pub fn read(&mut self, path: &str, bytes: &[u8]) {
        // A script can hold a NUL in a comment, so only its name says that a file is not one.
        if !file::is_script(path) && bytes.iter().take(8192).any(|byte| *byte == 0) {
            return self.skip();
        }
        let text = String::from_utf8_lossy(bytes);
        let file = File { path, text: text.trim_start_matches('\u{FEFF}') };
        self.report.files_read += 1;
        self.report
            .install_scripts
            .extend(file.install_scripts().into_iter().map(|(name, _)| text::one_line(&name, 100)));
        self.report.findings.extend(CHECKS.iter().flat_map(|(_, check)| check(&file)));
        if self.report.findings.len() > MOST_FINDINGS * 10 {
            self.settle();
        }
        let hosts = file.code_lines().flat_map(text::addresses).filter_map(called_host);
        self.hosts.extend(hosts.take(MOST_HOSTS.saturating_sub(self.hosts.len()) * 50));
    }

    /// Counts a file that could not be read.
    pub fn skip(&mut self) {
        self.report.files_unread += 1;
    }

    pub fn finish(mut self) -> SourceReport {
        self.settle();
        self.report.install_scripts.truncate(MOST_MATCHES);
        SourceReport {
            rules: super::VERSION.to_owned(),
            hosts: self.hosts.into_iter().take(MOST_HOSTS).collect(),
            ..self.report
        }
    }

    fn settle(&mut self) {
        self.report.findings = distinct(std::mem::take(&mut self.report.findings));
        self.report.findings.truncate(MOST_FINDINGS);
    }
}

fn called_host(address: &str) -> Option<String> {
    let host = crate::web_url(address)?.host_str()?.to_owned();
    let is_plain = host.len() <= 100 && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let is_called = match host.parse::<std::net::Ipv4Addr>() {
        Ok(ip) => !ip.is_loopback() && !ip.is_unspecified(),
        Err(_) => psl::domain(host.as_bytes()).is_some_and(|domain| {
            domain.suffix().is_known() && !UNCALLED_HOSTS.iter().any(|known| known.as_bytes() == domain.as_bytes())
        }),
    };
    // There, the subdomain is the key to an inbox.
    let service = collector_host::BY_SUBDOMAIN.iter().find(|service| host.ends_with(**service));
    (is_plain && is_called).then(|| service.map_or(host, |service| format!("*{service}")))
}
