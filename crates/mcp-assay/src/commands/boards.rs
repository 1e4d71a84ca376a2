//! `seal` and `verify`.

use std::{
    fmt::Write as _,
    io::{Read, Write as _},
    path::Path,
};

use anyhow::Context as _;
use assay_core::text::{counted, visible};
use assay_jobs::sealing::{self, SealError, Sealed};
use assay_seal::{Kind, Verification, Verifier};
use serde_json::{Value, json};

use crate::{
    Exit,
    cli::VerifyArguments,
    settings::Settings,
    terminal::{self, BAD, CAUTION, DIM, GOOD},
};

pub(crate) async fn seal(settings: &Settings, kind: Kind, out: Option<&Path>) -> anyhow::Result<Exit> {
    // A file that cannot be written is found out before the log grows.
    let unwritable = || format!("cannot write {}", out.unwrap_or(Path::new("")).display());
    let beside = out.map(|out| {
        anyhow::Ok(std::path::absolute(out)?.parent().filter(|_| !out.is_dir()).context("it is a folder")?.to_owned())
    });
    let partial = beside
        .map(|folder| anyhow::Ok(tempfile::NamedTempFile::new_in(folder?)?))
        .transpose()
        .with_context(unwritable)?;
    let context = settings.jobs().await?;
    terminal::progress(&format!("Sealing {kind}"));
    let sealed = match sealing::seal(&context, kind).await {
        Err(why @ SealError::Gate(_)) => {
            terminal::error(&format!("the {kind} snapshot was not published: {why}"));
            return Ok(Exit::Unobserved);
        }
        sealed => sealed.context("nothing was sealed")?,
    };
    context.store.close().await;
    if let Some((mut partial, out)) = partial.zip(out) {
        partial.write_all(sealed.seal.file(&sealed.text).as_bytes()).with_context(unwritable)?;
        #[cfg(unix)]
        partial.as_file().set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
        partial.persist(out).with_context(unwritable)?;
    }
    terminal::print(settings.format, &summary(&sealed), || {
        format!("{}\nSigned by {}", describe(&sealed), sealed.seal.key)
    })?;
    Ok(Exit::Passed)
}

pub(super) fn summary(Sealed { kind, at, method, rows, seal, .. }: &Sealed) -> Value {
    json!({ "kind": kind, "at": at, "method": method, "rows": rows, "index": seal.index, "digest": seal.digest, "key": seal.key })
}

pub(super) fn describe(Sealed { kind, rows, seal, .. }: &Sealed) -> String {
    let rows = counted(*rows as u64, if *kind == Kind::Operators { "operator" } else { "server" });
    format!("Sealed the {kind} board of {rows} as entry {} of the log ({}).", seal.index, seal.digest.short())
}

fn read(path: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let reading = assay_probe::open_text(path).and_then(|mut file| file.read_to_string(&mut text));
    reading.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text)
}

pub(crate) fn verify(
    settings: &Settings,
    VerifyArguments { file, key, since }: VerifyArguments,
) -> anyhow::Result<Exit> {
    let key = key.map(|key| if Path::new(&key).is_file() { read(Path::new(&key)) } else { Ok(key) }).transpose()?;
    let key = key
        .map(|key| key.parse::<Verifier>())
        .transpose()
        .context("--key is neither a public key nor a file that holds one")?;
    let (text, earlier) = (read(&file)?, since.as_deref().map(read).transpose()?);
    let report = assay_seal::verify(&text, key.as_ref(), earlier.as_deref())
        .with_context(|| format!("cannot verify {}", file.display()))?;
    terminal::print(settings.format, &report, || render(&report))?;
    Ok(if report.verified { Exit::Passed } else { Exit::SubjectFailed })
}

fn render(Verification { verified, kind, method, at, digest, signer_confirmed, checks, .. }: &Verification) -> String {
    let mut text = format!(
        "The {kind} snapshot of {}, by the method {method} ({})\n\n",
        at.format("%Y-%m-%d %H:%M UTC"),
        digest.short()
    );
    for check in checks {
        let (style, word) = if check.passed { (GOOD, "ok  ") } else { (BAD, "FAIL") };
        let _ = writeln!(text, "{style}{word}{style:#}  {DIM}{:<11}{DIM:#}{}", check.name, visible(&check.detail));
    }
    let _ = match (verified, signer_confirmed) {
        (false, _) => write!(text, "\n{BAD}It does not verify.{BAD:#}"),
        (true, true) => write!(text, "\n{GOOD}Verified,{GOOD:#} with the key that you gave."),
        (true, false) => write!(
            text,
            "\n{GOOD}Verified.{GOOD:#} {CAUTION}The signer is unconfirmed:{CAUTION:#} anyone can seal a file with a key of their own. --key pins the one that you trust."
        ),
    };
    text
}
