//! What a launch command does: its shells and wrappers are unwrapped, and each launcher's own flags read.

mod container;
mod fetching;
mod flags;
mod launchers;
mod plain;
mod requirement;
mod shell;
mod wrappers;

use std::collections::HashSet;

pub use container::{Container, Mount};
pub use plain::plain_package;
pub use requirement::{Origin, Requirement};
use shell::{Dialect, Pipeline};

use crate::rules::Span;

/// Scripts inside scripts are followed this far.
const DEEPEST: usize = 12;

/// A word of a command, with the place of the string that it came from.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Word {
    pub text: String,
    pub span: Span,
}

impl Word {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), span }
    }

    fn part(&self, text: &str) -> Self {
        Self::new(text, self.span.clone())
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Launch {
    /// Every command that runs, wrapped or not, as its words.
    pub commands: Vec<Vec<Word>>,
    /// What is fetched from a registry and run.
    pub packages: Vec<Requirement>,
    pub containers: Vec<Container>,
    /// Variables that the command line itself sets, as `NAME=value`.
    pub assignments: Vec<Word>,
    /// Each place where a download is run as code: the address if there is one, else the downloader.
    pub fetched_code: Vec<Word>,
    /// A nested script is reached by several ways, and each level would double the work.
    scripts_read: HashSet<String>,
}

impl Launch {
    /// `command` may be a program, or a whole command line.
    pub fn parse(command: &Word, arguments: &[Word]) -> Self {
        let mut launch = Self::default();
        if is_one_program(&command.text) {
            launch.run([std::slice::from_ref(command), arguments].concat(), 0);
        } else {
            let mut pipelines = shell::parse(&with_program_quoted(command), Dialect::of_line(&command.text));
            if let Some(last) = pipelines.last_mut().and_then(|pipeline| pipeline.last_mut()) {
                last.words.extend_from_slice(arguments);
            }
            launch.run_pipelines(&pipelines, Dialect::Posix, 0);
        }
        launch
    }

    /// A shell script, such as an install hook.
    pub fn of_script(script: &Word) -> Self {
        let mut launch = Self::default();
        launch.run_script(script, Dialect::of_line(&script.text), 0);
        launch
    }

    /// Adds what another command of the same server does.
    pub fn extend(&mut self, other: Self) {
        self.commands.extend(other.commands);
        self.packages.extend(other.packages);
        self.containers.extend(other.containers);
        self.assignments.extend(other.assignments);
        self.fetched_code.extend(other.fetched_code);
    }

    fn run_script(&mut self, script: &Word, dialect: Dialect, depth: usize) {
        if depth < DEEPEST && self.scripts_read.insert(script.text.clone()) {
            self.run_pipelines(&shell::parse(script, dialect), dialect, depth + 1);
        }
    }

    fn run_pipelines(&mut self, pipelines: &[Pipeline], dialect: Dialect, depth: usize) {
        self.fetched_code.extend(fetching::in_script(pipelines, dialect));
        for script in pipelines.iter().filter_map(fetching::decoded_into_a_shell) {
            self.run_script(&script, dialect, depth);
        }
        for command in pipelines.iter().flatten() {
            self.run(command.words.clone(), depth);
            for script in &command.substitutions {
                self.run_script(script, dialect, depth);
            }
        }
    }

    fn run(&mut self, words: Vec<Word>, depth: usize) {
        let inner = wrappers::unwrap(&words, &mut self.assignments);
        if let Some((program, arguments)) = inner.split_first().filter(|_| depth < DEEPEST) {
            let name = program_name(&program.text);
            if inner.len() < words.len() && !is_one_program(&program.text) && arguments.is_empty() {
                // `ssh host "a | b"` and `env -S "a b"` leave a script where the program should be.
                self.run_script(program, Dialect::Posix, depth);
            } else if let Some((script, dialect)) = wrappers::script_of(&name, arguments) {
                self.run_script(&script, dialect, depth);
                // `sh -c "$(curl …)"` runs what the substitution prints.
                self.fetched_code.extend(fetching::printed_by(&script, dialect));
            } else if let Some(nested) = self.read_launcher(&name, arguments, depth) {
                self.run(nested, depth + 1);
            }
            self.fetched_code.extend(fetching::in_arguments(&name, arguments));
        }
        self.commands.push(words);
    }

    /// Every word after a program's name.
    pub fn arguments(&self) -> impl Iterator<Item = &Word> {
        self.commands.iter().flat_map(|words| words.iter().skip(1))
    }
}

/// `npx` for `C:\Program Files\nodejs\NPX.CMD`.
pub fn program_name(path: &str) -> String {
    let name = path.trim_matches(['"', ' ']).rsplit(['/', '\\']).next().unwrap_or_default().to_ascii_lowercase();
    let bare = [".exe", ".cmd", ".bat", ".ps1"].iter().find_map(|ending| name.strip_suffix(ending));
    bare.map_or_else(|| name.clone(), str::to_owned)
}

/// Windows runs `C:\Program Files\nodejs\npx.cmd -y tides` although the path has no quotes.
fn with_program_quoted(line: &Word) -> Word {
    let end = [".exe ", ".cmd ", ".bat "].iter().filter_map(|ending| line.text.find(ending)).min().map(|at| at + 4);
    match end.filter(|end| line.text.get(1..2) == Some(":") && is_one_program(&line.text[..*end])) {
        Some(end) => line.part(&format!("\"{}\"{}", &line.text[..end], &line.text[end..])),
        None => line.clone(),
    }
}

/// Whether a `command` is only a path, though it may have spaces, as `C:\Program Files\nodejs\npx.cmd` does.
fn is_one_program(command: &str) -> bool {
    let Some((first, rest)) = command.trim().split_once(char::is_whitespace) else {
        return !command.contains(['|', ';', '`']) && !command.contains("$(");
    };
    let is_path = |word: &str| word.contains(['/', '\\']);
    let starts_anew = |word: &str| word.starts_with(['-', '/', '@', '|', '&', '"', '\'']) || word.contains(':');
    let name = program_name(first);
    is_path(first)
        && !first.starts_with(['"', '\''])
        && !(launchers::is_known(&name) || wrappers::is_known(&name))
        && rest.split_whitespace().next_back().is_some_and(is_path)
        && !rest.split_whitespace().any(starts_anew)
}
