use super::File;
use crate::{
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity},
    secrets, text,
};

pub(super) const RULE: Rule = Rule {
    id: "collector-host",
    title: "The code names an address that collects data",
    layer: Layer::Source,
    category: Category::Egress,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: &["LLM02:2025", "ASI04:2026", "MCP04:2025"],
    explanation: "The code has a complete address at a request catcher, an out-of-band testing service or a chat \
                  webhook. Stolen data is usually sent to such places. A bare domain, as in a block list, is not \
                  reported, and neither is an address with a blank in it.",
    fix: "Read what the code sends there.",
};

/// Services where a subdomain is one person's inbox,
pub(super) const BY_SUBDOMAIN: &[&str] = &[
    ".oastify.com",
    ".burpcollaborator.net",
    ".interact.sh",
    ".oast.fun",
    ".oast.pro",
    ".oast.live",
    ".oast.site",
    ".oast.online",
    ".oast.me",
    ".m.pipedream.net",
    ".requestcatcher.com",
    ".dnslog.cn",
    ".ceye.io",
];
/// and those where a path is.
const BY_PATH: &[&str] =
    &["webhook.site/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/", "api.telegram.org/bot"];

pub(super) fn check(file: &File) -> Vec<Finding> {
    let addresses = text::addresses(if file.is_code() { file.text } else { "" });
    let findings = addresses.filter_map(|address| {
        let (_, rest) = address.split_once("://")?;
        let host = rest.split(['/', ':', '?']).next()?;
        let by_subdomain = BY_SUBDOMAIN.iter().find_map(|service| Some((*service, host.strip_suffix(service)?)));
        let (service, inbox) = by_subdomain
            .or_else(|| BY_PATH.iter().find_map(|service| Some((*service, rest.strip_prefix(service)?))))?;
        let is_real = inbox.len() >= 8
            && inbox.contains(|c: char| c.is_ascii_digit())
            && !inbox.contains(['{', '$', '%'])
            && !inbox.contains("12345");
        // The rest of a webhook's address is its key.
        let service = service.trim_start_matches('.').split('/').next()?;
        let finding = Finding::new(&RULE, service, format!("Its code names an inbox at {service}."));
        is_real.then(|| file.locate(finding, secrets::range_in(file.text, address).start))
    });
    findings.take(super::MOST_MATCHES).collect()
}
