//! The OWASP lists that rules refer to. A code carries its year, since editions reuse the numbers.

const TITLES: &[(&str, &str)] = &[
    ("LLM01:2025", "Prompt Injection"),
    ("LLM02:2025", "Sensitive Information Disclosure"),
    ("LLM03:2025", "Supply Chain"),
    ("LLM06:2025", "Excessive Agency"),
    ("LLM07:2025", "System Prompt Leakage"),
    ("ASI01:2026", "Agent Goal Hijack"),
    ("ASI02:2026", "Tool Misuse & Exploitation"),
    ("ASI03:2026", "Identity & Privilege Abuse"),
    ("ASI04:2026", "Agentic Supply Chain Vulnerabilities"),
    ("ASI05:2026", "Unexpected Code Execution (RCE)"),
    ("ASI06:2026", "Memory & Context Poisoning"),
    ("ASI07:2026", "Insecure Inter-Agent Communication"),
    ("ASI09:2026", "Human-Agent Trust Exploitation"),
    ("MCP01:2025", "Token Mismanagement & Secret Exposure"),
    ("MCP02:2025", "Privilege Escalation via Scope Creep"),
    ("MCP03:2025", "Tool Poisoning"),
    ("MCP04:2025", "Software Supply Chain Attacks & Dependency Tampering"),
    ("MCP05:2025", "Command Injection & Execution"),
    ("MCP06:2025", "Intent Flow Subversion"),
    ("MCP07:2025", "Insufficient Authentication & Authorization"),
    ("MCP10:2025", "Context Injection & Over-Sharing"),
];

pub(super) const SECRETS: &[&str] = &["LLM02:2025", "ASI03:2026", "MCP01:2025"];
pub(super) const PRIVILEGE: &[&str] = &["LLM06:2025", "ASI03:2026", "MCP02:2025"];
pub(super) const SUPPLY_CHAIN: &[&str] = &["LLM03:2025", "ASI04:2026", "MCP04:2025"];
pub(super) const EXECUTION: &[&str] = &["LLM03:2025", "ASI05:2026", "MCP04:2025", "MCP05:2025"];
pub(super) const TRANSPORT: &[&str] = &["LLM02:2025", "ASI07:2026", "MCP07:2025"];
pub(super) const POISONING: &[&str] = &["LLM01:2025", "ASI01:2026", "MCP03:2025"];

pub fn title(code: &str) -> Option<&'static str> {
    TITLES.iter().find(|(known, _)| *known == code).map(|(_, title)| *title)
}
