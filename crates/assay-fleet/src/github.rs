//! The parts of GitHub's REST and GraphQL APIs that tell about repositories.

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, Mutex, MutexGuard},
};

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::http::{Reply, Request};

#[derive(Debug, Clone, Default, Hash)]
pub struct Repository {
    pub full_name: String,
    pub stars: u64,
    pub forks: u64,
    pub license: Option<String>,
    pub homepage: Option<String>,
    pub archived: bool,
    pub fork: bool,
    pub created_at: Option<DateTime<Utc>>,
    pub pushed_at: Option<DateTime<Utc>>,
    /// The server that its `server.json` names, if it has one.
    pub names_server: Option<String>,
}

#[derive(Default)]
pub struct State {
    /// A repository's id is its place here.
    pub repositories: Vec<Option<Repository>>,
    /// Lower-case `owner/name`, old names too.
    pub ids: HashMap<String, usize>,
    /// Requests that were charged this hour: without a token, and with one.
    pub used: [u64; 2],
}

/// Clones share their state.
#[derive(Clone, Default)]
pub struct GitHub(Arc<Mutex<State>>);

impl GitHub {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Adds a repository that is found under `path`, which may be an old name of it. Returns its id.
    pub fn add(&self, path: &str, repository: Repository) -> usize {
        let mut state = self.state();
        let id = state.repositories.len();
        state.ids.extend([path, &repository.full_name].map(|name| (name.to_lowercase(), id)));
        state.repositories.push(Some(repository));
        id
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let has_token = request.header("authorization").is_some_and(|value| value.starts_with("Bearer "));
        let limit = if has_token { 5000 } else { 60 };
        let mut state = self.state();
        let used = &mut state.used[usize::from(has_token)];
        *used += 1;
        let (is_spent, remaining) = (*used > limit, limit.saturating_sub(*used));
        let reply = match request.path.as_str() {
            _ if request.header("user-agent").is_none() => Reply::status(403),
            "/graphql" if !has_token => Reply::status(401),
            "/graphql" if is_spent => {
                Reply::json(json!({ "errors": [{ "type": "RATE_LIMITED", "message": "API rate limit exceeded" }] }))
            }
            "/graphql" => state.graphql(request.json["query"].as_str().unwrap_or_default()),
            _ if is_spent => Reply::json(json!({ "message": "API rate limit exceeded" })).with_status(403),
            _ => state.rest(request).unwrap_or(Reply::json(json!({ "message": "Not Found" })).with_status(404)),
        };
        let reply = reply.header("x-ratelimit-limit", limit).header("x-ratelimit-remaining", remaining);
        reply.header("x-ratelimit-reset", Utc::now().timestamp() + 3600)
    }
}

impl State {
    fn by_id(&self, id: usize) -> Option<(usize, &Repository)> {
        Some((id, self.repositories.get(id)?.as_ref()?))
    }

    fn by_name(&self, owner: &str, name: &str) -> Option<(usize, &Repository)> {
        self.by_id(*self.ids.get(&format!("{owner}/{name}").to_lowercase())?)
    }

    fn rest(&self, request: &Request) -> Option<Reply> {
        let segments = request.segments();
        let (id, repository) = match segments.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            ["repositories", id] => self.by_id(id.parse().ok()?)?,
            ["repos", owner, name, "contents", "server.json"] => {
                return Some(Reply::json(manifest(self.by_name(owner, name)?.1)?));
            }
            ["repos", owner, name] => {
                let (id, repository) = self.by_name(owner, name)?;
                if !repository.full_name.eq_ignore_ascii_case(&format!("{owner}/{name}")) {
                    return Some(Reply::status(301).header("location", format!("/repositories/{id}")));
                }
                (id, repository)
            }
            _ => return None,
        };
        let mut hasher = DefaultHasher::new();
        repository.hash(&mut hasher);
        let etag = format!("W/\"{:x}\"", hasher.finish());
        let reply = if request.header("if-none-match") == Some(&etag) {
            Reply::status(304)
        } else {
            Reply::json(json!({
                "id": id, "node_id": format!("R_{id}"), "full_name": repository.full_name, "private": false,
                "description": null, "homepage": repository.homepage, "fork": repository.fork, "archived": repository.archived,
                "stargazers_count": repository.stars, "watchers_count": repository.stars, "forks_count": repository.forks,
                "created_at": repository.created_at, "pushed_at": repository.pushed_at,
                "license": repository.license.as_ref().map(|id| json!({ "spdx_id": id })),
            }))
        };
        Some(reply.header("etag", etag))
    }

    /// Understands one aliased `repository` or `node` field on each line of the query.
    fn graphql(&self, query: &str) -> Reply {
        let (mut data, mut errors) = (serde_json::Map::new(), Vec::new());
        for (alias, field) in query.lines().filter_map(|line| line.split_once(": ")) {
            let strings: Vec<_> = field.split('"').skip(1).step_by(2).collect();
            let found = match strings.as_slice() {
                [owner, name, ..] if field.starts_with("repository(") => self.by_name(owner, name),
                [id, ..] if field.starts_with("node(") => {
                    id.strip_prefix("R_").and_then(|id| self.by_id(id.parse().ok()?))
                }
                _ => continue,
            };
            if found.is_none() {
                errors.push(
                    json!({ "type": "NOT_FOUND", "path": [alias], "message": "Could not resolve to a Repository" }),
                );
            }
            data.insert(alias.to_owned(), found.map_or(Value::Null, |(id, repository)| node(id, repository, field)));
        }
        Reply::json(if errors.is_empty() { json!({ "data": data }) } else { json!({ "data": data, "errors": errors }) })
    }
}

fn manifest(repository: &Repository) -> Option<String> {
    repository.names_server.as_ref().map(|name| json!({ "name": name }).to_string())
}

fn node(id: usize, repository: &Repository, field: &str) -> Value {
    let mut node = json!({
        "databaseId": id, "id": format!("R_{id}"), "nameWithOwner": repository.full_name, "isPrivate": false,
        "description": null, "homepageUrl": repository.homepage, "isFork": repository.fork, "isArchived": repository.archived,
        "stargazerCount": repository.stars, "forkCount": repository.forks, "createdAt": repository.created_at, "pushedAt": repository.pushed_at,
        "licenseInfo": repository.license.as_ref().map(|id| json!({ "spdxId": id })),
    });
    if let Some((before, _)) = field.split_once(": object(expression: \"HEAD:server.json\")") {
        node[before.rsplit(' ').next().unwrap_or_default()] =
            manifest(repository).map(|text| json!({ "text": text })).into();
    }
    node
}
