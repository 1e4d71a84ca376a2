//! Credentials that their issuers give a recognisable form.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use super::{Secret, literal};

const PRIVATE_KEY: &str = "PRIVATE KEY-----";
const SIGNED_TOKEN: &str = "eyJ";

/// Each prefix, the least that follows it, and what it is.
const SHAPES: &[(&str, usize, &str)] = &[
    ("ghp_", 30, "a GitHub token"),
    ("gho_", 30, "a GitHub token"),
    ("ghu_", 30, "a GitHub token"),
    ("ghs_", 30, "a GitHub token"),
    ("ghr_", 30, "a GitHub token"),
    ("github_pat_", 30, "a GitHub token"),
    ("glpat-", 20, "a GitLab token"),
    ("sk-ant-", 24, "an Anthropic key"),
    ("sk-proj-", 24, "an OpenAI key"),
    ("sk-svcacct-", 24, "an OpenAI key"),
    ("sk-or-", 24, "an OpenRouter key"),
    ("sk-", 20, "an API key"),
    ("sk_live_", 16, "a Stripe key"),
    ("rk_live_", 16, "a Stripe key"),
    ("sk_test_", 16, "a Stripe test key"),
    ("whsec_", 24, "a webhook secret"),
    ("xoxb-", 20, "a Slack token"),
    ("xoxp-", 20, "a Slack token"),
    ("xoxa-", 20, "a Slack token"),
    ("xoxc-", 20, "a Slack token"),
    ("xapp-", 20, "a Slack token"),
    ("AKIA", 16, "an AWS access key"),
    ("ASIA", 16, "an AWS access key"),
    ("AIza", 35, "a Google API key"),
    ("GOCSPX-", 24, "a Google client secret"),
    ("npm_", 36, "an npm token"),
    ("pypi-AgE", 50, "a PyPI token"),
    ("hf_", 30, "a Hugging Face token"),
    ("ntn_", 30, "a Notion token"),
    ("lin_api_", 30, "a Linear key"),
    ("figd_", 30, "a Figma token"),
    ("sbp_", 36, "a Supabase token"),
    ("sb_secret_", 20, "a Supabase key"),
    ("sntrys_", 30, "a Sentry token"),
    ("sntryu_", 30, "a Sentry token"),
    ("tvly-", 24, "a Tavily key"),
    ("pplx-", 30, "a Perplexity key"),
    ("gsk_", 40, "a Groq key"),
    ("xai-", 40, "an xAI key"),
    ("dop_v1_", 60, "a DigitalOcean token"),
    ("dckr_pat_", 24, "a Docker Hub token"),
    ("shpat_", 30, "a Shopify token"),
    ("glsa_", 30, "a Grafana token"),
    ("ATATT3", 60, "an Atlassian token"),
    ("SG.", 60, "a SendGrid key"),
    (SIGNED_TOKEN, 60, "a signed token"),
    (PRIVATE_KEY, 0, "a private key"),
];

static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let mut builder = AhoCorasick::builder();
    builder.match_kind(MatchKind::LeftmostLongest).build(SHAPES.iter().map(|(prefix, ..)| prefix)).expect("a small set")
});

/// The credentials in `text` that need no name to be recognised.
pub fn by_shape(text: &str) -> Vec<Secret> {
    const SHORTEST: usize = 20;
    if text.len() < SHORTEST {
        return Vec::new();
    }
    let (mut found, mut covered) = (Vec::new(), 0);
    for hit in PREFIXES.find_iter(text) {
        let (prefix, least, kind) = SHAPES[hit.pattern()];
        let is_inside_a_word = text[..hit.start()].ends_with(|c: char| c.is_ascii_alphanumeric() || "+_".contains(c));
        if hit.start() < covered || (is_inside_a_word && prefix != PRIVATE_KEY) {
            continue;
        }
        let rest = &text[hit.end()..];
        let length = if prefix == PRIVATE_KEY { key_length(rest) } else { token_length(prefix, least, rest) };
        if let Some(length) = length {
            covered = hit.end() + length;
            found.push(Secret { range: hit.start()..covered, kind, is_certain: true });
        }
    }
    found
}

fn token_length(prefix: &str, least: usize, rest: &str) -> Option<usize> {
    const LONGEST: usize = 4096;
    let is_dotted = matches!(prefix, SIGNED_TOKEN | "SG.");
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte) || (is_dotted && *byte == b'.');
    let body = &rest[..rest.bytes().take(LONGEST).take_while(is_part).count()];
    let fits = match prefix {
        "AKIA" | "ASIA" => {
            body.len() == least && body.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        }
        SIGNED_TOKEN => body.contains(".eyJ") && body.split('.').nth(2).is_some_and(|signature| signature.len() >= 16),
        // These also begin ordinary names, such as `npm_config_registry` and `sk-learn-server`.
        "sk-" | "npm_" | "hf_" | "xai-" => body.split(['-', '_']).any(|part| part.len() >= 20),
        _ => true,
    };
    (body.len() >= least && fits && !literal::is_blank(body)).then_some(body.len())
}

/// A header with no key under it is only a string that a program looks for.
fn key_length(rest: &str) -> Option<usize> {
    let rest = &rest[..rest.floor_char_boundary(16 << 10)];
    let body = &rest[..rest.find("-----").unwrap_or(rest.len())];
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let first_line =
        body.trim_start_matches(|c: char| !is_base64(c)).split(|c| !is_base64(c)).find(|run| run.len() > 1)?;
    (first_line.len() >= 40 && !literal::is_blank(first_line)).then_some(body.len())
}
