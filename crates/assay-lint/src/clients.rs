//! The clients, and where each keeps its configs.

use std::path::Path;

/// The paths of a client's files. `~/` is the home folder, and `APP/` the folder of application settings:
/// `~/Library/Application Support`, `%APPDATA%` or `~/.config`. A last part of `*` is any file of that folder.
#[derive(Debug)]
#[non_exhaustive]
pub struct Client {
    pub id: &'static str,
    pub user_files: &'static [&'static str],
    pub project_files: &'static [&'static str],
}

macro_rules! clients {
    ($($id:literal: [$($user:literal),*], [$($project:literal),*];)+) => {
        &[$(Client { id: $id, user_files: &[$($user),*], project_files: &[$($project),*] }),+]
    };
}

pub const CLIENTS: &[Client] = clients! {
    "claude-desktop": ["APP/Claude/claude_desktop_config.json"], [];
    "claude-code": [
        "~/.claude.json", "~/.mcp.json", "/etc/claude-code/managed-mcp.json",
        "/Library/Application Support/ClaudeCode/managed-mcp.json", "C:/Program Files/ClaudeCode/managed-mcp.json"
    ], [".mcp.json"];
    "cursor": ["~/.cursor/mcp.json"], [".cursor/mcp.json"];
    "vscode": [
        "APP/Code/User/mcp.json", "APP/Code/User/settings.json", "APP/Code - Insiders/User/mcp.json",
        "APP/Code - Insiders/User/settings.json"
    ], [".vscode/mcp.json", ".vscode/settings.json"];
    "windsurf": ["~/.codeium/windsurf/mcp_config.json", "~/.codeium/mcp_config.json", "~/.config/devin/mcp_config.json"],
        [".devin/mcp_config.json"];
    "cline": [
        "APP/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        "~/.cline/data/settings/cline_mcp_settings.json"
    ], [];
    "roo": ["APP/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"], [".roo/mcp.json"];
    "zed": ["~/.config/zed/settings.json", "APP/Zed/settings.json"], [".zed/settings.json"];
    "codex": ["~/.codex/config.toml", "/etc/codex/config.toml"], [".codex/config.toml"];
    "gemini": [
        "~/.gemini/settings.json", "/etc/gemini-cli/settings.json", "C:/ProgramData/gemini-cli/settings.json",
        "/Library/Application Support/GeminiCli/settings.json"
    ], [".gemini/settings.json"];
    "opencode": ["~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"],
        ["opencode.json", "opencode.jsonc"];
    "continue": ["~/.continue/config.yaml", "~/.continue/mcpServers/*"], [".continue/mcpServers/*"];
    "goose": ["~/.config/goose/config.yaml", "APP/Block/goose/config/config.yaml"], [];
    "kiro": ["~/.kiro/settings/mcp.json"], [".kiro/settings/mcp.json"];
    "amazon-q": ["~/.aws/amazonq/mcp.json", "~/.aws/amazonq/default.json", "~/.aws/amazonq/agents/*"],
        [".amazonq/mcp.json", ".amazonq/default.json"];
    "copilot-cli": ["~/.copilot/mcp-config.json"], [".github/mcp.json"];
};

/// The client that keeps a file at `path`, wherever the home or the project is.
pub fn owner_of(path: &Path) -> Option<&'static Client> {
    CLIENTS.iter().find(|client| {
        client.user_files.iter().chain(client.project_files).any(|pattern| {
            let pattern = pattern.trim_start_matches("~/").trim_start_matches("APP/");
            match pattern.strip_suffix("/*") {
                Some(folder) => path.parent().is_some_and(|parent| parent.ends_with(folder)),
                None => path.ends_with(pattern),
            }
        })
    })
}
