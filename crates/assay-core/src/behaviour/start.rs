//! How a built server is started.

use serde::Serialize;

use crate::{
    install::launch::{settings, steers_a_launcher, words},
    record::{Origin, Package},
};

/// In an argument or a value, `<NAME>` stands for a setting, which gets a decoy value.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Start {
    /// Which of the package's programs, if it is not the obvious one.
    pub program: Option<String>,
    /// Further Python requirements, as `uvx --with` takes them.
    pub with: Vec<String>,
    /// The Python package's own extras.
    pub extras: Vec<String>,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The path at which it serves HTTP, if its record says that it does.
    pub http_path: Option<String>,
}

impl Start {
    pub fn of_package(package: &Package, origin: Origin) -> Self {
        let arguments = package.package_arguments.iter().flat_map(|argument| {
            let is_a_folder = argument.format.as_deref() == Some("filepath") && argument.input.given().is_none();
            let filled = move |word: String| match is_a_folder && word.starts_with('<') {
                true => super::places::WORK.to_owned(),
                false => word,
            };
            words(argument, origin).into_iter().map(filled)
        });
        let after_scheme = package.transport.url.as_deref().and_then(|url| url.split_once("://"));
        let mut start = Self {
            arguments: arguments.collect(),
            http_path: after_scheme.and_then(|(_, rest)| Some(rest[rest.find('/')?..].to_owned())),
            ..Self::default()
        };
        settings(&package.environment_variables, origin).into_iter().for_each(|(name, value)| start.set(&name, &value));
        start
    }

    /// Sets a variable, unless it could hide the decoys or change what is run.
    pub fn set(&mut self, name: &str, value: &str) {
        if !steers_a_launcher(name) && !name.is_empty() && !name.contains(['=', '\0']) {
            self.variables.retain(|(known, _)| known != name);
            self.variables.push((name.to_owned(), value.to_owned()));
        }
    }
}

/// What stands for the setting `name` in a [`Start`].
pub fn placeholder(name: &str) -> String {
    format!("<{}>", name.trim_start_matches('-').to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}
