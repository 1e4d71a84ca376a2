//! From a package, an image or a project's files to something that can be started.

pub(crate) mod image;
pub(crate) mod inference;
pub(crate) mod mirror;
pub(crate) mod packages;
pub(crate) mod recipe;
pub(crate) mod repair;
pub(crate) mod tree;

use assay_core::{
    behaviour::{Cap, Outcome},
    text::one_line,
};

use crate::{
    machine::jail::Jailed,
    session::{Ended, Session},
};

/// A server that is ready to start.
pub(crate) struct Built {
    /// Without the arguments and variables of its launch line.
    pub(crate) job: Jailed,
    /// What stands in for those arguments if there are none.
    pub(crate) default_arguments: Vec<String>,
    /// Its own files, as opposed to its dependencies'.
    pub(crate) own: Vec<String>,
    /// What it says that it is for.
    pub(crate) description: String,
    /// An install script that failed. The server may start all the same.
    pub(crate) setback: Option<Failure>,
}

#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub(crate) outcome: Outcome,
    /// A sentence.
    pub(crate) why: String,
    pub(crate) cap: Option<Cap>,
}

/// What a build prints when it needs another system, runtime or compiler.
const UNMET_NEEDS: [&str; 18] = [
    "ebadplatform",
    "unsupported platform",
    "err_pnpm_unsupported_engine",
    "does not satisfy python",
    "requires a different python",
    "matching platform tag",
    "matching python abi tag",
    "gyp err!",
    "gcc' failed: no such file",
    "g++' failed: no such file",
    "rust compiler",
    "unknown compiler",
    "eunsupportedprotocol",
    "cargo, the rust package manager",
    "no image found in",
    "exec format error",
    "pinging container registry",
    "operation not permitted",
];
const OTHER_TOOLCHAINS: [&str; 12] =
    ["bun", "deno", "yarn", "pnpm", "cargo", "go", "java", "dotnet", "gcc", "cc", "cmake", "docker"];

impl Failure {
    pub(crate) fn new(outcome: Outcome, why: impl Into<String>) -> Self {
        Self { outcome, why: why.into(), cap: None }
    }

    /// Whose fault it is that `step` ended so. Only one that is plainly the server's is `build_failed`.
    pub(crate) fn of_step(session: &Session, step: &str, ended: &Ended) -> Self {
        let (recorded, step, said) = (session.recorder.lock(), one_line(step, 120), ended.said.to_lowercase());
        let lacks_a_toolchain = OTHER_TOOLCHAINS.iter().any(|tool| {
            [": not found", ": command not found", "': no such file"]
                .iter()
                .any(|end| [" ", "'"].iter().any(|start| said.contains(&format!("{start}{tool}{end}"))))
        });
        let (outcome, why) = match (ended.cap, &recorded.trouble, &recorded.refused) {
            (Some(cap), ..) => (Outcome::Unmet, format!("`{step}` was stopped at the sandbox's {cap} cap.")),
            _ if ended.code.is_none() => (Outcome::OurFailure, format!("The sandbox was lost during `{step}`.")),
            (_, Some(trouble), _) => (Outcome::OurFailure, format!("A registry failed during `{step}`: {trouble}.")),
            (_, _, Some(host)) => {
                (Outcome::Unmet, format!("`{step}` failed without {host}, which a build may not reach."))
            }
            _ if lacks_a_toolchain || UNMET_NEEDS.iter().any(|sign| said.contains(sign)) => (
                Outcome::Unmet,
                format!("`{step}` needs a system, a runtime or a compiler that the sandbox does not have."),
            ),
            _ => (Outcome::BuildFailed, format!("`{step}` failed.")),
        };
        Self { outcome, why, cap: ended.cap }
    }
}

pub(crate) fn owned<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).into()
}

/// Of a package's programs, the one that was `asked` for, or else the one that is most likely its server.
pub(crate) fn choose_program<'a>(
    programs: &[&'a str],
    package: &str,
    asked: Option<&str>,
) -> Result<Option<&'a str>, Failure> {
    let plain = |name: &str| name.rsplit('/').next().unwrap_or(name).to_lowercase().replace('_', "-");
    let missing =
        |asked| Failure::new(Outcome::Unlisted, format!("It has no program called {}.", one_line(asked, 100)));
    match asked {
        Some(asked) => programs.iter().find(|it| **it == asked).map(|it| Some(*it)).ok_or_else(|| missing(asked)),
        None => Ok(programs
            .iter()
            .copied()
            .min_by_key(|it| (plain(it) != plain(package), !it.contains("mcp"), !it.contains("server")))),
    }
}
