//! Signed notes with Ed25519 keys, as c2sp.org/signed-note defines them.

use std::{fmt, str::FromStr};

use assay_core::{Digest, text::is_hidden};
use base64::{Engine, prelude::BASE64_STANDARD};
use ring::{
    rand::{SecureRandom, SystemRandom},
    signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey},
};

const ALGORITHM: u8 = 1;
const PRIVATE: &str = "PRIVATE+KEY+";
const SIGNATURE: &str = "\u{2014} ";

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadNote(pub(crate) &'static str);

/// A public key with its name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verifier {
    name: String,
    key: [u8; 32],
}

pub struct Signer {
    verifier: Verifier,
    seed: [u8; 32],
    pair: Ed25519KeyPair,
}

/// The name, the id and the key of `NAME+ID+KEY`.
fn split_key(text: &str) -> Option<(&str, &str, [u8; 32])> {
    let (name, rest) = text.trim().split_once('+')?;
    let (id, key) = rest.split_once('+')?;
    let key = BASE64_STANDARD.decode(key).ok()?;
    Some((name, id, key.strip_prefix(&[ALGORITHM])?.try_into().ok()?))
}

fn join_key(verifier: &Verifier, key: &[u8]) -> String {
    format!("{}+{}+{}", verifier.name, hex::encode(verifier.id()), BASE64_STANDARD.encode([&[ALGORITHM], key].concat()))
}

impl Verifier {
    fn new(name: &str, key: [u8; 32]) -> Option<Self> {
        let is_valid = !name.is_empty() && !name.contains(|c: char| c == '+' || c.is_whitespace() || is_hidden(c));
        is_valid.then(|| Self { name: name.to_owned(), key })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> [u8; 4] {
        let digest = Digest::of([self.name.as_bytes(), &[b'\n', ALGORITHM], &self.key].concat());
        *digest.as_bytes().first_chunk().expect("a hash is longer")
    }

    /// The text of `note`, if this key signed it. Signatures by other keys are passed over.
    pub fn open<'a>(&self, note: &'a str) -> Result<&'a str, BadNote> {
        let (text, signatures) = note.split_at(note.rfind("\n\n").ok_or(BadNote("it has no signature"))? + 1);
        if !signatures.ends_with('\n') || !signatures.lines().skip(1).all(|line| line.starts_with(SIGNATURE)) {
            return Err(BadNote("it has a line that is no signature"));
        }
        let own = signatures.lines().filter_map(|line| {
            let encoded = line.strip_prefix(SIGNATURE)?.strip_prefix(&self.name)?.strip_prefix(' ')?;
            Some(BASE64_STANDARD.decode(encoded).ok()?.strip_prefix(&self.id())?.to_vec())
        });
        let mut own = own.peekable();
        own.peek().ok_or(BadNote("it is not signed by that key"))?;
        let is_good =
            own.all(|signature| UnparsedPublicKey::new(&ED25519, self.key).verify(text.as_bytes(), &signature).is_ok());
        if is_good { Ok(text) } else { Err(BadNote("its signature does not fit its text")) }
    }
}

impl fmt::Display for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join_key(self, &self.key))
    }
}

impl FromStr for Verifier {
    type Err = BadNote;

    fn from_str(text: &str) -> Result<Self, BadNote> {
        let read =
            split_key(text).and_then(|(name, id, key)| Self::new(name, key).filter(|it| hex::encode(it.id()) == id));
        read.ok_or(BadNote(match text.trim().starts_with(PRIVATE) {
            true => "it is a private key, and not the public one",
            false => "it is not a key of the form NAME+ID+BASE64",
        }))
    }
}

impl Signer {
    pub fn generate(name: &str) -> Result<Self, BadNote> {
        let mut seed = [0; 32];
        SystemRandom::new().fill(&mut seed).map_err(|_| BadNote("the system gave no random numbers"))?;
        Self::from_seed(name, seed).ok_or(BadNote("a log's name has no space and no plus sign"))
    }

    fn from_seed(name: &str, seed: [u8; 32]) -> Option<Self> {
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).ok()?;
        Some(Self { verifier: Verifier::new(name, pair.public_key().as_ref().try_into().ok()?)?, seed, pair })
    }

    pub fn verifier(&self) -> &Verifier {
        &self.verifier
    }

    /// The private key, as Go's `note` package writes one.
    pub fn secret(&self) -> String {
        format!("{PRIVATE}{}", join_key(&self.verifier, &self.seed))
    }

    /// `text` ends with a new line.
    pub fn sign(&self, text: &str) -> String {
        let signature = [&self.verifier.id(), self.pair.sign(text.as_bytes()).as_ref()].concat();
        format!("{text}\n{SIGNATURE}{} {}\n", self.verifier.name, BASE64_STANDARD.encode(signature))
    }
}

impl FromStr for Signer {
    type Err = BadNote;

    fn from_str(text: &str) -> Result<Self, BadNote> {
        let parts = text.trim().strip_prefix(PRIVATE).and_then(split_key);
        let read = parts
            .and_then(|(name, id, seed)| Self::from_seed(name, seed).filter(|it| hex::encode(it.verifier.id()) == id));
        read.ok_or(BadNote("it is not a private key of the form PRIVATE+KEY+NAME+ID+BASE64"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_specifications_vector_opens_beside_any_other_signatures() {
        let key = "example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k";
        let signature = "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM=";
        let (verifier, text): (Verifier, _) = (key.parse().unwrap(), "This is an example message.\n");
        let other = Signer::generate("example.com/foo").unwrap();
        let note = format!("{}\u{2014} example.com/foo {signature}\n", other.sign(text));
        assert_eq!(
            (verifier.open(&note), other.verifier().open(&note), verifier.to_string()),
            (Ok(text), Ok(text), key.to_owned())
        );
        assert!(
            verifier.open(&note.replace("an example", "another")).is_err() && verifier.open(&other.sign(text)).is_err()
        );
        assert_eq!(other.secret().parse::<Signer>().unwrap().verifier(), other.verifier());
        assert!(key.replace("530d", "530e").parse::<Verifier>().is_err() && Signer::generate("a b").is_err());
    }
}
