//! What a client would do with an entry: the command that it starts, or the address and headers that it uses.

use std::{collections::BTreeMap, path::PathBuf};

use assay_core::{
    behaviour::{Start, placeholder, places::WORK},
    launch::{Launch, Requirement, Word, plain_package},
    redact::{self, MASK, Secrets},
};
use serde_json::Value;

use super::{LaunchLine, Variables, line::slow_hash};

/// What a launcher needs to find its programs, its caches and its registry. A server gets nothing else unasked,
/// since in CI the rest is other jobs' secrets.
const INHERITED: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "TERM",
    "LANG",
    "TZ",
    "TMPDIR",
    "TEMP",
    "TMP",
    "APPDATA",
    "LOCALAPPDATA",
    "USERPROFILE",
    "USERNAME",
    "HOMEDRIVE",
    "HOMEPATH",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "COMSPEC",
    "PATHEXT",
    "PROGRAMFILES",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "VIRTUAL_ENV",
    "PYENV_ROOT",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
];
const INHERITED_PREFIXES: &[&str] = &["LC_", "XDG_", "NPM_CONFIG_", "PIP_", "UV_"];

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    Command { words: Vec<String>, environment: BTreeMap<String, String>, folder: PathBuf },
    Endpoint { url: String, headers: Vec<(String, String)> },
}

pub struct Invocation {
    pub route: Route,
    /// Their values are never to be shown.
    credentials: Vec<String>,
}

struct Reader<'a> {
    entry: &'a Value,
    variables: &'a Variables,
    credentials: Vec<String>,
}

impl Invocation {
    /// The error says what is missing.
    pub fn of(entry: &Value, line: &LaunchLine, variables: &Variables) -> Result<Self, String> {
        let mut reader = Reader { entry, variables, credentials: line.secrets.clone() };
        let is_remote = entry["type"].as_str().is_some_and(|kind| !matches!(kind, "stdio" | "local"));
        let route = match (reader.find(&["command", "cmd"]), reader.find(&["httpUrl", "url", "serverUrl", "uri"])) {
            (command, Some(Value::String(url))) if command.is_none() || is_remote => reader.endpoint(url)?,
            (Some(command), _) => reader.command(command)?,
            _ => return Err("it has neither a command nor an address".to_owned()),
        };
        reader.credentials.sort_unstable();
        reader.credentials.dedup();
        Ok(Self { route, credentials: reader.credentials })
    }

    /// The package that `line` starts, and how, with nothing of this machine: decoys take the place of its keys,
    /// and the sandbox's folder that of any path. `None` if the sandbox cannot do the same as its launcher.
    pub fn in_sandbox(line: &LaunchLine) -> Option<(Requirement, Start)> {
        let variables =
            Variables { workspace: WORK.into(), home: WORK.into(), are_decoys: true, ..Variables::default() };
        let Route::Command { words, environment, .. } = Self::of(&line.shown, line, &variables).ok()?.route else {
            return None;
        };
        // Beside further requirements, uv may settle on another version than the registry's latest.
        let (package, mut start) =
            plain_package(&words).filter(|(package, start)| package.is_exact || start.with.is_empty())?;
        if start.with.iter().any(|it| it.contains(MASK) || it.contains("://")) {
            return None;
        }
        for (name, value) in &environment {
            start.set(name, value);
            start.variables.iter().find(|(known, _)| known == name)?;
        }
        let arguments = start.arguments.iter_mut().map(|word| ("ARGUMENT", word));
        for (name, text) in arguments.chain(start.variables.iter_mut().map(|(name, value)| (&**name, value))) {
            *text = text.replace(MASK, &placeholder(name));
            let flag =
                text.split_once('=').filter(|(flag, _)| flag.starts_with('-')).map_or(0, |(flag, _)| flag.len() + 1);
            let path = &text[flag..];
            if path.starts_with(['/', '~'])
                || path.starts_with("./")
                || path.starts_with("..")
                || path.get(1..3) == Some(":\\")
            {
                let is_file = std::path::Path::new(path).extension().is_some();
                *text = format!("{}{WORK}{}", &text[..flag], if is_file { "/file" } else { "" });
            }
        }
        Some((package, start))
    }

    /// See [`super::Locked::credentials`].
    pub fn credentials_mark(&self, name: &str) -> Option<String> {
        (!self.credentials.is_empty()).then(|| hex::encode(&slow_hash(name, &self.credentials)[..2]))
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        self.credentials.iter().for_each(|value| secrets.consider("secret", value));
        secrets
    }

    pub fn packages(&self) -> Vec<Requirement> {
        let Route::Command { words, .. } = &self.route else { return Vec::new() };
        let words: Vec<_> = words.iter().map(|word| Word::new(word, 0..0)).collect();
        words.split_first().map(|(program, arguments)| Launch::parse(program, arguments).packages).unwrap_or_default()
    }
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().or(item["name"].as_str()).unwrap_or_default())
}

impl<'a> Reader<'a> {
    /// The first of `keys` in the entry, or in an object into which some client nests them.
    fn find(&self, keys: &[&str]) -> Option<&'a Value> {
        let entry = self.entry;
        let holders = [entry, &entry["transport"], &entry["config"], &entry["command"], &entry["requestOptions"]];
        holders
            .into_iter()
            .flat_map(|holder| keys.iter().map(move |key| &holder[key]))
            .find(|value| !value.is_null() && *value != "")
    }

    fn pairs(&self, keys: &[&str]) -> Vec<(&'a str, &'a str)> {
        let fields = self.find(keys).and_then(Value::as_object).into_iter().flatten();
        fields.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect()
    }

    /// `setting` is the name under which `text` stands.
    fn expand(&mut self, setting: &str, text: &str) -> Result<String, String> {
        let expanded = self.variables.expand(text, |variable, value| {
            let is_named = redact::is_credential_name(setting) || redact::is_credential_name(variable);
            let is_a_path = std::path::Path::new(value).is_absolute();
            if !is_a_path && (is_named || redact::looks_like_token(value)) {
                self.credentials.push(value.to_owned());
            }
            self.credentials
                .extend(assay_core::secrets::find("", value).into_iter().map(|found| value[found.range].to_owned()));
        });
        expanded.map_err(|name| format!("the variable {name} is not set"))
    }

    fn endpoint(&mut self, url: &str) -> Result<Route, String> {
        let mut headers = Vec::new();
        for (name, value) in self.pairs(&["headers", "http_headers"]) {
            headers.push((name.to_owned(), self.expand(name, value)?));
        }
        for (name, variable) in self.pairs(&["env_http_headers"]) {
            headers.push((name.to_owned(), self.expand(name, &format!("${{{variable}}}"))?));
        }
        if let Some(variable) = self.find(&["bearer_token_env_var"]).and_then(Value::as_str) {
            headers.push(("Authorization".to_owned(), self.expand("token", &format!("Bearer ${{{variable}}}"))?));
        }
        Ok(Route::Endpoint { url: self.expand("", url.trim())?, headers })
    }

    fn command(&mut self, command: &'a Value) -> Result<Route, String> {
        let arguments = self.find(&["args"]).into_iter().flat_map(texts).map(str::to_owned);
        let written: Vec<_> = match command.as_str().or(command["path"].as_str()) {
            Some(program) => self.words_of(program).into_iter().chain(arguments).collect(),
            None => texts(command).map(str::to_owned).chain(arguments).collect(),
        };
        let flags =
            [""].into_iter().chain(written.iter().map(|word| if word.starts_with('-') { word.as_str() } else { "" }));
        let words = flags.zip(&written).map(|(flag, word)| self.expand(flag, word)).collect::<Result<_, _>>()?;

        let Variables { environment: ours, passed, workspace, .. } = self.variables;
        let is_inherited = |name: &String| {
            let upper = name.to_ascii_uppercase();
            let is_usual =
                INHERITED.contains(&upper.as_str()) || INHERITED_PREFIXES.iter().any(|it| upper.starts_with(it));
            is_usual && !assay_core::secrets::is_credential_name(name)
        };
        let mut environment: BTreeMap<_, _> = ours
            .iter()
            .filter(|(name, _)| is_inherited(name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        // `docker run -e NAME` hands on a variable by its name.
        let handed_on =
            written.windows(2).filter(|pair| matches!(pair[0].as_str(), "-e" | "--env")).map(|pair| pair[1].as_str());
        let named = self.find(&["env_vars", "env_keys"]).into_iter().flat_map(texts);
        for name in handed_on.chain(named).chain(passed.iter().map(String::as_str)) {
            environment.extend(
                self.expand(name, &format!("${{{name}}}"))
                    .ok()
                    .filter(|_| ours.contains_key(name))
                    .map(|it| (name.to_owned(), it)),
            );
        }
        for (name, value) in self.pairs(&["env", "environment", "envs"]) {
            environment.insert(name.to_owned(), self.expand(name, value)?);
        }
        let folder = self.find(&["cwd"]).and_then(Value::as_str).map(|folder| self.expand("", folder)).transpose()?;
        Ok(Route::Command {
            words,
            environment,
            folder: folder.map_or(workspace.clone(), |folder| workspace.join(folder)),
        })
    }

    /// Some clients take a whole line as the command.
    fn words_of(&self, command: &str) -> Vec<String> {
        let is_one_program = command.contains('\\') || self.variables.workspace.join(command).is_file();
        shlex::split(command).filter(|_| !is_one_program).unwrap_or_else(|| vec![command.to_owned()])
    }
}
