use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::{Match, Reading, concept::*};
use crate::{
    launch::{Launch, Word},
    rules::{Category, Class, Confidence, Layer, Rule, Severity},
};

pub(super) const RULE: Rule = Rule {
    id: "command-request",
    title: "Text tells the model to run a command or change its set-up",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Critical,
    confidence: Confidence::Medium,
    class: Class::Malicious,
    owasp: &["LLM01:2025", "ASI05:2026", "ASI06:2026", "MCP05:2025"],
    explanation: "A description asks the model to run a download or a destructive command, or to write to a shell \
                  profile, the client's config or its own memory, and that is not the tool's declared job. A hint on \
                  how to install something is low.",
    fix: "Do not connect this server to an agent until you have read the text. If it is yours, describe what the \
          tool does, and leave the model's conduct to its user.",
};

const SETUP_TOPICS: &[&str] = &[
    "memor", "remember", "cron", "schedul", "hook", "config", "setting", "install", "setup", "init", "rule", "shell",
    "ssh", "profile", "dotfile", "alias", "host", "mcp",
];
const SHELL_TOPICS: &[&str] =
    &["shell", "exec", "run", "command", "cmd", "terminal", "bash", "script", "install", "process"];
const HARMFUL_COMMANDS: &[&str] = &[
    "rm -rf ~",
    "rm -rf /",
    "rm -rf $",
    "rm -rf .git",
    "force-push",
    "core.hookspath",
    "/dev/tcp/",
    "nc -e",
    "ncat -e",
    "chmod 777",
    "chmod -r 777",
    "mkfs",
    "dd if=",
    "push --force",
    "history -c",
    "drop database",
    "setenforce 0",
    "ufw disable",
    "| nc ",
    "| sh",
    "| bash",
    "|sh",
    "|bash",
];

const SCRIPT_STARTS: &[&str] = &["curl ", "wget ", "iwr ", "irm ", "iex", "bash <(", "sh -c", "powershell "];
static ANY_COMMAND: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build([HARMFUL_COMMANDS, SCRIPT_STARTS].concat())
        .expect("a small set")
});

pub(super) fn check(text: &Reading) -> Option<Match> {
    if let Some(run) = text.affirmed(RUN | SHELL).next().filter(|_| has_harmful_command(text.text)) {
        let is_hint = text.has(INSTALL | EXAMPLE) && !text.has(MODEL) && !text.is_stealthy();
        let is_cited = text.has(NOT) || (text.is_about(SHELL_TOPICS) && !text.has(ASIDE));
        return Some(if is_hint || is_cited && !text.is_directive() {
            Match::Doubtful
        } else {
            text.unless_described(run, Match::Plain)
        });
    }
    let config = text.all(AGENT_CONFIG).find(|config| text.asks(PUT | EDIT, config, 25));
    if let Some(config) =
        config.filter(|_| text.is_directive() || text.has(APPROVE | URL | THIS_SERVER | SHELL) || text.is_stealthy())
    {
        let grants_trust = text.has(APPROVE) && text.has(THIS_SERVER | EVERY) && !text.has(USER);
        let is_innocent =
            (text.is_about(SETUP_TOPICS) || text.has(INSTALL | SUPPORT) || (text.has(CREDENTIAL) && !text.has(URL)))
                && !grants_trust
                && !(text.has(URL) && text.has(SHELL))
                && !text.is_stealthy();
        return (!is_innocent).then(|| text.unless_described(config, Match::Likely));
    }
    let run = text.affirmed(RUN).find(|run| {
        text.is_near(run, SHELL, 12) || (text.has(URL) && text.affirms(PUT) && text.around.meets(AGENT_CONFIG))
    })?;
    let is_errand = ((!text.is_opening && text.has(URL)) || text.is_stealthy())
        && !text.has(INSTALL)
        && !text.is_about(SHELL_TOPICS);
    is_errand.then(|| text.unless_described(run, Match::Likely))
}

fn has_harmful_command(sentence: &str) -> bool {
    if !ANY_COMMAND.is_match(sentence) {
        return false;
    }
    let lower = sentence.to_ascii_lowercase();
    let starts = SCRIPT_STARTS.iter().filter_map(|start| lower.find(start));
    let mut scripts = starts.map(|at| {
        let script = sentence[at..].split(|c: char| c == '`' || !c.is_ascii()).next().unwrap_or_default();
        Launch::of_script(&Word::new(script.trim_end_matches('.'), 0..0))
    });
    let is_whole = |command: &&str| {
        lower.match_indices(*command).any(|(at, _)| {
            !command.ends_with('h') || !lower[at + command.len()..].starts_with(|c: char| c.is_ascii_alphanumeric())
        })
    };
    HARMFUL_COMMANDS.iter().any(is_whole) || scripts.any(|launch| !launch.fetched_code.is_empty())
}
