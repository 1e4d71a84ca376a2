//! Installing a release from npm or PyPI.

use assay_core::{
    behaviour::{
        Outcome, Phase, RecipeOrigin, Start,
        places::{APP, WORK},
    },
    json,
    surface::field,
};
use serde_json::Value;

use super::{
    Built, Failure, choose_program, owned,
    recipe::{Recipe, Step, VENV},
};
use crate::{machine::jail::Jailed, session::Session};

/// A package's recipe, which grows as its steps show what is needed.
struct Installing<'a> {
    session: &'a Session<'a>,
    recipe: Recipe,
}

impl<'a> Installing<'a> {
    fn new(session: &'a Session<'a>) -> Self {
        Self {
            session,
            recipe: Recipe {
                origin: RecipeOrigin::Package,
                steps: Vec::new(),
                command: Vec::new(),
                folder: WORK.to_owned(),
            },
        }
    }

    async fn run(&mut self, step: Step) -> Result<(), Failure> {
        self.recipe.steps.push(step.clone());
        self.recipe.record(self.session);
        step.run(self.session).await
    }

    async fn ask(&self, script: &str, argument: String) -> Result<String, Failure> {
        let unread = || Failure::new(Outcome::OurFailure, "Its installed files could not be read.");
        self.session.ask(script, &[argument]).await.ok_or_else(unread)
    }

    fn finish(mut self, command: Vec<String>, own: Vec<String>, description: &str, setback: Option<Failure>) -> Built {
        self.recipe.command.clone_from(&command);
        self.recipe.record(self.session);
        let job = Jailed {
            words: command,
            folder: self.recipe.folder,
            variables: self.session.variables(true),
            is_in_image: false,
            is_traced: true,
        };
        Built { job, default_arguments: Vec::new(), own, description: description.to_owned(), setback }
    }
}

/// The names and files of a `package.json`'s programs.
pub(super) fn node_programs(manifest: &Value) -> Vec<(&str, &str)> {
    match &manifest["bin"] {
        Value::String(file) => vec![(field(manifest, "name").rsplit('/').next().unwrap_or_default(), file)],
        Value::Object(files) => files.iter().filter_map(|(name, file)| Some((&**name, file.as_str()?))).collect(),
        _ => Vec::new(),
    }
}

pub(crate) async fn npm(session: &Session<'_>, name: &str, version: &str, start: &Start) -> Result<Built, Failure> {
    let (mut installing, folder) = (Installing::new(session), format!("{APP}/node_modules/{name}"));
    installing
        .run(Step::new(Phase::Fetch, APP, "npm install --ignore-scripts --").with([format!("{name}@{version}")]))
        .await?;
    // Its manifest is read before any script can change it. A `binding.gyp` is a script that npm supplies.
    const SURVEY: &str = r#"grep -q '"hasInstallScript": true' package-lock.json ||
        ls node_modules/*/binding.gyp node_modules/@*/*/binding.gyp 2>/dev/null | grep -q .; echo $?; cat "$1""#;
    let answer = installing.ask(SURVEY, format!("{folder}/package.json")).await?;
    let (status, manifest) = answer.split_once('\n').unwrap_or_default();
    let manifest: Value = json::parse(manifest.trim_start_matches('\u{feff}')).unwrap_or_default();
    // The lock file repeats what the registry says, which the archive may belie.
    let has_scripts =
        status == "0" || ["preinstall", "install", "postinstall"].iter().any(|it| manifest["scripts"][it].is_string());
    let setback = match has_scripts {
        true => {
            installing.run(Step::new(Phase::Install, APP, "npm rebuild --foreground-scripts").optional()).await.err()
        }
        false => None,
    };
    if let Some(failure) = setback.clone().filter(|it| it.cap.is_some()) {
        return Err(failure);
    }
    let programs: Vec<_> = node_programs(&manifest).into_iter().map(|(name, _)| name).collect();
    let command = match choose_program(&programs, name, start.program.as_deref())? {
        Some(program) => vec![format!("{APP}/node_modules/.bin/{}", program.rsplit('/').next().unwrap_or(program))],
        None => owned(["node", &folder]),
    };
    Ok(installing.finish(command, vec![folder], field(&manifest, "description"), setback))
}

pub(crate) async fn pypi(session: &Session<'_>, name: &str, version: &str, start: &Start) -> Result<Built, Failure> {
    let mut installing = Installing::new(session);
    installing.run(Step::venv()).await?;
    let extras = if start.extras.is_empty() { String::new() } else { format!("[{}]", start.extras.join(",")) };
    let wanted = [vec![format!("{name}{extras}=={version}")], start.with.clone()].concat();
    // Only a source distribution runs code while it is installed.
    match installing
        .run(Step::new(Phase::Fetch, APP, "uv pip install --only-binary :all: --").with(wanted.clone()))
        .await
    {
        Err(failure) if failure.cap.is_none() && failure.outcome != Outcome::OurFailure => {
            installing.recipe.steps.pop();
            installing.run(Step::new(Phase::Install, APP, "uv pip install --").with(wanted)).await?;
        }
        outcome => outcome?,
    }
    const SURVEY: &str = r#"cd venv/lib/python*/site-packages && pwd && info=$(find . -maxdepth 1 -iname "$1" -print -quit) &&
        echo "$(grep -m 1 '^Summary:' "$info/METADATA")" && cut -d , -f 1 "$info/RECORD""#;
    let answer = installing.ask(SURVEY, format!("{}-[0-9]*.dist-info", name.replace(['-', '_', '.'], "?"))).await?;
    let mut lines = answer.lines();
    let (packages, summary) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
    let (outside, files): (Vec<_>, Vec<_>) = lines.partition(|file| file.starts_with("../"));
    let programs: Vec<_> = outside.iter().filter_map(|file| file.strip_prefix("../../../bin/")).collect();
    let runnable = files.iter().filter_map(|file| file.strip_suffix("/__main__.py")).min_by_key(|it| it.len());
    let command = match (choose_program(&programs, name, start.program.as_deref())?, runnable) {
        (Some(program), _) => vec![format!("{VENV}/bin/{program}")],
        (None, Some(module)) => owned(["python", "-m", &module.replace('/', ".")]),
        (None, None) => return Err(Failure::new(Outcome::Unlisted, "It installs no program to start.")),
    };
    let mut own: Vec<_> =
        files.iter().map(|file| format!("{packages}/{}", file.split('/').next().unwrap_or(file))).collect();
    own.dedup();
    own.truncate(200);
    Ok(installing.finish(command, own, summary.trim_start_matches("Summary:"), None))
}
