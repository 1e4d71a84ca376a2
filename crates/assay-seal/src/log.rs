//! The log: an RFC 6962 tree whose entries are the 32 bytes of each snapshot's digest.

use assay_core::Digest;
use tlog_tiles::{Hash, HashReader};

use crate::{BadNote, Signer, Verifier};

/// It gains a few entries a day, so it is built in memory whenever it is needed.
#[derive(Debug, Clone, Default)]
pub struct Log {
    entries: Vec<Digest>,
    hashes: Vec<Hash>,
}

/// What a signed checkpoint says.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Checkpoint {
    pub size: u64,
    /// In Base64.
    pub root: String,
}

impl Checkpoint {
    pub fn open(note: &str, key: &Verifier) -> Result<Self, BadNote> {
        let mut lines = key.open(note)?.lines();
        let mut read = || {
            lines.next().filter(|origin| *origin == key.name())?;
            Some(Self { size: lines.next()?.parse().ok()?, root: lines.next()?.to_owned() })
        };
        read().ok_or(BadNote("it is not a checkpoint of that key's log"))
    }
}

impl HashReader for Log {
    fn read_hashes(&self, indexes: &[u64]) -> Result<Vec<Hash>, tlog_tiles::Error> {
        Ok(indexes.iter().map(|index| self.hashes[*index as usize]).collect())
    }
}

impl FromIterator<Digest> for Log {
    fn from_iter<T: IntoIterator<Item = Digest>>(entries: T) -> Self {
        let mut log = Self::default();
        entries.into_iter().for_each(|entry| log.push(entry));
        log
    }
}

fn in_base64(proof: Result<Vec<Hash>, tlog_tiles::Error>) -> Option<Vec<String>> {
    Some(proof.ok()?.iter().map(Hash::to_string).collect())
}

impl Log {
    pub fn push(&mut self, entry: Digest) {
        let hashes = tlog_tiles::stored_hashes(self.size(), entry.as_bytes(), self).expect("every hash is at hand");
        self.hashes.extend(hashes);
        self.entries.push(entry);
    }

    pub fn entries(&self) -> &[Digest] {
        &self.entries
    }

    pub fn size(&self) -> u64 {
        self.entries.len() as u64
    }

    /// Here and below, hashes are in Base64, and `None` is for sizes that this log has not had.
    pub fn root(&self, size: u64) -> Option<String> {
        (size <= self.size()).then(|| Some(tlog_tiles::tree_hash(size, self).ok()?.to_string()))?
    }

    pub fn inclusion(&self, index: u64, size: u64) -> Option<Vec<String>> {
        (size <= self.size()).then(|| in_base64(tlog_tiles::prove_record(size, index, self)))?
    }

    pub fn consistency(&self, from: u64, to: u64) -> Option<Vec<String>> {
        (to <= self.size()).then(|| in_base64(tlog_tiles::prove_tree(to, from, self)))?
    }

    /// Whether it is the log of `checkpoint`, or has only grown since.
    pub fn extends(&self, checkpoint: &Checkpoint) -> bool {
        self.root(checkpoint.size).as_ref() == Some(&checkpoint.root)
    }

    pub fn checkpoint(&self, signer: &Signer) -> String {
        signer.sign(&format!(
            "{}\n{}\n{}\n",
            signer.verifier().name(),
            self.size(),
            self.root(self.size()).unwrap_or_default()
        ))
    }
}
