//! Finding the files that may be configs.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use crate::clients::{self, CLIENTS};

/// Folders of other people's code and of build output.
const SKIPPED_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    "node_modules",
    "target",
    ".venv",
    "venv",
    "site-packages",
    "__pycache__",
    ".tox",
    ".next",
    ".cache",
];
const ENDINGS: &[&str] = &["json", "jsonc", "json5", "toml", "yaml", "yml", "code-workspace"];

/// How a file came to be looked at, which decides how much benefit of the doubt it gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The user named it.
    Named,
    /// A client keeps its config there.
    UsualPlace,
    /// It lies in a folder that was walked. It counts only if it has a config's shape.
    Walked,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    pub path: PathBuf,
    pub reason: Reason,
    /// Whether it is one of this user's own files, and no project's.
    pub is_private: bool,
}

/// A user's folders.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Folders {
    pub home: Option<PathBuf>,
    /// Where applications keep settings, on any system. Those that do not exist cost nothing.
    pub applications: Vec<PathBuf>,
}

impl Folders {
    pub fn of_this_user() -> Self {
        let mut folders = std::env::home_dir().map(Self::under).unwrap_or_default();
        let moved =
            ["APPDATA", "XDG_CONFIG_HOME"].into_iter().filter_map(std::env::var_os).filter(|path| !path.is_empty());
        folders.applications.extend(moved.map(PathBuf::from));
        folders
    }

    pub fn under(home: PathBuf) -> Self {
        let applications =
            [".config", "Library/Application Support", "AppData/Roaming"].map(|folder| home.join(folder));
        Self { home: Some(home), applications: applications.into() }
    }

    /// This user's config files that exist.
    fn files(&self) -> Vec<PathBuf> {
        let expand = |pattern: &str| match (
            pattern.strip_prefix("APP/").or(pattern.strip_prefix("~/.config/")),
            pattern.strip_prefix("~/"),
        ) {
            (Some(rest), _) => self.applications.iter().map(|folder| folder.join(rest)).collect(),
            (_, Some(rest)) => self.home.iter().map(|home| home.join(rest)).collect(),
            _ => Vec::from_iter(Some(PathBuf::from(pattern)).filter(|path| path.is_absolute())),
        };
        CLIENTS
            .iter()
            .flat_map(|client| client.user_files)
            .flat_map(|pattern| expand(pattern))
            .flat_map(existing)
            .collect()
    }
}

/// The file at `pattern`, or with a last part of `*` each file of that folder that could be a config.
fn existing(pattern: PathBuf) -> Vec<PathBuf> {
    let Some(folder) = pattern.parent().filter(|_| pattern.ends_with("*")) else {
        // What cannot even be looked at is kept, so that the scan says so.
        let is_absent =
            |error: io::Error| matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory);
        let is_there = pattern.metadata().map_or_else(|error| !is_absent(error), |found| found.is_file());
        return Vec::from_iter(is_there.then_some(pattern));
    };
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> = entries.filter(|path| could_be_config(path)).collect();
    files.sort();
    files
}

fn could_be_config(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    // `.mcp.json.example` is a config too.
    let endings = name.split('.').skip(1);
    endings.clone().any(|ending| ENDINGS.contains(&ending))
        || (name.contains("mcp") && endings.clone().all(|ending| matches!(ending, "txt" | "conf" | "mcp")))
}

/// What a search turned up.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Found {
    pub candidates: Vec<Candidate>,
    /// Folders that could not be listed.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// `folder` and those above it in its repository, where clients look too. Outside a repository, only `folder`.
pub fn up_to_repository_root(folder: &Path) -> impl Iterator<Item = &Path> {
    let root = folder.ancestors().position(|folder| folder.join(".git").exists());
    folder.ancestors().take(root.unwrap_or_default() + 1)
}

/// Every config of this user, and of the project that `working_folder` is in.
pub fn usual(folders: &Folders, working_folder: &Path) -> Found {
    let mut found = Found::default();
    let mut add = |path, reason| found.candidates.push(Candidate { path, reason, is_private: false });
    folders.files().into_iter().for_each(|path| add(path, Reason::UsualPlace));

    for folder in up_to_repository_root(working_folder) {
        let patterns = CLIENTS.iter().flat_map(|client| client.project_files);
        patterns.flat_map(|pattern| existing(folder.join(pattern))).for_each(|path| add(path, Reason::UsualPlace));
        ["server.json", "mcp.json"]
            .into_iter()
            .flat_map(|name| existing(folder.join(name)))
            .for_each(|path| add(path, Reason::Walked));
    }
    if let Some(plugins) =
        folders.home.as_ref().map(|home| home.join(".claude/plugins/cache")).filter(|folder| folder.is_dir())
    {
        found.walk(&plugins, |path| path.ends_with(".mcp.json"));
    }
    found.settle(folders)
}

/// These files, and the configs under these folders.
pub fn at(paths: &[PathBuf], folders: &Folders) -> Found {
    let mut found = Found::default();
    for path in paths {
        match path.is_dir() {
            true => found.walk(path, could_be_config),
            false => found.candidates.push(Candidate { path: path.clone(), reason: Reason::Named, is_private: false }),
        }
    }
    found.settle(folders)
}

/// What is under `folder`. Configs are often hidden or ignored by git, so neither is skipped. Links to folders
/// are not followed.
pub(crate) fn own_files(folder: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let is_skipped =
        |entry: &walkdir::DirEntry| entry.depth() > 0 && SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name);
    WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(move |entry| !is_skipped(entry))
}

impl Found {
    fn walk(&mut self, folder: &Path, is_wanted: fn(&Path) -> bool) {
        for entry in own_files(folder) {
            match entry {
                Ok(entry) if is_wanted(entry.path()) && entry.path().is_file() => {
                    let reason =
                        if clients::owner_of(entry.path()).is_some() { Reason::UsualPlace } else { Reason::Walked };
                    self.candidates.push(Candidate { path: entry.into_path(), reason, is_private: false });
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(folder).to_owned();
                    self.unreadable.extend(error.into_io_error().map(|cause| (path, cause)));
                }
            }
        }
    }

    /// Keeps each file once, however it was reached, and marks the user's own.
    fn settle(mut self, folders: &Folders) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let own: HashSet<_> = folders.files().iter().map(|path| real(path)).collect();
        let mut seen = HashSet::new();
        self.candidates.retain_mut(|candidate| {
            let path = real(&candidate.path);
            candidate.is_private = own.contains(&path);
            seen.insert(path)
        });
        self
    }
}
