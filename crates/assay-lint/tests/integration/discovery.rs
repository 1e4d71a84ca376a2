//! Finding configs, and leaving other files alone.

use std::{collections::BTreeSet, fs, path::Path};

use assay_lint::{
    clients::CLIENTS,
    config::{Config, DEFAULT_MOST_BYTES},
    discovery::{self, Folders, Found},
};

const CONFIG: &str = r#"{"mcpServers": {"a": {"command": "tides"}}}"#;

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn read(found: &Found) -> Vec<Config> {
    found.candidates.iter().filter_map(|candidate| Config::read(candidate, DEFAULT_MOST_BYTES)).collect()
}

#[test]
fn all_sixteen_clients_are_found_on_each_system() {
    for applications in [".config", "Library/Application Support", "AppData/Roaming"] {
        let (home, project) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for client in CLIENTS {
            let path = client.user_files[0].replace("APP", applications).replace("~/", "");
            write(&home.path().join(path), CONFIG);
        }
        write(&project.path().join(".git/HEAD"), "");
        write(&project.path().join(".cursor/mcp.json"), CONFIG);
        write(&project.path().join("app/.continue/mcpServers/a.json"), CONFIG);

        let configs = read(&discovery::usual(&Folders::under(home.path().into()), &project.path().join("app")));
        let clients = |is_private| -> BTreeSet<_> {
            configs
                .iter()
                .filter(|config| config.servers[0].entry.is_private == is_private)
                .map(|config| config.client.unwrap())
                .collect()
        };
        assert_eq!((clients(true).len(), clients(false)), (16, ["continue", "cursor"].into()), "{applications}");
    }
}

#[test]
fn a_folder_gives_what_has_a_configs_shape_whatever_its_name() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("docs/anything.json", CONFIG),
        (".hidden/team.mcp.json.example", CONFIG),
        ("bare.json", r#"{"a": {"type": "http", "url": "https://a.example"}}"#),
        ("broken.json", r#"{"mcpServers": {"#),
        ("node_modules/a/.mcp.json", CONFIG),
        ("package.json", r#"{"name": "a", "mcpServers": "./.mcp.json", "scripts": {"command": "x"}}"#),
        ("schema.json", r#"{"properties": {"mcpServers": {"type": "object"}}}"#),
        ("asyncapi.yaml", "servers:\n  production: {url: 'mq.example', protocol: amqp}\n"),
        ("compose.yaml", "services:\n  a: {command: npx mcp-thing}\n"),
        ("helm.yaml", "{{- if .Values.mcp }}\nmcpServers: {{ .Values.servers }}\n"),
        ("tasks.json", r#"{"build": {"command": "npx", "args": ["tsc"]}}"#),
    ] {
        write(&folder.path().join(name), text);
    }
    let found = discovery::at(&[folder.path().into(), folder.path().join("docs/anything.json")], &Folders::default());
    let counts: Vec<_> = read(&found).iter().map(|config| (config.servers.len(), config.problems.len())).collect();
    assert_eq!(counts, [(1, 0), (1, 0), (0, 1), (1, 0)]);
}
