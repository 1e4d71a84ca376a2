//! Checking a file from itself alone.

use assay_core::{
    Digest, Time, json,
    ratings::{adoption, operator, trust},
    text::{counted, one_line},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{Checkpoint, FORMAT, Log, Method, Seal, Snapshot, Verifier, difference};

/// Why a file cannot be judged at all.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Verification {
    pub verified: bool,
    pub kind: String,
    pub method: String,
    pub at: Time,
    pub digest: Digest,
    pub index: u64,
    /// The key that the file says signed it.
    pub signer: String,
    /// Whether that is the key that was given. Anyone can seal a file with a key of their own.
    pub signer_confirmed: bool,
    pub checks: Vec<Check>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// `figures`, `digest`, `proof`, `signature` or `growth`.
    pub name: &'static str,
    pub passed: bool,
    pub detail: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<'a> {
    format: u64,
    seal: Seal,
    #[serde(borrow)]
    snapshot: &'a RawValue,
}

#[derive(Deserialize)]
struct Head {
    at: Time,
    kind: String,
    method: String,
}

fn unreadable(error: &serde_json::Error) -> Unreadable {
    let cause = one_line(&error.to_string(), 300);
    Unreadable(match error {
        error if error.is_eof() => format!("it is cut short: {cause}"),
        error if error.is_syntax() => format!("it is not JSON: {cause}"),
        _ => format!("it is not a sealed snapshot, or was edited: {cause}"),
    })
}

impl<'a> File<'a> {
    fn read(text: &'a str) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let file = serde_json::from_str::<Self>(text);
        let format = file
            .as_ref()
            .map(|file| file.format)
            .or_else(|_| serde_json::from_str::<Versioned>(text).map(|it| it.format));
        match format {
            Ok(format) if format > FORMAT => {
                Err(Unreadable(format!("it is of format {format}, from a newer Assay; this one reads format {FORMAT}")))
            }
            Ok(0) => Err(Unreadable("there is no format 0".to_owned())),
            _ => file.map_err(|error| unreadable(&error)),
        }
    }

    /// A file that was indented or sorted again has the same canonical form.
    fn check_digest(&self) -> Result<String, String> {
        let (text, stated) = (self.snapshot.get(), self.seal.digest);
        let canonical = || serde_json::from_str::<Value>(text).map(|value| Digest::of(json::canonical(&value))).ok();
        match Digest::of(text) == stated || canonical() == Some(stated) {
            true => Ok("the snapshot is the one that was sealed".to_owned()),
            false => Err("the snapshot was changed after it was sealed".to_owned()),
        }
    }
}

fn recompute_as<I: Method>(head: &Head, text: &str) -> Option<Result<(), String>> {
    (head.kind == I::KIND.as_str() && head.method == I::VERSION).then(|| {
        let snapshot: Snapshot<I> = serde_json::from_str(text)
            .map_err(|error| format!("it was edited: {}", one_line(&error.to_string(), 300)))?;
        let computed = snapshot.inputs.compute(snapshot.at);
        if computed == snapshot.outputs {
            return Ok(());
        }
        let [stated, computed] =
            [snapshot.outputs, computed].map(|outputs| serde_json::to_value(outputs).unwrap_or_default());
        Err(difference::first("outputs", &stated, &computed).unwrap_or_default())
    })
}

fn recompute_by_method(head: &Head, text: &str) -> Result<Result<(), String>, Unreadable> {
    let methods =
        [recompute_as::<trust::board::Inputs>, recompute_as::<operator::Inputs>, recompute_as::<adoption::Inputs>];
    methods.iter().find_map(|recompute| recompute(head, text)).ok_or_else(|| {
        let (kind, method) = (one_line(&head.kind, 40), one_line(&head.method, 40));
        Unreadable(format!("it is a `{kind}` snapshot by the method `{method}`, which only a newer Assay could know"))
    })
}

/// Computes the outputs of a snapshot's `text` again from its inputs. The error names the first figure that differs.
pub fn recompute(text: &str) -> Result<(), String> {
    let head = serde_json::from_str(text).map_err(|error| error.to_string())?;
    recompute_by_method(&head, text).map_err(|error| error.0)?
}

/// `pinned` is the key that must have signed it. `earlier` is a checkpoint or a sealed file of the same log.
pub fn verify(text: &str, pinned: Option<&Verifier>, earlier: Option<&str>) -> Result<Verification, Unreadable> {
    let file = File::read(text)?;
    let head: Head = serde_json::from_str(file.snapshot.get()).map_err(|error| unreadable(&error))?;
    let figures =
        recompute_by_method(&head, file.snapshot.get())?.map(|()| "every figure follows from its inputs".to_owned());
    let Seal { digest, index, key, log, .. } = &file.seal;
    let log: Log = log.iter().chain([digest]).copied().collect();
    let stated = key.parse::<Verifier>().map_err(|why| format!("its key is damaged: {why}"));

    let mut outcomes = vec![
        ("figures", figures),
        ("digest", file.check_digest()),
        ("proof", check_proof(&file.seal, &log)),
        ("signature", stated.clone().and_then(|stated| check_signature(&file.seal, &stated, pinned))),
    ];
    if let Some(earlier) = earlier {
        let note = earlier_note(earlier)?;
        outcomes.push(("growth", stated.and_then(|key| check_growth(&log, &note, &key))));
    }
    let checks = outcomes.into_iter().map(|(name, outcome)| Check {
        name,
        passed: outcome.is_ok(),
        detail: outcome.unwrap_or_else(|why| why),
    });
    let checks: Vec<_> = checks.collect();
    Ok(Verification {
        verified: checks.iter().all(|check| check.passed),
        kind: head.kind,
        method: head.method,
        at: head.at,
        digest: *digest,
        index: *index,
        signer: one_line(key, 400),
        signer_confirmed: pinned.is_some() && checks[3].passed,
        checks,
    })
}

/// The file holds the whole log, so the proof must be the one that the log gives.
fn check_proof(Seal { checkpoint, index, proof, .. }: &Seal, log: &Log) -> Result<String, String> {
    let (size, mut stated) = (log.size(), checkpoint.lines().skip(1));
    if stated.next() != Some(&size.to_string()) || stated.next() != log.root(size).as_deref() {
        return Err("its digest and the entries before it do not give its checkpoint's root".to_owned());
    }
    match *index == size - 1 && log.inclusion(*index, size).as_ref() == Some(proof) {
        true => Ok(format!("its digest is entry {index} of the log")),
        false => Err("its inclusion proof does not lead to its checkpoint's root".to_owned()),
    }
}

fn check_signature(seal: &Seal, stated: &Verifier, pinned: Option<&Verifier>) -> Result<String, String> {
    if pinned.is_some_and(|pinned| pinned != stated) {
        return Err(format!("it is signed by {stated}, and not by the key that you gave"));
    }
    Checkpoint::open(&seal.checkpoint, stated).map_err(|why| format!("its checkpoint fails: {why}"))?;
    Ok(format!("its checkpoint is signed by {stated}"))
}

fn earlier_note(text: &str) -> Result<String, Unreadable> {
    let refused = |why: &dyn std::fmt::Display| Unreadable(format!("the earlier file cannot be used: {why}"));
    if text.trim_start().starts_with('{') {
        return File::read(text).map(|file| file.seal.checkpoint).map_err(|why| refused(&why));
    }
    // An editor may have changed its line ends.
    let note = text.trim().lines().map(|line| format!("{}\n", line.trim_end())).collect::<String>();
    if note.contains("\n\n") {
        Ok(note)
    } else {
        Err(refused(&"it is neither a signed checkpoint nor a sealed snapshot"))
    }
}

fn check_growth(log: &Log, note: &str, key: &Verifier) -> Result<String, String> {
    let earlier = Checkpoint::open(note, key).map_err(|why| format!("the earlier checkpoint fails: {why}"))?;
    let entries = counted(earlier.size, "entry");
    match log.extends(&earlier) {
        true => Ok(format!("the log has only grown since the earlier checkpoint, from {entries} to {}", log.size())),
        false if earlier.size > log.size() => Err(format!(
            "that checkpoint has {entries}, and this snapshot's only {}: verify a newer snapshot",
            log.size()
        )),
        false => Err(format!("the log was rewritten: its first {entries} are not those of the earlier checkpoint")),
    }
}
