//! Launch lines that only fetch one package and start it, so that the sandbox can do the same.

use super::{
    Origin, Requirement, Word,
    container::RUN_VALUED,
    flags::Flags,
    launchers::{NPM_VALUED, UV_VALUED},
    program_name,
};
use crate::behaviour::{Start, placeholder};

/// The package that `words` run, and how. `None` for a line that does more, or fetches from elsewhere.
pub fn plain_package(words: &[String]) -> Option<(Requirement, Start)> {
    let words: Vec<_> = words.iter().map(|word| Word::new(word, 0..0)).collect();
    let (package, start) = read(&words)?;
    matches!(package.origin, Origin::Npm | Origin::PyPi | Origin::Oci).then_some((package, start))
}

fn read(words: &[Word]) -> Option<(Requirement, Start)> {
    let (program, arguments) = words.split_first()?;
    let after = |names| Flags::read(arguments, "").after(names);
    match program_name(&program.text).as_str() {
        "cmd" if arguments.first()?.text.eq_ignore_ascii_case("/c") => read(&arguments[1..]),
        "npx" | "bunx" | "pnpx" => node(arguments),
        "pnpm" | "yarn" => node(after("dlx")?),
        "uvx" => python(arguments),
        "pipx" => python(after("run")?),
        "uv" => python(Flags::read(after("tool")?, "").after("run")?),
        "docker" | "podman" => image(after("run")?),
        _ => None,
    }
}

fn with_arguments(arguments: &[Word]) -> Start {
    Start { arguments: arguments.iter().map(|word| word.text.clone()).collect(), ..Start::default() }
}

fn node(arguments: &[Word]) -> Option<(Requirement, Start)> {
    let flags = Flags::read(arguments, NPM_VALUED);
    let (first, rest) =
        flags.rest.split_first().filter(|_| flags.are_among("-y --yes -q --quiet --silent -p --package"))?;
    match flags.values("-p --package").collect::<Vec<_>>()[..] {
        [] => Some((Requirement::npm(first)?, with_arguments(rest))),
        [package] => {
            Some((Requirement::npm(package)?, Start { program: Some(first.text.clone()), ..with_arguments(rest) }))
        }
        _ => None,
    }
}

fn python(arguments: &[Word]) -> Option<(Requirement, Start)> {
    let flags = Flags::read(arguments, &format!("{UV_VALUED} --spec"));
    let known = "--from --spec --with -w -q --quiet --refresh --no-cache --isolated -p --python";
    let (first, rest) = flags.rest.split_first().filter(|_| flags.are_among(known))?;
    let from = flags.values("--from --spec").next();
    let extras = from.unwrap_or(first).text.split_once('[').and_then(|(_, rest)| rest.split_once(']'));
    let start = Start {
        program: from.map(|_| first.text.clone()),
        with: flags.values("--with -w").map(|word| word.text.clone()).collect(),
        extras: extras.into_iter().flat_map(|(extras, _)| extras.split(',')).map(|it| it.trim().to_owned()).collect(),
        ..with_arguments(rest)
    };
    Some((Requirement::pypi(from.unwrap_or(first))?, start))
}

fn image(arguments: &[Word]) -> Option<(Requirement, Start)> {
    let flags = Flags::read(arguments, RUN_VALUED);
    let (image, rest) = flags.rest.split_first().filter(|_| !flags.has("--entrypoint --env-file"))?;
    let mut start = with_arguments(rest);
    for word in flags.values("-e --env") {
        match word.text.split_once('=') {
            Some((name, value)) => start.set(name, value),
            None => start.set(&word.text, &placeholder(&word.text)),
        }
    }
    Some((Requirement::image(image)?, start))
}
