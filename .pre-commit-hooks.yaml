- id: assay-scan
  name: Assay scan
  description: Check MCP client configs for secrets and risky launch commands. It needs `assay` on the PATH.
  entry: assay scan
  language: system
  require_serial: true
  files: |
    (?x)(^|/)(
      \.mcp\.json | opencode\.jsonc? | \.(cursor|vscode|roo|amazonq|github|kiro/settings)/mcp\.json |
      \.(zed|gemini|vscode)/settings\.json | \.codex/config\.toml | \.continue/mcpServers/[^/]+ |
      claude_desktop_config\.json | mcp_config\.json
    )$
