//! Following a download until it is run as code.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{
    Word,
    flags::Flags,
    launchers::{DENO_VALUED, UV_VALUED},
    program_name,
    shell::{self, Command, Dialect, Pipeline},
    wrappers,
};

const DOWNLOADERS: &[&str] = &[
    "curl",
    "wget",
    "fetch",
    "aria2c",
    "iwr",
    "irm",
    "invoke-webrequest",
    "invoke-restmethod",
    "start-bitstransfer",
    "certutil",
];
const EVALUATORS: &[&str] = &["eval", "source", ".", "iex", "invoke-expression", "[scriptblock]::create"];
/// The calls that download in a one-line program, and those that evaluate, in lower case.
const DOWNLOAD_CALLS: &[&str] =
    &["downloadstring(", "urlopen(", "requests.get(", "httpx.get(", "fetch(", "').get(", "\").get(", "https.get("];
const EVALUATING_CALLS: &[&str] = &["eval(", "exec(", "(eval)", "new function(", "runinthiscontext("];

fn is_interpreter(name: &str) -> bool {
    wrappers::is_shell(name)
        || name.starts_with("python")
        || matches!(name, "py" | "node" | "deno" | "bun" | "ruby" | "perl" | "php")
}

/// A command without its wrappers.
struct Call<'a> {
    name: String,
    words: &'a [Word],
    command: &'a Command,
}

impl<'a> Call<'a> {
    fn of(command: &'a Command) -> Option<Self> {
        let words = wrappers::unwrap(&command.words, &mut Vec::new());
        // `iex(irm …)` has no space before its argument.
        let program =
            words.first()?.text.split('(').find(|part| !part.is_empty() || !words[0].text.starts_with("(["))?;
        Some(Self { name: program_name(program), words, command })
    }

    fn arguments(&self) -> &'a [Word] {
        &self.words[1..]
    }

    /// What it downloads to its standard output or a file.
    fn download(&self, dialect: Dialect, depth: usize) -> Option<Word> {
        let mentions_call = |word: &Word| word.text.to_ascii_lowercase().contains(".downloadstring(");
        if DOWNLOADERS.contains(&self.name.as_str()) || self.words.iter().any(mentions_call) {
            return Some(address_in(self.words).unwrap_or_else(|| self.words[0].clone()));
        }
        // `(curl …) | sh` and `echo "$(curl …)" | sh`.
        matches!(self.name.as_str(), "" | "$" | "echo" | "printf").then(|| self.substituted_download(dialect, depth))?
    }

    fn substituted_download(&self, dialect: Dialect, depth: usize) -> Option<Word> {
        let mut scripts = self.command.substitutions.iter().filter(|_| depth < 4);
        scripts.find_map(|script| {
            let pipelines = shell::parse(script, dialect);
            pipelines.iter().flatten().filter_map(Call::of).find_map(|call| call.download(dialect, depth + 1))
        })
    }

    /// The operand that an interpreter runs: a file, or inline code.
    fn program_operand(&self) -> Option<&'a Word> {
        let arguments = Flags::read(self.arguments(), "").after("run").unwrap_or(self.arguments());
        Flags::read(arguments, "-ExecutionPolicy -ep -o").rest.first()
    }

    fn runs_its_input(&self) -> bool {
        let has = |flag: &str| self.arguments().iter().any(|word| word.text == flag);
        let reads_input = || {
            (wrappers::is_shell(&self.name) && has("-s"))
                || self.program_operand().is_none_or(|word| matches!(word.text.as_str(), "-" | "/dev/stdin"))
        };
        (EVALUATORS.contains(&self.name.as_str()) || is_interpreter(&self.name)) && reads_input()
    }

    /// `bash <(…)`, `sh -c "$(…)"` and `iex (…)`, but not `node server.js --ip "$(…)"`.
    fn runs_a_substitution(&self) -> bool {
        let is_substitution = |word: &Word| word.text.trim_start_matches(['$', '<']).starts_with('(');
        EVALUATORS.contains(&self.name.as_str())
            || (is_interpreter(&self.name) && self.program_operand().is_some_and(is_substitution))
    }

    /// The file that a download is saved as.
    fn saved_as(&self, address: &Word) -> Option<String> {
        let is_wget = self.name == "wget";
        let names_file = |flag: &str| match flag.strip_prefix('-') {
            Some("-output" | "-output-document") => true,
            Some(letters) if !letters.starts_with('-') => {
                letters.eq_ignore_ascii_case("outfile") || letters.ends_with(if is_wget { 'O' } else { 'o' })
            }
            _ => false,
        };
        let named = self.words.windows(2).find(|pair| names_file(&pair[0].text)).map(|pair| &pair[1].text);
        let keeps_name =
            is_wget || self.arguments().iter().any(|word| word.text.starts_with('-') && word.text.contains('O'));
        let last = self.words.last().map(|word| &word.text).filter(|_| self.name == "certutil");
        let path = named.or(last).or(self.command.output.as_ref()).or(keeps_name.then_some(&address.text))?;
        Some(file_name(path).to_owned())
    }

    fn runs_file(&self, file: &str) -> bool {
        let is_runner = is_interpreter(&self.name) || EVALUATORS.contains(&self.name.as_str());
        let operand = if is_runner {
            self.program_operand()
        } else {
            self.words.first().filter(|word| word.text.contains(['/', '\\']))
        };
        operand.is_some_and(|word| file_name(&word.text) == file)
    }

    fn checks_a_hash(&self) -> bool {
        self.name.ends_with("sum")
            || matches!(self.name.as_str(), "gpg" | "gpgv" | "cosign" | "minisign" | "get-filehash")
    }
}

/// `NAME=$(curl …)`, as the `$NAME` that stands for the download from then on.
fn assigned_download(command: &Command, dialect: Dialect) -> Option<(String, Word)> {
    let (name, _) = command.words.first()?.text.split_once("=$(")?;
    let call = Call { name: String::new(), words: &command.words, command };
    Some((format!("${name}"), call.substituted_download(dialect, 0)?))
}

/// The script in `echo … | base64 -d | sh`.
pub(super) fn decoded_into_a_shell(pipeline: &Pipeline) -> Option<Word> {
    let [source, decoder, shell] = pipeline.as_slice() else { return None };
    let encoded = source.words.last().filter(|_| {
        Call::of(decoder).is_some_and(|call| call.name == "base64")
            && Call::of(shell).is_some_and(|call| call.runs_its_input())
    })?;
    Some(encoded.part(&String::from_utf8(BASE64_STANDARD.decode(&encoded.text).ok()?).ok()?))
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

fn address_in(words: &[Word]) -> Option<Word> {
    words.iter().find_map(|word| crate::text::addresses(&word.text).next().map(|address| word.part(address)))
}

/// The downloads that a script runs: piped, substituted, or saved and then started unchecked.
pub(super) fn in_script(pipelines: &[Pipeline], dialect: Dialect) -> Vec<Word> {
    /// A longer script is followed only for its latest downloads.
    const MOST_SAVED: usize = 32;
    let (mut found, mut saved) = (Vec::new(), Vec::<(String, Word)>::new());
    for pipeline in pipelines {
        saved.extend(pipeline.iter().filter_map(|command| assigned_download(command, dialect)));
        let mut flowing = None;
        for call in pipeline.iter().filter_map(Call::of) {
            if call.checks_a_hash() {
                saved.clear();
                flowing = None;
            }
            found.extend(flowing.take_if(|_| call.runs_its_input()));
            found.extend(
                call.runs_a_substitution()
                    .then(|| call.substituted_download(dialect, 0).or(call.download(dialect, 0)))
                    .flatten(),
            );
            found.extend(saved.extract_if(.., |(file, _)| call.runs_file(file)).map(|(_, address)| address));
            if let Some(address) = call.download(dialect, 0) {
                saved.extend(call.saved_as(&address).map(|file| (file, address.clone())));
                saved.drain(..saved.len().saturating_sub(MOST_SAVED));
                flowing = Some(address);
            }
        }
    }
    found
}

/// The download that an interpreter is told to run: an address as its script, or a one-line program.
pub(super) fn in_arguments(name: &str, arguments: &[Word]) -> Option<Word> {
    if matches!(name, "deno" | "uv" | "mshta") {
        let after_run = arguments.iter().position(|word| word.text == "run").map_or(0, |at| at + 1);
        let valued = if name == "deno" { DENO_VALUED } else { UV_VALUED };
        let script = Flags::read(&arguments[after_run..], valued).rest.first()?;
        let is_archive = [".whl", ".tar.gz", ".zip"].iter().any(|ending| script.text.ends_with(ending));
        return crate::web_url(&script.text).filter(|_| !is_archive).map(|_| script.clone());
    }
    let pair =
        arguments.windows(2).find(|pair| matches!(pair[0].text.as_str(), "-c" | "-e" | "--eval" | "-p" | "-r"))?;
    let code = pair[1].text.to_ascii_lowercase();
    let calls = |names: &[&str]| names.iter().any(|name| code.contains(name));
    let is_script = is_interpreter(name) && !wrappers::is_shell(name);
    (is_script && calls(DOWNLOAD_CALLS) && calls(EVALUATING_CALLS)).then(|| address_in(&pair[1..]))?
}

/// The download that is the whole of `script`, as in `$(curl …)`.
pub(super) fn printed_by(script: &Word, dialect: Dialect) -> Option<Word> {
    let is_substitution = script.text.trim_start().starts_with("$(") || script.text.trim_start().starts_with('`');
    let pipelines = is_substitution.then(|| shell::parse(script, dialect))?;
    Call::of(pipelines.first()?.first()?)?.substituted_download(dialect, 0)
}
