use url::{Host, Url};

use super::Entry;
use crate::{
    launch::Word,
    redact,
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text,
};

pub(super) const RULE: Rule = Rule {
    id: "plain-http",
    title: "Traffic to the server is not encrypted",
    layer: Layer::Config,
    category: Category::InsecureTransport,
    severity: Severity::Medium,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::TRANSPORT,
    explanation: "The endpoint, or an address that the launch command or a variable names, uses http:// or ws://. \
                  Anyone on the path can read the traffic and change the tools. It is high when credentials are \
                  sent, and low for an endpoint on a private network. Loopback is not reported.",
    fix: "Use the https:// address.",
};

const PRIVATE_ENDINGS: &[&str] = &[".local", ".internal", ".lan", ".home.arpa", ".svc", ".ts.net", ".test"];
const ADDRESS_NAMES: &[&str] = &["url", "uri", "endpoint", "host", "registry", "index"];

#[derive(PartialEq)]
enum Distance {
    ThisMachine,
    PrivateNetwork,
    Internet,
}

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let sends_credentials = || {
        let is_header = |name: &str| {
            ["authorization", "x-api-key", "api-key", "bearer_token_env_var"]
                .iter()
                .any(|header| name.eq_ignore_ascii_case(header))
        };
        entry
            .settings
            .iter()
            .any(|setting| is_header(&setting.name) || setting.value.text.starts_with("Authorization:"))
    };
    let mut findings = Vec::new();
    for word in &entry.urls {
        let Some((url, distance)) = unencrypted(with_default(&word.text)) else { continue };
        let severity = match distance {
            Distance::ThisMachine => continue,
            Distance::PrivateNetwork => Severity::Low,
            Distance::Internet if sends_credentials() || redact::names_a_credential(&url) => Severity::High,
            Distance::Internet => Severity::Medium,
        };
        findings.push(finding(&url, word).rated(severity, Confidence::High));
    }

    let is_address = |name: &str| ADDRESS_NAMES.iter().any(|ending| name.to_ascii_lowercase().ends_with(ending));
    let named = entry.settings.iter().filter(|setting| setting.value.text.contains("://") && is_address(&setting.name));
    for word in entry.launch.arguments().chain(named.map(|setting| &setting.value)) {
        let addresses = text::addresses(&word.text).filter_map(unencrypted);
        let public = addresses.filter(|(_, distance)| *distance == Distance::Internet);
        findings.extend(public.map(|(url, _)| finding(&url, word).rated(Severity::Medium, Confidence::Medium)));
    }
    findings
}

/// The default of `${NAME:-default}`, or else the text itself.
fn with_default(text: &str) -> &str {
    text.strip_prefix("${").and_then(|rest| rest.split_once(":-")?.1.split('}').next()).unwrap_or(text)
}

fn unencrypted(address: &str) -> Option<(Url, Distance)> {
    let url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "ws"))?;
    let (is_local, is_private) = match url.host()? {
        Host::Ipv4(ip) => {
            let is_shared_range = ip.octets()[0] == 100 && ip.octets()[1] & 0xC0 == 64;
            (ip.is_loopback() || ip.is_unspecified(), ip.is_private() || ip.is_link_local() || is_shared_range)
        }
        Host::Ipv6(ip) => (ip.is_loopback() || ip.is_unspecified(), ip.is_unique_local() || ip.is_unicast_link_local()),
        // Where a variable or a blank leads is unknown.
        Host::Domain(name) if name.contains(['$', '{', '_']) || name.starts_with("your") || is_a_namespace(name) => {
            return None;
        }
        Host::Domain(name) => (
            name.rsplit('.').next() == Some("localhost")
                || matches!(name, "host.docker.internal" | "host.containers.internal"),
            !name.contains('.') || PRIVATE_ENDINGS.iter().any(|ending| name.ends_with(ending)),
        ),
    };
    let distance = match (is_local, is_private) {
        (true, _) => Distance::ThisMachine,
        (_, true) => Distance::PrivateNetwork,
        _ => Distance::Internet,
    };
    Some((url, distance))
}

/// XML and RDF name their vocabularies with addresses that nobody fetches.
fn is_a_namespace(host: &str) -> bool {
    host.starts_with("schemas.")
        || ["w3.org", "schema.org", "purl.org", "xmlns.com"].iter().any(|name| host.ends_with(name))
}

fn finding(url: &Url, word: &Word) -> Finding {
    let host = text::one_line(url.host_str().unwrap_or_default(), 100);
    Finding::new(&RULE, &host, format!("It talks to {host} without encryption.")).at(&word.span)
}
