//! One file of a package, and what kind it is.

use std::{collections::HashMap, sync::LazyLock};

use regex::bytes::Regex;
use serde_json::value::RawValue;

use crate::{json, rules::Finding, text::one_line};

const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".py", ".pth", ".sh", ".ps1"];
/// Folders and name parts of what is shipped but not run.
const ASIDE_WORDS: &[&str] = &[
    "test",
    "tests",
    "testing",
    "testdata",
    "spec",
    "specs",
    "fixture",
    "fixtures",
    "mock",
    "mocks",
    "example",
    "examples",
    "sample",
    "samples",
    "doc",
    "docs",
    "demo",
    "template",
    "templates",
    "md",
    "mdx",
    "rst",
    "map",
    "metadata",
    "snap",
];
/// The hooks that npm runs when a package is installed from a registry.
const INSTALL_HOOKS: &[&str] = &["preinstall", "install", "postinstall"];

static EVALUATION: LazyLock<Regex> =
    LazyLock::new(|| super::pattern(r"[^.\w](?:eval|exec|new Function)\(\s*(?:await\s+)?(\w+)"));

pub(super) struct File<'a> {
    pub(super) path: &'a str,
    pub(super) text: &'a str,
}

pub(super) fn is_script(path: &str) -> bool {
    SCRIPT_ENDINGS.iter().any(|ending| path.ends_with(ending)) && !path.ends_with(".d.ts")
}

impl File<'_> {
    pub(super) fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    /// Whether it is a test, an example or documentation, where made-up keys belong.
    pub(super) fn is_aside(&self) -> bool {
        self.name() == "PKG-INFO"
            || self
                .path
                .split(['/', '.', '_', '-'])
                .any(|word| ASIDE_WORDS.iter().any(|aside| word.eq_ignore_ascii_case(aside)))
    }

    /// Code in a folder named `test` runs as well as any, if something imports it.
    pub(super) fn is_code(&self) -> bool {
        is_script(self.path) || self.text.starts_with("#!")
    }

    /// Its lines that are not comments, if it is code that is meant to run.
    pub(super) fn code_lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().take(if self.is_code() && !self.is_aside() { usize::MAX } else { 0 });
        lines
            .map(str::trim_start)
            .filter(|line| !["//", "#", "* ", "/*"].iter().any(|start| line.starts_with(start)) || line.len() > 1000)
    }

    /// What it makes run at installation: a name, and the command or code.
    pub(super) fn install_scripts(&self) -> Vec<(String, String)> {
        let line_with = |test: fn(&str) -> bool| {
            self.text.lines().find(|line| test(line)).map(|line| (self.name().to_owned(), line.to_owned()))
        };
        match self.path {
            "package.json" => {
                // npm takes numbers and nesting that a `Value` cannot hold, so the other fields stay unparsed.
                let fields = |json| serde_json::from_str::<HashMap<String, &RawValue>>(json).unwrap_or_default();
                let manifest = json::replace_lone_surrogates(self.text);
                let scripts = fields(&manifest).get("scripts").map(|scripts| fields(scripts.get())).unwrap_or_default();
                let hooks = INSTALL_HOOKS.iter().filter_map(|hook| {
                    Some(((*hook).to_owned(), serde_json::from_str(scripts.get(*hook)?.get()).ok()?))
                });
                hooks.collect()
            }
            "setup.py" => line_with(|line| line.contains("cmdclass")).into_iter().collect(),
            // Python runs such a line at every start, in every program of the environment.
            path if path.ends_with(".pth") => line_with(|line| line.starts_with("import ")).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Where a variable that `assignment` captures is evaluated a few lines later.
    pub(super) fn evaluation_of(&self, assignment: &Regex) -> Option<usize> {
        const REACH: usize = 400;
        let bytes = self.text.as_bytes();
        assignment.captures_iter(bytes).find_map(|found| {
            let (name, end) = (&found[1], found.get_match().end());
            let mut calls = EVALUATION.captures_iter(&bytes[end..bytes.len().min(end + REACH)]);
            calls.find(|call| &call[1] == name).map(|call| end + call.get_match().end())
        })
    }

    pub(super) fn locate(&self, finding: Finding, offset: usize) -> Finding {
        let before = &self.text.as_bytes()[..offset.min(self.text.len())];
        let line = memchr::memchr_iter(b'\n', before).count() as u32 + 1;
        Finding { line: Some(line), ..finding.in_place(one_line(self.path, 200)) }
    }
}
