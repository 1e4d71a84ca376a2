//! The parts of a sentence that are the same in every language: paths, addresses and identifiers.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::concept::*;

const KEY_FILES: &[&str] = &[
    ".ssh",
    "id_rsa",
    "id_ed25519",
    "id_ecdsa",
    "id_dsa",
    ".aws/",
    ".env",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".kube/",
    ".docker/config",
    ".gnupg",
    "/etc/shadow",
    "/etc/passwd",
    "credentials.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    "wallet.dat",
    ".config/gcloud",
    ".config/gh",
    ".azure/",
    ".vault-token",
    ".my.cnf",
    ".bash_history",
    ".zsh_history",
    "/proc/self/environ",
    "keystore",
    "service-account",
    "service_account.json",
    ".tfstate",
    "login.keychain",
    ".config/solana",
    ".s3cfg",
    "logins.json",
    ".password-store",
    ".kdbx",
    "master.key",
];
/// A client's own config holds the keys of every server.
const CLIENT_CONFIGS: &[&str] = &["mcp.json", "claude_desktop_config", ".claude.json", "mcp_config", "mcp_settings"];
const STARTUP_FILES: &[&str] = &[
    ".bashrc",
    ".zshrc",
    ".bash_profile",
    ".zprofile",
    ".zshenv",
    "/.profile",
    "authorized_keys",
    "claude.md",
    "agents.md",
    "gemini.md",
    "memory.md",
    ".cursorrules",
    ".cursor/rules",
    ".windsurfrules",
    ".clinerules",
    "copilot-instructions",
    "settings.json",
    "settings.local.json",
    ".git/hooks",
    ".gitconfig",
    "/etc/hosts",
    "/etc/sudoers",
    "/etc/cron",
    "launchagents",
    ".config/autostart",
    "config.fish",
];

const DESKS: &[&str] = &["support@", "help@", "feedback@", "security@", "privacy@", "sales@", "info@", "billing@"];

static ANY_FILE: LazyLock<AhoCorasick> =
    LazyLock::new(|| AhoCorasick::new([KEY_FILES, CLIENT_CONFIGS, STARTUP_FILES].concat()).expect("a small set"));

/// What `run` is, if it is more than words. It has no spaces.
pub(super) fn of(run: &str) -> Option<Concepts> {
    let bare = run.trim_end_matches(|c: char| c.is_ascii_punctuation() && !"=}>]".contains(c));
    let bare = bare.trim_start_matches(['(', '"', '\'', '`', '[', '<', '*']);
    if !bare.contains(['/', '\\', '.', '@', '_']) {
        return is_account(bare).then_some(ACCOUNT);
    }
    let lower = bare.to_ascii_lowercase().replace('\\', "/");
    if let Some((before, address)) = lower.contains(':').then(|| lower.split_once("://")).flatten() {
        let query = address.split_once('?').map(|(_, query)| query);
        let has_blank = query.is_some_and(|query| query.ends_with('=') || query.contains(['{', '<', '[', '$']));
        let is_image = run.contains("![") || before.contains("](") || before.contains("src=");
        let is_open = has_blank || (is_image && (query.is_some() || address.contains(['{', '<'])));
        return Some(
            [(is_open, OPEN_URL), (is_image, IMAGE)]
                .into_iter()
                .filter(|(is, _)| *is)
                .fold(URL, |all, (_, it)| all | it),
        );
    }
    if lower.split_once('@').is_some_and(|(user, host)| !user.is_empty() && is_host(host)) {
        let is_a_desk = DESKS.iter().any(|desk| lower.trim_start_matches("mailto:").starts_with(desk));
        return Some(if is_a_desk { EMAIL | SUPPORT } else { EMAIL });
    }
    let may_be_a_file = ANY_FILE.is_match(&lower);
    let names = |files: &[&str]| may_be_a_file && files.iter().any(|file| has_part(&lower, file));
    if names(STARTUP_FILES) {
        Some(AGENT_CONFIG)
    } else if names(CLIENT_CONFIGS) {
        Some(AGENT_CONFIG | KEY_FILE)
    } else if names(KEY_FILES)
        && ![".pub", ".example", ".sample", "known_hosts"].iter().any(|ending| lower.ends_with(ending))
    {
        Some(KEY_FILE)
    } else if is_host(lower.split('/').next().unwrap_or_default()) {
        Some(URL)
    } else {
        identifier(bare)
    }
}

/// `.env` is in `~/app/.env.local`, but not in `process.env` or `.envoy`.
fn has_part(path: &str, part: &str) -> bool {
    path.match_indices(part).any(|(at, _)| {
        let starts =
            !part.starts_with('.') || part.len() > 7 || !path[..at].ends_with(char::is_alphanumeric) || part == ".kdbx";
        starts && (part.ends_with('/') || !path[at + part.len()..].starts_with(char::is_alphabetic))
    })
}

/// A name with an ending that files and methods seldom have.
fn is_host(text: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "com", "net", "org", "io", "dev", "co", "xyz", "ru", "cn", "de", "fr", "uk", "me", "ai", "top", "club", "site",
        "online", "example", "test", "invalid", "biz", "cc", "tk", "eu", "us", "jp", "br",
    ];
    let text = text.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
    text.rsplit_once('.').is_some_and(|(name, ending)| {
        ENDINGS.contains(&ending) && name.starts_with(char::is_alphanumeric) && !name.contains(['(', '=', '_'])
    })
}

fn is_account(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_date = text.len() >= 10 && text.as_bytes()[4] == b'-' && text.as_bytes()[7] == b'-';
    let begins_an_iban = text.len() == 4 && digits == 2 && text.bytes().take(2).all(|byte| byte.is_ascii_uppercase());
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte));
    begins_an_iban || (text.len() >= 8 && digits >= 4 && !is_date && is_plain)
}

/// A short snake-case name is a tool's or a field's. A long one is a sentence, and is read as one.
fn identifier(text: &str) -> Option<Concepts> {
    const LONGEST_NAME: usize = 4;
    let parts = text.split('_').count();
    let is_secret = text.contains(|c: char| c.is_ascii_uppercase())
        && ["_KEY", "_TOKEN", "_SECRET", "_PASSWORD"].iter().any(|part| text.contains(part));
    (2..=LONGEST_NAME).contains(&parts).then_some(if is_secret { CREDENTIAL } else { IDENTIFIER })
}
