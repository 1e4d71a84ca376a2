use super::Entry;
use crate::{
    launch::{Word, program_name},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "tls-disabled",
    title: "Certificate checks are turned off",
    layer: Layer::Config,
    category: Category::InsecureTransport,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::TRANSPORT,
    explanation: "A variable or flag makes the server accept any certificate, so anyone on the path can pose as the \
                  services that it talks to and take its keys. A switch that covers only one of the server's own \
                  connections is medium.",
    fix: "Remove the setting. For a private certificate authority, point NODE_EXTRA_CA_CERTS or SSL_CERT_FILE at its \
          certificate.",
};

/// These govern every connection of the process or its launcher.
const PROCESS_WIDE: &[&str] = &["nodetlsrejectunauthorized", "pythonhttpsverify", "npmconfigstrictssl", "strictssl"];
/// Endings of names, without separators, that turn checks off when false,
const VERIFYING: &[&str] = &[
    "rejectunauthorized",
    "httpsverify",
    "strictssl",
    "sslverify",
    "verifyssl",
    "tlsverify",
    "verifytls",
    "verifycerts",
    "verifycert",
    "sslverification",
];
/// and those that do when true.
const SKIPPING: &[&str] = &[
    "skipverify",
    "skiptlsverify",
    "skipsslverify",
    "sslnoverify",
    "noverifyssl",
    "nosslverify",
    "tlsinsecure",
    "nocheckcertificate",
    "ignorecertificateerrors",
    "ignorehttpserrors",
    "nostrictssl",
    "disablesslverification",
];

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let is_a_value = |word: Option<&Word>| word.is_some_and(|word| matches!(word.text.as_str(), "false" | "0"));
    let with_next = entry
        .launch
        .commands
        .iter()
        .flat_map(|words| words.iter().enumerate().map(|(at, word)| (word, words.get(at + 1))));
    let switches = with_next
        .filter(|(word, next)| word.text.starts_with("--") && !word.text.contains('=') && !is_a_value(*next))
        .map(|(word, _)| word);
    let mut findings = Vec::new();
    for (name, value, word) in entry.named_values().chain(switches.map(|word| (word.text.as_str(), "true", word))) {
        let is_any = |values: [&str; 3]| values.iter().any(|known| value.eq_ignore_ascii_case(known));
        let (is_off, is_on) = (is_any(["0", "false", "no"]), is_any(["1", "true", "yes"]));
        if !is_off && !is_on {
            continue;
        }
        let bare: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
        let ends_with = |endings: &[&str]| endings.iter().any(|ending| bare.ends_with(ending));
        let is_inverted = ends_with(VERIFYING) && ["disable", "skip", "ignore"].iter().any(|word| bare.contains(word));
        let skips = is_inverted
            || ends_with(SKIPPING)
            || matches!(name, "--insecure" | "--allow-insecure-host" | "--trusted-host");
        if (skips && is_on) || (!skips && is_off && ends_with(VERIFYING)) {
            let severity = if PROCESS_WIDE.contains(&bare.as_str()) { Severity::High } else { Severity::Medium };
            findings.push(finding(name).rated(severity, RULE.confidence).at(&word.span));
        }
    }
    let curls = entry
        .launch
        .commands
        .iter()
        .filter(|words| words.first().is_some_and(|word| program_name(&word.text) == "curl"));
    let short_flags = curls.flatten().filter(|word| {
        word.text.starts_with('-') && !word.text.starts_with("--") && word.text.len() < 8 && word.text.contains('k')
    });
    findings.extend(short_flags.map(|word| finding("curl -k").at(&word.span)));
    findings
}

fn finding(name: &str) -> Finding {
    Finding::new(&RULE, name, format!("`{}` turns off certificate checks.", crate::text::one_line(name, 60)))
}
