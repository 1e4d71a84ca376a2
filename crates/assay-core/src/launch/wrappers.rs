//! Programs that only run another: `sudo`, `env`, `wsl`, and the shells.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Word, flags::Flags, program_name, shell::Dialect};

/// Each wrapper with its flags that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo", "-u -g -h -p -C -D -R -T -U --user --group --chdir", 0),
    ("doas", "-u -C", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("cross-env", "", 0),
    ("exec", "-a", 0),
    ("command", "", 0),
    ("call", "", 0),
    ("nohup", "", 0),
    ("setsid", "", 0),
    ("time", "-f -o", 0),
    ("nice", "-n --adjustment", 0),
    ("stdbuf", "-i -o -e", 0),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("caffeinate", "-t -w", 0),
    ("xvfb-run", "-n -s -f -e", 0),
    ("wsl", "-d -u --distribution --user --cd --shell-type", 0),
    ("ssh", "-b -c -D -E -F -i -J -L -l -m -o -p -R -S -W", 1),
    ("dotenv", "-e -f -c -v", 0),
    ("corepack", "", 0),
    ("nvm", "", 2),
    ("busybox", "", 0),
    ("if", "", 0),
    ("then", "", 0),
    ("else", "", 0),
    ("do", "", 0),
    ("!", "", 0),
    ("{", "", 0),
];

/// Secret and version managers, whose command follows `--`.
const MANAGERS: &[&str] =
    &["op", "doppler", "infisical", "aws-vault", "dotenvx", "mise", "fnm", "bws", "chamber", "teller", "pixi"];
const POSIX_SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ash", "ksh", "fish", "csh", "tcsh", "$shell", "${shell}"];

pub(super) fn is_shell(name: &str) -> bool {
    POSIX_SHELLS.contains(&name) || matches!(name, "cmd" | "powershell" | "pwsh")
}

pub(super) fn is_known(name: &str) -> bool {
    is_shell(name) || MANAGERS.contains(&name) || WRAPPERS.iter().any(|(wrapper, ..)| *wrapper == name)
}

/// The command inside the wrappers. The variables that they set go into `assignments`.
pub(super) fn unwrap<'a>(mut words: &'a [Word], assignments: &mut Vec<Word>) -> &'a [Word] {
    while let Some((first, rest)) = words.split_first() {
        let name = program_name(&first.text);
        let separator = || rest.iter().position(|word| word.text == "--");
        words = if is_assignment(&first.text) {
            assignments.push(first.clone());
            rest
        } else if matches!(name.as_str(), "export" | "set") {
            rest
        } else if let Some((_, valued, operands)) = WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == name) {
            Flags::read(rest, valued).rest.get(*operands..).unwrap_or_default()
        } else if let Some(run) =
            Flags::read(rest, "").after("run").filter(|_| name.contains("conda") || name.contains("mamba"))
        {
            Flags::read(run, "-n --name -p --prefix --cwd").rest
        } else if let Some(at) = MANAGERS.contains(&name.as_str()).then(separator).flatten() {
            &rest[at + 1..]
        } else {
            break;
        };
    }
    words
}

fn is_assignment(text: &str) -> bool {
    let text = text.strip_prefix("$env:").unwrap_or(text);
    text.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    })
}

/// The script that a shell is given on its command line.
pub(super) fn script_of(name: &str, arguments: &[Word]) -> Option<(Word, Dialect)> {
    let after = |is_flag: &dyn Fn(&str) -> bool| {
        let at = arguments.iter().position(|word| is_flag(&word.text.to_ascii_lowercase()))?;
        Some(&arguments[at + 1..]).filter(|rest| !rest.is_empty())
    };
    match name {
        "cmd" => Some((joined(after(&|flag| matches!(flag, "/c" | "/k" | "//c"))?), Dialect::Windows)),
        "powershell" | "pwsh" => {
            let abbreviates = |whole: &'static str| move |flag: &str| flag.len() > 1 && whole.starts_with(flag);
            let encoded = after(&|flag| flag == "-ec" || abbreviates("-encodedcommand")(flag));
            let script = match (encoded, after(&abbreviates("-command"))) {
                (Some([word, ..]), _) => word.part(&decode_utf16(&word.text)?),
                (_, Some(words)) => joined(words),
                _ => joined(Some(Flags::read(arguments, "-ExecutionPolicy -ep").rest).filter(|rest| !rest.is_empty())?),
            };
            Some((script, Dialect::Windows))
        }
        _ if POSIX_SHELLS.contains(&name) => {
            let is_command_flag = |flag: &str| flag.starts_with('-') && !flag.starts_with("--") && flag.contains('c');
            Some((Flags::read(after(&is_command_flag)?, "-o").rest.first()?.clone(), Dialect::Posix))
        }
        _ => None,
    }
}

/// Windows shells take the rest of the line. The script's place is that of its longest word.
fn joined(words: &[Word]) -> Word {
    let quoted = |word: &Word| match words.len() > 1 && word.text.contains(' ') && !word.text.contains(['|', '&', '('])
    {
        true => format!("\"{}\"", word.text),
        false => word.text.clone(),
    };
    let longest = words.iter().max_by_key(|word| word.text.len()).cloned().unwrap_or_default();
    longest.part(&words.iter().map(quoted).collect::<Vec<_>>().join(" "))
}

fn decode_utf16(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    String::from_utf16(&bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair)).collect::<Vec<_>>()).ok()
}
