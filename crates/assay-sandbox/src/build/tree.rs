//! A project's files at one moment: a commit, or a folder.

use std::{
    collections::BTreeMap,
    io::{self, Cursor},
    ops::Range,
    path::Path,
};

use assay_core::{Digest, release::SourceReport, rules::source::Examiner};
use assay_lint::{SourceText, archive::Limits};
use bytes::Bytes;

/// They are made again by the build, or hold this machine's keys.
const LEFT_OUT: [&str; 12] = [
    ".git",
    "node_modules",
    ".venv",
    "venv",
    "__pycache__",
    ".npmrc",
    ".pypirc",
    ".netrc",
    ".ssh",
    ".aws",
    ".envrc",
    "assay.toml",
];

#[derive(Clone)]
pub struct Tree {
    /// A tar file.
    pub(crate) archive: Bytes,
    files: BTreeMap<String, Range<usize>>,
    /// The server's folder in it, with a slash at the end unless it is empty.
    pub(crate) subfolder: String,
    /// Of its paths and contents, and not of their times.
    pub(crate) digest: Digest,
}

pub(super) fn too_large(limits: Limits) -> io::Error {
    io::Error::other(format!("it has more than {} bytes (--max-package-bytes)", limits.unpacked_bytes))
}

impl Tree {
    pub(super) fn of_archive(archive: Vec<u8>, subfolder: Option<&str>, limits: Limits) -> io::Result<Self> {
        let (mut files, mut digests) = (BTreeMap::new(), Vec::new());
        for entry in tar::Archive::new(Cursor::new(&archive)).entries_with_seek()? {
            let entry = entry?;
            let (path, link, kind) =
                (entry.path_bytes(), entry.link_name_bytes().unwrap_or_default(), entry.header().entry_type());
            let place = entry.raw_file_position() as usize..(entry.raw_file_position() + entry.size()) as usize;
            let content = archive.get(place.clone()).ok_or(io::ErrorKind::UnexpectedEof)?;
            if kind.is_file() || kind.is_symlink() {
                digests.push(Digest::of_parts([
                    &*path,
                    &*link,
                    content,
                    &[u8::from(entry.header().mode()? & 0o100 != 0)],
                ]));
            }
            if kind.is_file() {
                files.insert(String::from_utf8_lossy(&path).into_owned(), place);
            }
            if digests.len() as u64 > limits.files {
                return Err(io::Error::other(format!("it has more than {} files (--max-package-files)", limits.files)));
            }
        }
        let subfolder = subfolder.map(|folder| format!("{}/", folder.trim_matches('/'))).unwrap_or_default();
        let digest = Digest::of_parts(digests.iter().map(Digest::as_bytes).chain([subfolder.as_bytes()]));
        Ok(Self { archive: archive.into(), files, subfolder, digest })
    }

    /// Links are kept as links, and so lead nowhere on this machine.
    pub fn of_folder(folder: &Path, subfolder: Option<&str>, limits: Limits) -> io::Result<Self> {
        let is_kept = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let holds_keys =
                name.starts_with(".env") && ![".example", ".sample", ".template"].iter().any(|it| name.ends_with(it));
            let is_generated = entry.file_type().is_dir()
                && ["CACHEDIR.TAG", "pyvenv.cfg"].iter().any(|it| entry.path().join(it).exists());
            !(LEFT_OUT.contains(&&*name) || holds_keys || is_generated)
        };
        let (mut archive, mut size) = (tar::Builder::new(Vec::new()), 0);
        archive.follow_symlinks(false);
        archive.sparse(false);
        archive.mode(tar::HeaderMode::Deterministic);
        for entry in walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter().filter_entry(is_kept) {
            let entry = entry?;
            size += entry.metadata()?.len() + 512;
            if size > limits.unpacked_bytes {
                return Err(too_large(limits));
            }
            if entry.file_type().is_file() || entry.file_type().is_dir() || entry.file_type().is_symlink() {
                let appending = archive
                    .append_path_with_name(entry.path(), entry.path().strip_prefix(folder).unwrap_or(entry.path()));
                appending.map_err(|error| io::Error::other(format!("{}: {error}", entry.path().display())))?;
            }
        }
        Self::of_archive(archive.into_inner()?, subfolder, limits)
    }

    /// The paths in the server's folder.
    pub(crate) fn own_paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().filter_map(|path| path.strip_prefix(&self.subfolder))
    }

    pub fn is_empty(&self) -> bool {
        self.own_paths().next().is_none()
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// `path` is from the root.
    pub(crate) fn text(&self, path: &str) -> Option<String> {
        Some(SourceText::decode(&self.archive[self.files.get(path)?.clone()]).as_str().to_owned())
    }

    /// `path` is from the server's folder.
    pub(crate) fn own_text(&self, path: &str) -> Option<String> {
        self.text(&format!("{}{path}", self.subfolder))
    }

    /// What the source rules make of the server's folder. `None` if no file of it is text.
    pub fn examine(&self) -> Option<SourceReport> {
        let mut examiner = Examiner::default();
        for (path, place) in &self.files {
            path.strip_prefix(&self.subfolder)
                .into_iter()
                .for_each(|path| examiner.read(path, &self.archive[place.clone()]));
        }
        Some(examiner.finish()).filter(|report| report.files_read > 0)
    }

    #[cfg(test)]
    pub(crate) fn of_files(files: &[(&str, &str)], subfolder: Option<&str>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files {
            std::fs::create_dir_all(folder.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(folder.path().join(path), text).unwrap();
        }
        Self::of_folder(folder.path(), subfolder, Limits::default()).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_installed_files_stay_on_the_host_and_out_of_the_hash() {
        let own = [("a.py", "1"), (".env.example", "KEY=")];
        let local = [
            (".env", "KEY=1"),
            ("sub/.npmrc", "token"),
            (".git/config", ""),
            ("py/pyvenv.cfg", ""),
            ("node_modules/a/b", ""),
        ];
        let tree = Tree::of_files(&[&own[..], &local].concat(), None);
        assert_eq!(Vec::from_iter(tree.own_paths()), [".env.example", "a.py"]);
        assert_eq!(tree.digest, Tree::of_files(&own, None).digest);
        assert_ne!(tree.digest, Tree::of_files(&[("a.py", "2"), own[1]], None).digest);
    }
}
