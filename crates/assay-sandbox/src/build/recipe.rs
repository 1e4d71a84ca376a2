//! The steps of a build, and how they are run and shown.

use assay_core::{
    behaviour::{Phase, RecipeOrigin, places::APP},
    json,
};
use bytes::Bytes;

use super::{Failure, owned};
use crate::{
    machine::jail::Jailed,
    session::{Ended, Session},
};

/// Where a project's files are.
pub(crate) const SOURCE: &str = "/app/src";
pub(crate) const VENV: &str = "/app/venv";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Step {
    /// In [`Phase::Fetch`] it is not traced, so it must run no code of the package's.
    pub(crate) phase: Phase,
    pub(crate) words: Vec<String>,
    pub(crate) folder: String,
    pub(crate) may_fail: bool,
}

impl Step {
    /// `line` has no quotes.
    pub(crate) fn new(phase: Phase, folder: &str, line: &str) -> Self {
        Self { phase, words: line.split(' ').map(str::to_owned).collect(), folder: folder.to_owned(), may_fail: false }
    }

    pub(crate) fn with(mut self, words: impl IntoIterator<Item = String>) -> Self {
        self.words.extend(words);
        self
    }

    pub(crate) fn optional(self) -> Self {
        Self { may_fail: true, ..self }
    }

    pub(crate) fn venv() -> Self {
        Self::new(Phase::Fetch, APP, &format!("uv venv --quiet --no-project --python /usr/bin/python3 {VENV}"))
    }

    pub(crate) fn line(&self) -> String {
        line_of(&self.words)
    }

    pub(crate) async fn run(&self, session: &Session<'_>) -> Result<(), Failure> {
        let ended = self.run_with(session, Bytes::new()).await;
        if ended.succeeded() { Ok(()) } else { Err(Failure::of_step(session, &self.line(), &ended)) }
    }

    pub(crate) async fn run_with(&self, session: &Session<'_>, input: Bytes) -> Ended {
        let is_traced = self.phase != Phase::Fetch;
        let ours = [
            ("VIRTUAL_ENV", VENV),
            // Beside the environment, so that its files are linked and not copied.
            ("UV_CACHE_DIR", "/app/cache"),
            ("UV_PYTHON_DOWNLOADS", "never"),
            ("UV_NO_PROGRESS", "1"),
            // Or npm would fetch Node's headers for every native module.
            ("npm_config_nodedir", "/usr"),
            // Or pnpm would try a write in every folder from the root down, and fetch another pnpm.
            ("npm_config_store_dir", "/app/cache/pnpm"),
            ("npm_config_manage_package_manager_versions", "false"),
            ("NO_COLOR", "1"),
        ];
        let mut variables = [session.variables(is_traced), session.proxy.variables(false)].concat();
        variables.extend(ours.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let job =
            Jailed { words: self.words.clone(), folder: self.folder.clone(), variables, is_in_image: false, is_traced };
        session.step(self.phase, &self.line(), &session.machine.jailed(&job), input).await
    }
}

pub(crate) fn line_of(words: &[String]) -> String {
    shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str)).unwrap_or_default()
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Recipe {
    pub(crate) origin: RecipeOrigin,
    pub(crate) steps: Vec<Step>,
    /// Empty while it is not known.
    pub(crate) command: Vec<String>,
    pub(crate) folder: String,
}

impl Recipe {
    /// Runs its steps, and returns the first failure of an optional one.
    pub(crate) async fn run(&self, session: &Session<'_>) -> Result<Option<Failure>, Failure> {
        let mut setback = None;
        for step in &self.steps {
            match step.run(session).await {
                Err(failure) if step.may_fail && failure.cap.is_none() => setback = setback.or(Some(failure)),
                outcome => outcome?,
            }
        }
        Ok(setback)
    }

    /// Puts it in the profile, as the Dockerfile that would do the same.
    pub(crate) fn record(&self, session: &Session) {
        let behaviour = &mut session.recorder.lock().behaviour;
        (behaviour.recipe, behaviour.recipe_origin) = (Some(self.as_dockerfile()), Some(self.origin));
    }

    pub(crate) fn as_dockerfile(&self) -> String {
        let mut lines = owned(["FROM node:20-trixie", "COPY --from=ghcr.io/astral-sh/uv /uv /usr/local/bin/"]);
        lines.push(format!("ENV VIRTUAL_ENV={VENV} PATH={VENV}/bin:{APP}/tools/node_modules/.bin:$PATH"));
        lines.extend((self.origin != RecipeOrigin::Package).then(|| format!("COPY . {SOURCE}")));
        let runs = self
            .steps
            .iter()
            .map(|it| (&it.folder, format!("RUN {}{}", it.line(), if it.may_fail { " || true" } else { "" })));
        let start = (!self.command.is_empty()).then(|| (&self.folder, format!("CMD {}", json::compact(&self.command))));
        let mut here = None;
        for (folder, line) in runs.chain(start) {
            lines.extend((here.replace(folder) != Some(folder)).then(|| format!("WORKDIR {folder}")));
            lines.push(line);
        }
        lines.iter().map(|line| assay_core::text::one_line(line, 1000) + "\n").collect()
    }
}
