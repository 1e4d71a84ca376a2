//! One line of strace's output, as `machine::jail` asks for it. Any bytes may stand in its place.

/// A successful or failed system call.
#[derive(Debug)]
pub(super) struct Syscall<'a> {
    pub(super) pid: u32,
    pub(super) name: &'a str,
    /// Every string in it is in hex, so a flag's name here is a flag.
    pub(super) arguments: &'a str,
    result: &'a str,
}

fn unhex(escaped: &str) -> String {
    let bytes = escaped.split("\\x").filter_map(|digits| u8::from_str_radix(digits.get(..2)?, 16).ok());
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

impl<'a> Syscall<'a> {
    pub(super) fn parse(line: &'a str) -> Option<Self> {
        let (pid, rest) = line.split_once(' ')?;
        let (name, rest) = rest.trim_start().split_once('(')?;
        let (arguments, result) = rest.rsplit_once(" = ")?;
        Some(Self { pid: pid.parse().ok()?, name, arguments, result: result.trim() })
    }

    pub(super) fn succeeded(&self) -> bool {
        self.result.starts_with(|c: char| c.is_ascii_digit())
    }

    pub(super) fn failed_with(&self, error: &str) -> bool {
        self.result.split(' ').nth(1) == Some(error)
    }

    pub(super) fn has_any(&self, flags: &[&str]) -> bool {
        flags.iter().any(|flag| self.arguments.contains(flag))
    }

    /// The process that it made, by the number that the trace uses.
    pub(super) fn child(&self) -> Option<u32> {
        let number = self.result.split_once("/* ").map_or(self.result, |(_, ours)| ours);
        number.split(' ').next()?.parse().ok()
    }

    /// What the descriptor that it returned really is, after any links.
    pub(super) fn opened(&self) -> Option<String> {
        between(self.result, '<', '>').map(unhex)
    }

    /// What its first descriptor is.
    pub(super) fn folder(&self) -> Option<String> {
        between(self.arguments, '<', '>').map(unhex)
    }

    pub(super) fn strings(&self) -> impl Iterator<Item = String> {
        self.arguments.split('"').skip(1).step_by(2).map(unhex)
    }

    /// Its string number `index` as a whole path, from the descriptor before it or else from `working_folder`.
    pub(super) fn path(&self, index: usize, working_folder: &str) -> Option<String> {
        let mut pieces = self.arguments.split('"').skip(2 * index);
        let (before, path) = (pieces.next()?, unhex(pieces.next()?));
        let folder = match path.starts_with('/') {
            true => String::new(),
            false => between(before, '<', '>').map_or_else(|| working_folder.to_owned(), unhex),
        };
        let mut parts = Vec::new();
        for part in folder.split('/').chain(path.split('/')).filter(|part| !matches!(*part, "" | ".")) {
            match part {
                ".." => parts.truncate(parts.len().saturating_sub(1)),
                _ => parts.push(part),
            }
        }
        Some(format!("/{}", parts.join("/")))
    }
}
