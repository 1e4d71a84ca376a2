//! References to variables, in any client's spelling.

use std::{collections::HashMap, path::PathBuf, sync::LazyLock};

use regex::{Captures, Regex};

/// `${{ secrets.NAME }}`, `${…}`, `{env:NAME}`, and `$NAME`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{\{ *(?:secrets|env)\.([^ }]+) *\}\}|\$\{([^{}]+)\}|\{(env:[^{}]+)\}|\$([A-Z_][A-Z0-9_]+)")
        .expect("a constant pattern")
});

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Variables {
    pub environment: HashMap<String, String>,
    /// The project's folder.
    pub workspace: PathBuf,
    pub home: PathBuf,
    /// Further variables that every started server gets.
    pub passed: Vec<String>,
    /// Whether a variable without a default becomes a placeholder for a decoy.
    pub(super) are_decoys: bool,
}

impl Variables {
    /// `text` with its references filled in. `read` hears each variable that was used, with its value. The
    /// error is the name of one that is not set.
    pub(super) fn expand(&self, text: &str, mut read: impl FnMut(&str, &str)) -> Result<String, String> {
        let mut missing = None;
        let expanded = REFERENCE.replace_all(text, |found: &Captures| {
            let reference = found.iter().skip(1).flatten().next().map_or("", |part| part.as_str());
            let (name, default) =
                reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
            if let Some(place) = self.place(name) {
                return place;
            }
            let name = match name.split_once(':') {
                Some(("input", id)) => id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
                Some(("env", name)) => name.to_owned(),
                _ => name.to_owned(),
            };
            // CI gives a secret that it withholds as an empty value. Our own settings are no server's business.
            let value = self.environment.get(&name).filter(|value| !value.is_empty() && !name.starts_with("ASSAY_"));
            value.inspect(|value| read(&name, value));
            // A bare `$NAME` may be a shell's own, or a part of a password.
            let fallback = default.or(found.get(4).map(|_| &found[0]));
            value.map(String::as_str).or(fallback).map(str::to_owned).unwrap_or_else(|| {
                if self.are_decoys {
                    return assay_core::behaviour::placeholder(&name);
                }
                missing.get_or_insert(name);
                String::new()
            })
        });
        missing.map_or(Ok(expanded.into_owned()), Err)
    }

    fn place(&self, name: &str) -> Option<String> {
        let path = match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => self.workspace.as_os_str(),
            "workspaceFolderBasename" => self.workspace.file_name()?,
            "userHome" => self.home.as_os_str(),
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.as_ref(),
            _ => return None,
        };
        Some(path.to_string_lossy().into_owned())
    }
}
