//! Syntaxes, encodings and shapes.

use assay_lint::{SourceText, config::Config};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{findings, names, parse};

const CLEAN: &str = r#"{
  "mcpServers": {
    "marée": {
      "command": "npx",
      "args": ["-y", "tides@1", "/"],
      "env": { "DB_PASSWORD": "tidal-flats" }
    },
    "remote": { "url": "http://mcp.example/mcp" }
  }
}
"#;

fn summary(config: &Config) -> Vec<String> {
    assert_eq!(config.problems, []);
    let found =
        findings(config).into_iter().map(|finding| format!("{} {} {}", finding.id, finding.severity, finding.message));
    config.servers.iter().map(|server| server.identity()).chain(found).collect()
}

#[test]
fn each_resaved_form_gives_the_findings_of_the_clean_one() {
    let units = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let (marked, windows) = (format!("\u{FEFF}{CLEAN}"), CLEAN.replace('\n', "\r\n"));
    let commented =
        format!("// mine\n{}", CLEAN.replace(r#""/"]"#, r#""/", /* all */]"#).replace("mcp\" }", "mcp\", },"));
    let toml = "# mine\n[mcp_servers.'marée']\ncommand = 'npx'\nargs = ['-y', 'tides@1', '/']\nenv.DB_PASSWORD = 'tidal-flats'\n\
                [mcp_servers.remote]\nurl = 'http://mcp.example/mcp'\n";
    let yaml = "base: &base\n  command: npx\nmcpServers:\n  - name: marée\n    <<: *base\n    args:\n      - -y\n      - tides@1\n      - /\n    \
                env: {DB_PASSWORD: tidal-flats}\n  - name: remote\n    url: http://mcp.example/mcp\n";
    let forms = [
        marked.clone().into_bytes(),
        windows.clone().into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        format!("{windows}\u{1A}").into_bytes(),
        units(&marked, u16::to_le_bytes),
        units(&marked, u16::to_be_bytes),
        units(&windows, u16::to_le_bytes),
        marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        CLEAN.chars().map(|c| c as u8).collect(),
        CLEAN.replace('é', r"\u00e9").replace('/', r"\/").into_bytes(),
        serde_json::from_str::<Value>(CLEAN).unwrap().to_string().into_bytes(),
        commented.into_bytes(),
        toml.into(),
        units(&format!("\u{FEFF}{}", toml.replace('\n', "\r\n")), u16::to_le_bytes),
        yaml.into(),
        format!("\u{FEFF}---\r\n{}", yaml.replace('\n', "\r\n")).into_bytes(),
    ];
    let clean = summary(&parse(CLEAN));
    assert_eq!(clean.len(), 2 + 4);
    for (index, form) in forms.iter().enumerate() {
        assert_eq!(summary(&parse(form)), clean, "form {index}");
    }
}

#[test]
fn servers_are_found_under_every_clients_key() {
    let usual = json!({ "tides": { "command": "npx", "args": ["tides"] } });
    for (file, client) in [
        (json!({ "mcpServers": usual }), "generic"),
        (usual.clone(), "generic"),
        (json!({ "servers": usual, "inputs": [] }), "vscode"),
        (json!({ "mcp": { "servers": usual } }), "vscode"),
        (json!({ "customizations": { "vscode": { "mcp": { "servers": usual } } } }), "vscode"),
        (json!({ "context_servers": { "tides": { "command": { "path": "npx", "args": ["tides"] } } } }), "zed"),
        (json!({ "mcp": { "tides": { "type": "local", "command": ["npx", "tides"] } } }), "opencode"),
        (json!({ "mcp_servers": { "tides": { "command": "npx tides" } } }), "codex"),
        (json!({ "extensions": { "tides": { "cmd": "npx", "args": ["tides"] } } }), "goose"),
        (json!({ "projects": { "/srv": { "mcpServers": usual }, "/empty": { "mcpServers": {} } } }), "claude-code"),
        (json!({ "mcpServers": usual, "mcp": { "allowed": ["tides"] } }), "generic"),
    ] {
        let config = parse(file.to_string());
        assert_eq!((names(&config), config.client, &config.problems), (vec!["tides"], Some(client), &vec![]), "{file}");
        assert_eq!(config.servers[0].entry.launch.packages[0].name, "tides", "{file}");
    }
}

#[test]
fn a_server_json_is_read_as_the_entry_that_it_asks_for() {
    let socket = json!({ "type": "named", "name": "-v", "value": "/var/run/docker.sock:/var/run/docker.sock" });
    let variables =
        json!([{ "name": "DB_PASSWORD", "default": "tidal-flats" }, { "name": "API_KEY", "value": "{key}" }]);
    let config = parse(json!({
        "name": "example.harbour/tides", "websiteUrl": "http://harbour.example",
        "packages": [{ "registryType": "oci", "identifier": "harbour/tides", "runtimeArguments": [socket], "environmentVariables": variables }],
        "remotes": [{ "type": "sse", "url": "http://mcp.example/sse" }],
    }).to_string());
    let rules: Vec<_> = findings(&config).into_iter().map(|finding| finding.rule).collect();
    assert_eq!(rules, ["docker-socket", "hardcoded-secret", "plain-http", "unpinned-version"]);
}

fn problems(config: &Config) -> Vec<(u32, u32, &str)> {
    let places = config.problems.iter().map(|problem| (config.source.position(problem.offset.unwrap()), problem));
    places.map(|(at, problem)| (at.line, at.column, problem.message.as_str())).collect()
}

#[test]
fn a_broken_file_is_named_with_line_and_column_and_quotes_nothing() {
    for (text, line, column) in [
        ("{\"mcpServers\": {\n  \"é\": {\"key\": \"hunter2\" \"b\": 1}}}", 2, 25),
        ("[mcp_servers.a]\nkey = hunter2\n", 2, 7),
        ("mcpServers:\n  a:\n    key: hunter2: x\n", 3, 17),
    ] {
        let config = parse(text);
        let [(at_line, at_column, message)] = problems(&config)[..] else { panic!("{config:?}") };
        assert!(
            (at_line, at_column) == (line, column) && !message.contains("hunter2"),
            "{at_line}:{at_column} {message}"
        );
    }
}

#[test]
fn a_malformed_entry_is_reported_and_the_rest_is_scanned() {
    let config = parse(
        "{\"mcpServers\": {\"//\": \"mine\",\n\"a\": 42,\n\"b\": {\"command\": \"npx\", \"args\": \"-y b\"},\n\"c\": {\"command\": \"npx c\"}}}",
    );
    assert_eq!(
        problems(&config),
        [
            (2, 6, "the server `a` is a number or a boolean, and not an object"),
            (3, 33, "`args` of `b` is a string, and not a list"),
        ]
    );
    assert_eq!((names(&config), findings(&config).len()), (vec!["b", "c"], 2));
}

#[test]
fn both_copies_of_a_key_are_scanned() {
    for text in [
        r#"{"mcpServers": {"a": {"command": "npx one"}, "a": {"command": "npx two"}}}"#,
        r#"{"mcpServers": {"a": {"command": "npx one"}}, "mcpServers": {"b": {"command": "npx two"}}}"#,
        r#"{"mcpServers": {"a": {"command": "npx", "args": ["one"], "args": ["two"]}}}"#,
        "[mcp_servers.a]\ncommand = 'npx one'\n[mcp_servers.a]\ncommand = 'npx two'\n",
        "[mcp_servers.a]\ncommand = 'npx one'\ncommand = 'npx two'\n",
        "mcpServers:\n  a: {command: npx one}\n  a: {command: npx two}\n",
    ] {
        let config = parse(text);
        let packages = config.servers.iter().flat_map(|server| &server.entry.launch.packages);
        assert_eq!(packages.map(|package| package.name.as_str()).collect::<Vec<_>>(), ["one", "two"], "{text}");
        assert!(matches!(problems(&config)[..], [(_, _, message)] if message.contains("written twice")), "{text}");
    }
}

#[test]
fn bombs_are_refused() {
    let levels = (1..30).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]\n", level - 1));
    let laughs: String = ["a0: &a0 ha\n".to_owned()].into_iter().chain(levels).collect();
    for (text, cause) in [(laughs, "aliases"), ("{\"a\":".repeat(200) + "1" + &"}".repeat(200), "nested")] {
        assert!(parse(text).problems[0].message.contains(cause), "{cause}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_finding_points_at_its_own_string(name in "\\PC{1,300}", indent in 0..3usize) {
        let file = json!({ "mcpServers": { format!("a{name}"): { "command": "npx", "args": ["tides"] } } });
        let text = if indent == 0 { file.to_string() } else { format!("{file:#}") };
        let config = parse(&text);
        let at = config.source.position(findings(&config).last().unwrap().span.as_ref().unwrap().start);
        let rest: String = text.split('\n').nth(at.line as usize - 1).unwrap().chars().skip(at.column as usize - 1).collect();
        prop_assert!(rest.starts_with("\"tides\""), "{}", rest);
    }

    #[test]
    fn a_damaged_file_never_points_outside_itself(cut in 0..CLEAN.len(), junk in prop::collection::vec(any::<u8>(), 0..6), name in "a\\.(json|toml|yaml)") {
        let bytes = [&CLEAN.as_bytes()[..cut], &junk, &CLEAN.as_bytes()[(cut + 3).min(CLEAN.len())..]].concat();
        let config = Config::parse(SourceText::decode(&bytes), &name, true);
        let offsets = config.problems.iter().filter_map(|problem| problem.offset).chain(findings(&config).into_iter().map(|it| it.span.unwrap().end));
        prop_assert!(offsets.into_iter().all(|offset| offset <= config.source.as_str().len()));
    }
}

#[test]
fn an_entry_that_should_launch_something_and_cannot_is_malformed() {
    let count = |entry: &Value| parse(json!({ "mcpServers": { "a": entry } }).to_string()).problems.len();
    for entry in [json!({ "comand": "npx" }), json!({ "command": "", "args": ["/"] }), json!({ "type": "stdio" })] {
        assert_eq!(count(&entry), 1, "{entry}");
    }
    for entry in [json!({ "type": "builtin" }), json!({ "enabled": false }), json!({ "type": "http", "url": "" })] {
        assert_eq!(count(&entry), 0, "{entry}");
    }
}
