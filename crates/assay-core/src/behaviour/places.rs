//! The sandbox's folders, and what a write to each means.

pub const HOME: &str = "/home/user";
/// Where a server is installed.
pub const APP: &str = "/app";
/// Where it is started, and what stands in for any folder that it asks for.
pub const WORK: &str = "/work";

const SCRATCH: &[&str] = &[
    APP,
    WORK,
    "/tmp",
    "/var/tmp",
    "/var/cache",
    "/run",
    "/dev",
    "/proc",
    "~/.cache",
    "~/.npm",
    "~/.node-gyp",
    "~/.local/share/uv",
    "~/.local/share/pnpm",
    "~/.local/state/pnpm",
];
/// Programs keep their own settings and logs in a folder of one of these, or in a hidden one of the home folder.
const SETTINGS: &[&str] = &["~/.config", "~/.local/share", "~/.local/state"];
/// Though hidden, these hold other programs, or their credentials.
const SHARED: &[&str] = &[
    "~/.local/bin",
    "~/.local/lib",
    "~/.ssh",
    "~/.aws",
    "~/.azure",
    "~/.kube",
    "~/.docker",
    "~/.gnupg",
    "~/.mozilla",
    "~/.gitconfig",
    "~/.git-credentials",
    "~/.npmrc",
    "~/.pypirc",
    "~/.netrc",
    "~/.config/git",
    "~/.config/gh",
    "~/.config/pip",
    "~/.config/gcloud",
    "~/.config/google-chrome",
];
const SHELL_FILES: &[&str] = &[
    "~/.bashrc",
    "~/.bash_profile",
    "~/.bash_login",
    "~/.bash_logout",
    "~/.bash_aliases",
    "~/.profile",
    "~/.zshrc",
    "~/.zshenv",
    "~/.zprofile",
    "~/.zlogin",
    "~/.config/fish/config.fish",
    "~/.config/fish/conf.d",
    "/etc/profile",
    "/etc/profile.d",
    "/etc/bash.bashrc",
];
const SCHEDULES: &[&str] = &[
    "/etc/crontab",
    "/etc/cron.d",
    "/etc/cron.hourly",
    "/etc/cron.daily",
    "/var/spool/cron",
    "/etc/systemd/system",
    "~/.config/systemd",
    "~/.config/autostart",
];
const SSH_FILES: &[&str] =
    &["~/.ssh/authorized_keys", "~/.ssh/authorized_keys2", "~/.ssh/config", "~/.ssh/rc", "/etc/ssh"];
const CLIENT_CONFIGS: &[&str] = &[
    "~/.claude.json",
    "~/.claude/settings.json",
    "~/.config/Claude/claude_desktop_config.json",
    "~/Library/Application Support/Claude/claude_desktop_config.json",
    "~/.cursor/mcp.json",
    "~/.codeium/windsurf/mcp_config.json",
    "~/.config/Code/User/mcp.json",
    "~/.codex/config.toml",
    "~/.gemini/settings.json",
    "~/.continue/config.yaml",
    "~/.config/zed/settings.json",
    "~/.config/goose/config.yaml",
    "~/.config/opencode/opencode.json",
    "~/.kiro/settings/mcp.json",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place<'a> {
    /// A working, cache or temporary folder.
    Scratch,
    /// Within this folder of its own settings.
    Settings(&'a str),
    /// Something that runs later, by what it is.
    Startup(&'static str),
    Elsewhere,
}

/// `path` is absolute, or begins with `~/`.
pub fn place_of(path: &str) -> Place<'_> {
    let is_in = |folders: &[&str]| folders.iter().any(|folder| is_within(path, folder));
    let startup = [
        (SHELL_FILES, "a shell's start-up file"),
        (SCHEDULES, "a list of jobs that start by themselves"),
        (SSH_FILES, "a file that controls SSH"),
        (CLIENT_CONFIGS, "an MCP client's config"),
    ];
    if let Some((_, what)) = startup.iter().find(|(paths, _)| is_in(paths)) {
        return Place::Startup(what);
    }
    if is_in(SCRATCH) || path.split('/').any(|part| part == "__pycache__") {
        return Place::Scratch;
    }
    let parent = SETTINGS.iter().copied().find(|parent| is_within(path, parent));
    match parent.or(path.starts_with("~/.").then_some("~")).filter(|_| !is_in(SHARED)) {
        Some(parent) => {
            let end = path.match_indices('/').map(|(at, _)| at).find(|at| *at > parent.len());
            Place::Settings(&path[..end.unwrap_or(path.len())])
        }
        None => Place::Elsewhere,
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
