//! Sealed snapshots: a board with its inputs, whose digest is in a Merkle log with signed checkpoints.
//!
//! A snapshot is written as RFC 8785 JSON without a pass to sort it. So every type that is stored in one declares its
//! fields in alphabetical order, and holds no float but a `Decimal`. A released method's types and formula never
//! change: a new version is a new [`Method`] beside it.

mod difference;
mod log;
mod note;
mod snapshot;
mod verify;

pub use log::{Checkpoint, Log};
pub use note::{BadNote, Signer, Verifier};
pub use snapshot::{FORMAT, Kind, Method, Seal, Snapshot};
pub use verify::{Check, Unreadable, Verification, recompute, verify};
