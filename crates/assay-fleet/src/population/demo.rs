//! A few made-up servers, one for each thing that Assay can find.

use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Behaviour, Population};
use crate::{
    github::Repository,
    mcp::{Mcp, Style},
    packages::Package,
    registry::{record, with_field, with_official},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    server: Vec<Demo>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Demo {
    name: String,
    title: String,
    description: String,
    /// Each version with its age in days, oldest first.
    versions: Vec<(String, i64)>,
    /// `modern`, `sessions`, `stateless`, `sse`, `sign_in`, `not_mcp` or `unreachable`.
    endpoint: Option<String>,
    instructions: Option<String>,
    /// Name, effect (`reads`, `writes`, `destroys` or nothing), parameters, description.
    #[serde(default)]
    tools: Vec<(String, String, String, String)>,
    /// `REGISTRY:NAME`, and weekly downloads.
    package: Option<(String, u64)>,
    repository: Option<DemoRepository>,
    deprecated: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DemoRepository {
    path: String,
    stars: u64,
    license: Option<String>,
    #[serde(default)]
    archived: bool,
    #[serde(default)]
    names_server: bool,
}

impl Population {
    pub fn demo() -> Self {
        let file: File = toml::from_str(include_str!("demo.toml")).expect("the demo's file is checked by a test");
        let mut population = Self::default();
        for (host, demo) in file.server.iter().enumerate() {
            population.add_demo(host, demo);
        }
        population
    }

    fn add_demo(&mut self, host: usize, demo: &Demo) {
        let ago = |days| Utc::now() - TimeDelta::days(days);
        let (first, latest) = (&demo.versions[0], &demo.versions[demo.versions.len() - 1]);
        let mut fields = vec![("title", json!(demo.title)), ("description", json!(demo.description))];
        if let Some(kind) = &demo.endpoint {
            let url = self.add_endpoint(host, "/mcp".to_owned(), demo.behaviour(kind));
            fields.push((
                "remotes",
                json!([{ "type": if kind == "sse" { "sse" } else { "streamable-http" }, "url": url }]),
            ));
        }
        if let Some((key, weekly_downloads)) = &demo.package {
            let (registry, name) = key.split_once(':').unwrap_or_default();
            fields.push(("packages", json!([{ "registryType": registry, "identifier": name, "version": latest.0 }])));
            self.packages.add(
                key,
                Package {
                    version: latest.0.clone(),
                    weekly_downloads: *weekly_downloads,
                    built_from: None,
                    publisher: None,
                },
            );
        }
        if let Some(DemoRepository { path, stars, license, archived, names_server }) = &demo.repository {
            fields.push(("repository", json!({ "url": format!("https://github.com/{path}"), "source": "github" })));
            let repository = Repository {
                full_name: path.clone(),
                stars: *stars,
                license: license.clone(),
                archived: *archived,
                created_at: Some(ago(first.1 + 20)),
                pushed_at: Some(ago(latest.1)),
                names_server: names_server.then(|| demo.name.clone()),
                ..Repository::default()
            };
            self.github.add(path, repository);
        }
        for (version, days) in &demo.versions {
            let published = with_official(record(&demo.name, version, ago(*days)), "isLatest", *version == latest.0);
            let mut published =
                fields.iter().fold(published, |record, (key, value)| with_field(record, key, value.clone()));
            if let Some(message) = &demo.deprecated {
                published =
                    with_official(with_official(published, "status", "deprecated"), "statusMessage", message.as_str());
            }
            self.records.push(published.to_string());
        }
    }
}

impl Demo {
    fn behaviour(&self, kind: &str) -> Behaviour {
        let style = match kind {
            "sign_in" => return Behaviour::SignIn,
            "not_mcp" => return Behaviour::NotMcp,
            "unreachable" => return Behaviour::Unreachable,
            "modern" => Style::Modern,
            "sessions" => Style::Sessions,
            "sse" => Style::Sse,
            _ => Style::Stateless,
        };
        let tools = self.tools.iter().map(|(name, effect, parameters, description)| {
            let properties: Value =
                parameters.split_whitespace().map(|name| (name, json!({ "type": "string" }))).collect();
            let required: Vec<_> = parameters.split_whitespace().take(1).collect();
            let hints = (!effect.is_empty())
                .then(|| json!({ "readOnlyHint": effect == "reads", "destructiveHint": effect == "destroys" }));
            let schema = json!({ "type": "object", "properties": properties, "required": required });
            json!({ "name": name, "description": description, "inputSchema": schema, "annotations": hints })
        });
        let mut server = Mcp::new(style, tools.collect::<Value>());
        server.name.clone_from(&self.title);
        server.instructions.clone_from(&self.instructions);
        Behaviour::Open(server.into())
    }
}
