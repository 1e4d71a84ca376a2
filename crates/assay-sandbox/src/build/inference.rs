//! A recipe for a Node or Python project, from its own files.

use assay_core::{
    behaviour::{
        Outcome, Phase, RecipeOrigin,
        places::{APP, file_name},
    },
    json,
    surface::field,
};
use serde_json::Value;

use super::{
    Built, Failure, choose_program, owned,
    packages::node_programs,
    recipe::{Recipe, SOURCE, Step, VENV},
    tree::Tree,
};
use crate::{machine::jail::Jailed, session::Session};

const PYTHON_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "requirements.txt"];

/// The folder inside for `prefix`, a path from the root of the tree.
pub(crate) fn inside(prefix: &str) -> String {
    format!("{SOURCE}/{prefix}").trim_end_matches('/').to_owned()
}

fn node_manifest(tree: &Tree, prefix: &str) -> Option<Value> {
    tree.text(&format!("{prefix}package.json")).map(|text| json::parse(&text).unwrap_or_default())
}

fn python_manifest(tree: &Tree) -> Value {
    tree.own_text("pyproject.toml").and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
}

/// Its name and description.
pub(crate) fn purpose(tree: &Tree) -> String {
    let (node, python) = (node_manifest(tree, &tree.subfolder).unwrap_or_default(), python_manifest(tree));
    let manifests = [&node, &python["project"], &python["tool"]["poetry"]];
    manifests.map(|it| format!("{} {}", field(it, "name"), field(it, "description"))).join(" ")
}

pub(crate) fn infer(tree: &Tree, program: Option<&str>) -> Result<Recipe, Failure> {
    let mut recipes = [node(tree, program)?, python(tree, program)?];
    // A Python project may have a package.json for its tools or its web page.
    let names_sdk = |file, name| tree.own_text(file).is_some_and(|text| text.contains(name));
    if !names_sdk("package.json", "@modelcontextprotocol/") && PYTHON_FILES.iter().any(|file| names_sdk(file, "mcp")) {
        recipes.reverse();
    }
    let why = "No recipe could be inferred: it is not a Node or Python project with a program to start.";
    recipes.into_iter().flatten().next().ok_or_else(|| Failure::new(Outcome::Unmet, why))
}

fn node(tree: &Tree, program: Option<&str>) -> Result<Option<Recipe>, Failure> {
    let Some(manifest) = node_manifest(tree, &tree.subfolder) else { return Ok(None) };
    let is_workspace = |prefix: &&str| {
        tree.has(&format!("{prefix}pnpm-workspace.yaml"))
            || node_manifest(tree, prefix).is_some_and(|it| !it["workspaces"].is_null())
    };
    let mut above = tree.subfolder.rmatch_indices('/').map(|(at, _)| &tree.subfolder[..=at]).chain([""]);
    let workspace = above.find(is_workspace);
    let prefix = workspace.unwrap_or(&tree.subfolder);
    let (root, folder) = (inside(prefix), inside(&tree.subfolder));

    let programs = node_programs(&manifest);
    let chosen =
        choose_program(&Vec::from_iter(programs.iter().map(|(name, _)| *name)), field(&manifest, "name"), program)?;
    let has_build = manifest["scripts"]["build"].is_string();
    let exists = |file: &&str| tree.has(&format!("{}{}", tree.subfolder, file.trim_start_matches("./")));
    let file = match (programs.iter().find(|(name, _)| Some(*name) == chosen), manifest["scripts"]["start"].is_string())
    {
        (Some((_, file)), _) => Some(*file),
        (None, true) => None,
        // `npm init` names a main file whether or not there is one.
        (None, false) => {
            let usual = ["server.js", "index.js", "server.mjs", "index.mjs", "src/index.js", "src/index.ts"]
                .into_iter()
                .find(exists);
            let Some(file) = manifest["main"].as_str().filter(|it| has_build || exists(it)).or(usual) else {
                return Ok(None);
            };
            Some(file)
        }
    };

    let tool =
        |name: &str| Step::new(Phase::Fetch, APP, &format!("npm install --ignore-scripts --prefix {APP}/tools {name}"));
    // A project's own settings can make its package manager run code, so even the fetch is traced.
    let step = |folder: &str, line| Step::new(Phase::Install, folder, line);
    let mut steps = if ["pnpm-lock.yaml", "pnpm-workspace.yaml"].iter().any(|name| tree.has(&format!("{prefix}{name}")))
    {
        let build = step(&folder, "pnpm --filter {.}... run --if-present build");
        vec![tool("pnpm@10"), step(&root, "pnpm install --no-frozen-lockfile"), build]
    } else {
        let mut steps = vec![
            step(&root, "npm install --ignore-scripts"),
            step(&root, "npm rebuild --foreground-scripts").optional(),
        ];
        steps.extend(workspace.map(|_| step(&root, "npm run build --workspaces --if-present").optional()));
        let script = ["build", "prepare"].into_iter().find(|name| manifest["scripts"][name].is_string());
        // What it would make may be there already.
        let may_fail = !has_build || file.as_ref().is_some_and(exists);
        steps.extend(script.map(|name| Step { may_fail, ..step(&folder, "npm run").with(owned([name])) }));
        steps
    };
    let command = match file.map(|file| format!("./{}", file.trim_start_matches("./"))) {
        Some(file) if file.ends_with(".ts") => {
            steps.insert(0, tool("tsx"));
            owned(["tsx", &file])
        }
        Some(file) => owned(["node", &file]),
        None => owned(["npm", "start", "--silent", "--no-update-notifier", "--"]),
    };
    Ok(Some(Recipe { origin: RecipeOrigin::Inferred, steps, command, folder }))
}

fn python(tree: &Tree, program: Option<&str>) -> Result<Option<Recipe>, Failure> {
    let (manifest, folder) = (python_manifest(tree), inside(&tree.subfolder));
    let has = |name: &str| tree.has(&format!("{}{name}", tree.subfolder));
    let project = if manifest["project"].is_object() { &manifest["project"] } else { &manifest["tool"]["poetry"] };
    let programs: Vec<_> =
        project["scripts"].as_object().into_iter().flatten().map(|(name, _)| name.as_str()).collect();
    let chosen = if programs.is_empty() { None } else { choose_program(&programs, field(project, "name"), program)? };
    let command = match (chosen, python_entry(tree)) {
        (Some(program), _) => vec![format!("{VENV}/bin/{program}")],
        // Within a package, its imports may be relative.
        (None, Some(file))
            if file.rsplit_once('/').is_some_and(|(parent, _)| has(&format!("{parent}/__init__.py"))) =>
        {
            let module = file.trim_end_matches(".py").trim_end_matches("/__main__");
            let is_installed = !has("src/__init__.py") && module.starts_with("src/");
            owned(["python", "-m", &if is_installed { &module[4..] } else { module }.replace('/', ".")])
        }
        (None, Some(file)) => owned(["python", &format!("./{file}")]),
        (None, None) => return Ok(None),
    };
    let is_package = chosen.is_some() || manifest["build-system"].is_object() || has("setup.py");
    let wanted = [
        has("requirements.txt").then_some("-r requirements.txt"),
        (!is_package && manifest["project"].is_object()).then_some("-r pyproject.toml"),
        is_package.then_some("."),
    ];
    let installs =
        wanted.into_iter().flatten().map(|what| Step::new(Phase::Install, &folder, &format!("uv pip install {what}")));
    Ok(Some(Recipe {
        origin: RecipeOrigin::Inferred,
        steps: [Step::venv()].into_iter().chain(installs).collect(),
        command,
        folder,
    }))
}

/// The file that starts the server: one that can be run, and best one that speaks of MCP.
fn python_entry(tree: &Tree) -> Option<&str> {
    let is_aside = |part: &str| {
        ["test", "example", "script", "doc", "setup.py", "."].iter().any(|it| part.starts_with(it))
            || part.contains("client")
    };
    let candidates =
        tree.own_paths().filter(|path| path.ends_with(".py") && !path.split('/').any(is_aside)).filter_map(|path| {
            let text = tree.own_text(path)?;
            let is_usual = ["server.py", "main.py", "__main__.py"].contains(&file_name(path));
            let (is_runnable, names_mcp) =
                (text.contains("__main__") || path.ends_with("__main__.py"), text.to_lowercase().contains("mcp"));
            ((is_runnable && names_mcp) || (is_usual && (is_runnable || names_mcp))).then_some((
                !is_runnable,
                !is_usual,
                path.matches('/').count(),
                path,
            ))
        });
    candidates.min().map(|(.., path)| path)
}

pub(crate) async fn unpack(session: &Session<'_>, tree: &Tree) -> Result<(), Failure> {
    let step = Step::new(Phase::Fetch, SOURCE, "tar --extract --no-same-owner");
    let ended = step.run_with(session, tree.archive.clone()).await;
    if ended.succeeded() {
        Ok(())
    } else {
        Err(Failure { outcome: Outcome::Unmet, ..Failure::of_step(session, &step.line(), &ended) })
    }
}

pub(crate) async fn build(session: &Session<'_>, tree: &Tree, recipe: &Recipe) -> Result<Built, Failure> {
    recipe.record(session);
    unpack(session, tree).await?;
    let setback = recipe.run(session).await?;
    let job = Jailed {
        words: recipe.command.clone(),
        folder: recipe.folder.clone(),
        variables: session.variables(true),
        is_in_image: false,
        is_traced: true,
    };
    Ok(Built { job, default_arguments: Vec::new(), own: vec![SOURCE.to_owned()], description: String::new(), setback })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(files: &[(&str, &str)], subfolder: Option<&str>) -> String {
        let recipe = infer(&Tree::of_files(files, subfolder), None).unwrap().as_dockerfile();
        recipe.lines().skip(4).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn a_workspace_is_installed_at_its_root_and_started_in_its_folder() {
        let own = r#"{"name": "@a/b", "bin": {"helper": "x.js", "b": "dist/index.js"}, "scripts": {"build": "tsc"}}"#;
        let recipe =
            shown(&[("package.json", r#"{"workspaces": ["src/*"]}"#), ("src/b/package.json", own)], Some("src/b"));
        assert!(recipe.starts_with("WORKDIR /app/src; RUN npm install --ignore-scripts;"), "{recipe}");
        assert!(
            recipe.ends_with(r#"WORKDIR /app/src/src/b; RUN npm run build; CMD ["node","./dist/index.js"]"#),
            "{recipe}"
        );
    }

    #[test]
    fn a_python_project_is_started_by_its_script_or_its_server_file() {
        let manifest =
            "\u{feff}[project]\r\nname = 'a'\r\ndependencies = ['mcp']\r\n[project.scripts]\r\na-mcp = 'a:main'\r\n";
        let recipe =
            shown(&[("pyproject.toml", manifest), ("package.json", r#"{"scripts": {"start": "vite"}}"#)], None);
        assert!(recipe.ends_with(r#"RUN uv pip install .; CMD ["/app/venv/bin/a-mcp"]"#), "{recipe}");
        let runnable = "import mcp\nif __name__ == '__main__': mcp.run()";
        let files = [
            ("requirements.txt", "mcp"),
            ("client.py", runnable),
            ("tests/a.py", runnable),
            ("pkg/__init__.py", ""),
            ("pkg/app.py", runnable),
        ];
        assert!(shown(&files, None).ends_with(r#"-r requirements.txt; CMD ["python","-m","pkg.app"]"#));
    }

    #[test]
    fn another_language_is_an_unmet_need() {
        let tree = Tree::of_files(&[("go.mod", "module a"), ("package.json", "{ broken")], None);
        assert_eq!(infer(&tree, None).unwrap_err().outcome, Outcome::Unmet);
    }
}
