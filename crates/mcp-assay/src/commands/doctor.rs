//! `assay doctor`: what works on this machine, what is missing, and how to get it.

use std::fmt::Write as _;

use assay_core::{behaviour::Isolation, text::visible};
use assay_sandbox::{Sandbox, Unavailable, doctor::Tool};
use serde::Serialize;

use crate::{
    Exit,
    cli::DoctorArguments,
    settings::Settings,
    terminal::{self, BAD, DIM, GOOD},
};

#[derive(Serialize)]
struct Check {
    name: String,
    works: bool,
    detail: String,
}

impl Check {
    fn new(name: &str, outcome: Result<String, impl ToString>) -> Self {
        Self { name: name.to_owned(), works: outcome.is_ok(), detail: outcome.unwrap_or_else(|why| why.to_string()) }
    }
}

#[derive(Serialize)]
struct Diagnosis {
    /// The one that packages run in.
    isolation: Isolation,
    works: bool,
    root: String,
    checks: Vec<Check>,
}

pub(crate) async fn run(settings: &Settings, arguments: DoctorArguments) -> anyhow::Result<Exit> {
    let workshop = settings.workshop()?;
    let sandbox = workshop.sandbox().await?;
    if let Some(source) = &arguments.from {
        sandbox.root().import(source, &settings.net()?, &terminal::progress).await?;
    }
    let mut checks: Vec<_> =
        Tool::all().map(|tool| Check::new(tool.program, tool.find().map(|path| path.display().to_string()))).collect();
    let registries = workshop.packages().registries().await;
    for (name, url, tool, flag) in [
        ("npm registry", registries.npm, "npm", "--npm-registry"),
        ("Python index", registries.pypi, "pip", "--pypi-index"),
    ] {
        checks.push(Check::new(
            name,
            url.map(|url| assay_core::redact::url(&url)).ok_or(format!("install {tool}, or set {flag}")),
        ));
    }
    let usual = sandbox.isolation();
    let isolations = Isolation::ALL
        .iter()
        .filter(|it| **it == usual || (cfg!(target_os = "linux") && !settings.names_an_isolation()));
    for &isolation in isolations {
        checks.push(Check::new(isolation.as_str(), try_out(sandbox, isolation, arguments.prepare).await));
    }
    if let Some(file) = &arguments.export {
        sandbox.prepare(Isolation::MicroVm, &terminal::progress).await?;
        terminal::progress("Writing the image");
        sandbox.root().export(file).await?;
        checks.push(Check::new("image", Ok::<_, String>(format!("written to {}", file.display()))));
    }
    let works = checks.iter().any(|check| check.name == usual.as_str() && check.works);
    let diagnosis = Diagnosis { isolation: usual, works, root: sandbox.root().folder().display().to_string(), checks };
    terminal::print(settings.format, &diagnosis, || describe(&diagnosis))?;
    Ok(if works { Exit::Passed } else { Exit::Unobserved })
}

async fn try_out(sandbox: &Sandbox, isolation: Isolation, may_prepare: bool) -> Result<String, String> {
    if !may_prepare && !sandbox.root().is_ready_for(isolation) {
        return Err("it is not prepared; its first use does that, or `assay doctor --prepare`".to_owned());
    }
    let is_emulated = sandbox.test(isolation, &terminal::progress).await.map_err(|why: Unavailable| why.to_string())?;
    Ok(format!(
        "a program was run and traced in it{}",
        if is_emulated { ", under emulation, which is slow" } else { "" }
    ))
}

fn describe(Diagnosis { isolation, works, root, checks }: &Diagnosis) -> String {
    let mut text = String::new();
    for Check { name, works, detail } in checks {
        let (style, word) = if *works { (GOOD, "ok") } else { (BAD, "no") };
        let _ = writeln!(text, "{style}{word}{style:#}  {name:<20}{DIM}{}{DIM:#}", visible(detail));
    }
    let _ = match works {
        true => write!(text, "\nPackages run in the {isolation} sandbox, from {}.", visible(root)),
        false => write!(
            text,
            "\nThe {isolation} sandbox is not ready. Without it, `assay check` only reads a package's files."
        ),
    };
    text
}
