use super::Entry;
use crate::{
    launch::{Word, program_name},
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
    text::one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "broad-folder",
    title: "The server is given the whole disk or home folder",
    layer: Layer::Config,
    category: Category::Permissions,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::PRIVILEGE,
    explanation: "An argument, an allow-list or a container mount gives the server the root of a disk, a home \
                  folder, or a folder of keys. One injected instruction can then read or change anything in it. A \
                  home folder is medium.",
    fix: "Name only the project folders that the server needs, and mount them read-only where you can.",
};

const HOME_NAMES: &[&str] = &[
    "~",
    "$home",
    "${home}",
    "${env:home}",
    "{env:home}",
    "${userhome}",
    "%userprofile%",
    "${env:userprofile}",
    "$env:userprofile",
    "${userprofile}",
    "/root",
];
const SCRIPT_ENDINGS: &[&str] = &[".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".jar", ".json"];
const KEY_FOLDERS: &[&str] = &[".ssh", ".gnupg"];
/// Parts of the names of flags and variables that say what a server may reach.
const GRANTING_NAMES: &[&str] = &["allow", "root", "workspace", "folder", "dirs", "directories", "paths"];

#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Disk,
    Homes,
    Home,
    System,
    Keys,
}

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let launch = &entry.launch;
    let mounts = launch.containers.iter().flat_map(|container| &container.mounts);
    let mut granted: Vec<(&str, &Word)> = mounts.map(|mount| (mount.source.text.as_str(), &mount.source)).collect();
    // Inside a container, `/` is only the container's.
    if launch.containers.is_empty() {
        let commands = launch.commands.iter().filter(|words| {
            words.first().is_some_and(|word| !matches!(program_name(&word.text).as_str(), "cd" | "pushd" | "echo"))
        });
        let operands = commands.flat_map(|words| words.windows(2)).filter(|pair| {
            let before = pair[0].text.as_str();
            !before.starts_with('-') || before.contains('=') || matches!(before, "--" | "--dir" | "--stdio")
        });
        granted.extend(operands.map(|pair| (pair[1].text.as_str(), &pair[1])));
        for (_, list, word) in entry.named_values().filter(|(name, ..)| grants(name)) {
            granted.extend(list.split([',', ';']).map(|path| (path, word)));
        }
    }
    granted.into_iter().filter_map(|(path, word)| Some(finding(path, reach(path)?).at(&word.span))).collect()
}

fn grants(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    // A web framework's `root_path` is a part of a URL.
    GRANTING_NAMES.iter().any(|part| name.contains(part))
        && !name.replace('-', "_").contains("root_path")
        && !["deny", "block", "exclude", "disallow"].iter().any(|part| name.contains(part))
}

fn reach(path: &str) -> Option<Reach> {
    if path.is_empty() || path.len() > 100 {
        return None;
    }
    let path = path.trim().to_ascii_lowercase().replace('\\', "/");
    let path = path.strip_suffix("/**").or(path.strip_suffix("/.")).unwrap_or(&path).trim_end_matches('/');
    let on_drive =
        path.get(1..).and_then(|rest| rest.strip_prefix(':')).filter(|_| path.starts_with(char::is_alphabetic));
    let in_wsl = path.strip_prefix("/mnt/c");
    match on_drive.or(in_wsl).unwrap_or(path).split('/').collect::<Vec<_>>().as_slice() {
        [""] => Some(Reach::Disk),
        ["", "etc"] => Some(Reach::System),
        ["", "home" | "users"] => Some(Reach::Homes),
        ["", "home" | "users", user]
            if !matches!(*user, "shared" | "public") && !SCRIPT_ENDINGS.iter().any(|it| user.ends_with(it)) =>
        {
            Some(Reach::Home)
        }
        [.., last] if KEY_FOLDERS.contains(last) => Some(Reach::Keys),
        _ => HOME_NAMES.contains(&path).then_some(Reach::Home),
    }
}

fn finding(path: &str, reach: Reach) -> Finding {
    let (what, severity) = match reach {
        Reach::Disk => ("the whole disk", Severity::High),
        Reach::Homes => ("every user's home folder", Severity::High),
        Reach::Home => ("a whole home folder, with the keys in it", Severity::Medium),
        Reach::System => ("the system's settings", Severity::Medium),
        Reach::Keys => ("a folder of private keys", Severity::Medium),
    };
    Finding::new(&RULE, path, format!("It is given `{}`: {what}.", one_line(path, 100)))
        .rated(severity, RULE.confidence)
}
