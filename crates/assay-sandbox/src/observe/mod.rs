//! The observer: the decoys, the trace, and the sinkhole in which the sandbox's network ends.

pub(crate) mod authority;
pub(crate) mod naming;
pub(crate) mod planted;
pub(crate) mod proxy;
pub(crate) mod recorder;
pub(crate) mod search;
pub(crate) mod sinkhole;
mod syscall;
pub(crate) mod trace;
