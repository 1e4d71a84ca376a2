//! The file: `{format, seal, snapshot}`.

use assay_core::{
    Digest, Time, json, named_enum,
    ratings::{adoption, operator, trust},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Log;

pub const FORMAT: u64 = 1;

named_enum! {
    #[non_exhaustive]
    pub enum Kind {
        Trust = "trust",
        Operators = "operators",
        Adoption = "adoption",
    }
}

/// The inputs of one version of a rating.
pub trait Method: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;
    const VERSION: &str;
    type Outputs: Serialize + DeserializeOwned + PartialEq + Send + Sync;

    fn compute(&self, at: Time) -> Self::Outputs;
}

macro_rules! methods {
    ($($module:path => $kind:ident, $version:expr;)+) => {$(const _: () = {
        use $module as rating;

        impl Method for rating::Inputs {
            const KIND: Kind = Kind::$kind;
            const VERSION: &str = $version;
            type Outputs = rating::Outputs;

            fn compute(&self, at: Time) -> Self::Outputs {
                self.rate(at)
            }
        }
    };)+};
}

methods! {
    trust::board => Trust, trust::method::VERSION;
    operator => Operators, operator::method::VERSION;
    adoption => Adoption, adoption::method::VERSION;
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, bound = "")]
pub struct Snapshot<I: Method> {
    pub at: Time,
    /// The instance whose export some of its evidence came from.
    pub imported_from: Option<String>,
    pub inputs: I,
    pub kind: Kind,
    pub method: String,
    pub outputs: I::Outputs,
}

impl<I: Method> Snapshot<I> {
    pub fn compute(inputs: I, at: Time, imported_from: Option<String>) -> Self {
        Self { at, imported_from, outputs: inputs.compute(at), inputs, kind: I::KIND, method: I::VERSION.to_owned() }
    }

    /// The bytes whose SHA-256 is its digest.
    pub fn text(&self) -> String {
        json::compact(self)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    /// The signed note of the log as it was with this snapshot as its last entry.
    pub checkpoint: String,
    pub digest: Digest,
    pub index: u64,
    /// The signer's public key, by the file's own word.
    pub key: String,
    /// Every entry before it, so that any earlier checkpoint can be checked offline.
    pub log: Vec<Digest>,
    /// Its inclusion proof.
    pub proof: Vec<String>,
}

impl Seal {
    /// Of the entry at `index`.
    pub fn new(log: &Log, index: u64, checkpoint: String, key: String) -> Option<Self> {
        let (digest, earlier) = log.entries().get(..=index as usize)?.split_last()?;
        Some(Self {
            checkpoint,
            digest: *digest,
            index,
            key,
            log: earlier.to_vec(),
            proof: log.inclusion(index, index + 1)?,
        })
    }

    /// The whole file, around the text of its snapshot.
    pub fn file(&self, snapshot: &str) -> String {
        format!("{{\"format\":{FORMAT},\"seal\":{},\"snapshot\":{snapshot}}}\n", json::compact(self))
    }
}
