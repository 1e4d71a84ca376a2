//! The programs that fetch a package and run it.

use super::{Launch, Requirement, Word, container, flags::Flags, shell::Dialect};

pub(super) const NPM_VALUED: &str = "-p --package -c --call --registry --cache --prefix -w --workspace --userconfig --loglevel \
                          --script-shell --node-options --shell --before --tag";
const PNPM_VALUED: &str = "--package -C --dir --filter -F --registry --reporter --allow-build --loglevel";
pub(super) const UV_VALUED: &str = "--from --with -w --with-editable --with-requirements -p --python --index --index-url -i \
                         --default-index --extra-index-url -f --find-links -c --constraints --constraint --overrides \
                         --directory --project --package --env-file --extra --group --cache-dir --config-file \
                         --index-strategy --keyring-provider --prerelease --resolution --exclude-newer --link-mode \
                         --allow-insecure-host --trusted-host --refresh-package --reinstall-package -P \
                         --upgrade-package --python-preference --python-platform --torch-backend --color -C --config-setting";
const PIPX_VALUED: &str = "--spec --python --index-url -i --pip-args --with";
const PIP_VALUED: &str = "-r --requirement -c --constraint -e --editable -i --index-url --extra-index-url -t \
                          --target -f --find-links --trusted-host --python --prefix";
pub(super) const DENO_VALUED: &str = "-c --config --import-map --lock --cert --location --seed";

const LAUNCHERS: &[&str] = &[
    "npx", "npm", "bunx", "bun", "pnpx", "pnpm", "yarn", "deno", "node", "uvx", "uv", "pipx", "pip", "pip3", "python",
    "python3", "py", "dnx", "dotnet", "go", "docker", "podman", "nerdctl", "finch",
];

pub(super) fn is_known(name: &str) -> bool {
    LAUNCHERS.contains(&name)
}

impl Launch {
    /// Notes what the launcher `name` fetches. Returns the command that it runs in turn, if that could
    /// fetch more.
    pub(super) fn read_launcher(&mut self, name: &str, arguments: &[Word], depth: usize) -> Option<Vec<Word>> {
        let operand = |valued, names| Flags::read(arguments, valued).after(names);
        let nested = match name {
            "npx" | "bunx" | "pnpx" => self.npx(arguments, NPM_VALUED, depth),
            "npm" => match operand(NPM_VALUED, "exec x") {
                Some(_) => self.npx(&without(arguments, &["exec", "x"]), NPM_VALUED, depth),
                None => self.install(operand(NPM_VALUED, "install i add")?, NPM_VALUED, Requirement::npm),
            },
            "bun" => self.npx(operand("--cwd", "x")?, NPM_VALUED, depth),
            "yarn" => self.npx(operand("--cwd", "dlx")?, NPM_VALUED, depth),
            "pnpm" => {
                operand(PNPM_VALUED, "dlx").and_then(|_| self.npx(&without(arguments, &["dlx"]), PNPM_VALUED, depth))
            }
            "uvx" => self.python_tool(arguments, UV_VALUED),
            "uv" => self.uv(arguments),
            "pipx" => self.python_tool(operand("", "run")?, PIPX_VALUED),
            "pip" | "pip3" => self.install(operand("", "install")?, PIP_VALUED, Requirement::pypi),
            "deno" => {
                let target = Flags::read(operand("", "run x serve").unwrap_or(arguments), DENO_VALUED).rest.first()?;
                self.packages.extend(Requirement::deno(target));
                None
            }
            "dnx" => self.note(Flags::read(arguments, "--version --source").rest.first()?, Requirement::nuget),
            "dotnet" => Some([&[arguments.first()?.part("dnx")], operand("", "dnx")?].concat()),
            "go" => self.note(Flags::read(operand("", "run")?, "-C -tags").rest.first()?, Requirement::go),
            "docker" | "podman" | "nerdctl" | "finch" => container::read(self, arguments),
            _ if name == "py" || name.starts_with("python") => {
                let at = arguments.iter().position(|word| word.text == "-m")?;
                Some(arguments[at + 1..].to_vec())
                    .filter(|module| module.first().is_some_and(|word| is_known(&word.text)))
            }
            _ => None,
        };
        nested.filter(|words| !words.is_empty())
    }

    fn note(&mut self, word: &Word, read: fn(&Word) -> Option<Requirement>) -> Option<Vec<Word>> {
        self.packages.extend(read(word));
        None
    }

    fn npx(&mut self, arguments: &[Word], valued: &str, depth: usize) -> Option<Vec<Word>> {
        let flags = Flags::read(arguments, valued);
        let is_local_only = flags.has("--no-install --no --offline");
        self.packages.extend(flags.values("-p --package").filter_map(Requirement::npm));
        for script in flags.values("-c --call") {
            self.run_script(script, Dialect::Posix, depth);
        }
        let (first, rest) = flags.rest.split_first()?;
        if flags.has("-p --package") || first.text == "npx" {
            return Some(flags.rest.to_vec());
        }
        let package = Requirement::npm(first).filter(|_| !is_local_only)?;
        let nested = bridged(&package.name, rest);
        self.packages.push(package);
        nested
    }

    fn python_tool(&mut self, arguments: &[Word], valued: &str) -> Option<Vec<Word>> {
        let flags = Flags::read(arguments, valued);
        let (first, rest) = flags.rest.split_first()?;
        let main = flags.values("--from --spec").next().unwrap_or(first);
        self.packages.extend(Requirement::pypi(main).filter(|package| package.name != "python"));
        let nested = self.packages.last().and_then(|package| bridged(&package.name, rest));
        self.python_extras(&flags);
        nested
    }

    fn uv(&mut self, arguments: &[Word]) -> Option<Vec<Word>> {
        let outer = Flags::read(arguments, UV_VALUED);
        if let Some(tool) = outer.after("tool") {
            return self.python_tool(Flags::read(tool, UV_VALUED).after("run uvx")?, UV_VALUED);
        }
        // `uv run` starts something of the user's own project; only `--with` is fetched unlocked.
        let flags = Flags::read(outer.after("run")?, UV_VALUED);
        self.python_extras(&flags);
        Some(flags.rest.to_vec())
    }

    fn python_extras(&mut self, flags: &Flags) {
        for word in flags.values("--with -w") {
            // A comma parts packages, but also the extras and the bounds of one.
            let mut in_brackets = false;
            let parts = word.text.split(|c| {
                in_brackets = (in_brackets || c == '[') && c != ']';
                c == ',' && !in_brackets
            });
            self.packages.extend(parts.filter_map(|part| Requirement::pypi(&word.part(part.trim()))));
        }
    }

    fn install(
        &mut self,
        mut arguments: &[Word],
        valued: &str,
        read: fn(&Word) -> Option<Requirement>,
    ) -> Option<Vec<Word>> {
        loop {
            let (package, rest) = Flags::read(arguments, valued).rest.split_first()?;
            self.packages.extend(read(package));
            arguments = rest;
        }
    }
}

/// `words` without the first that is one of `names`, so that flags before and after a subcommand read as one list.
fn without(words: &[Word], names: &[&str]) -> Vec<Word> {
    let at = words.iter().position(|word| names.contains(&word.text.as_str()));
    words.iter().enumerate().filter(|(index, _)| Some(*index) != at).map(|(_, word)| word.clone()).collect()
}

/// The command that a bridge or wrapper package runs.
fn bridged(package: &str, arguments: &[Word]) -> Option<Vec<Word>> {
    let after = |flag: &str| arguments.iter().position(|word| word.text == flag).map(|at| &arguments[at + 1..]);
    match package {
        "supergateway" => after("--stdio")?.first().map(|line| vec![line.part("sh"), line.part("-c"), line.clone()]),
        "cross-env" => Some(arguments.to_vec()),
        "dotenv-cli" | "@dotenvx/dotenvx" | "mcp-proxy" | "mcpo" => after("--").map(<[Word]>::to_vec),
        _ => None,
    }
}
