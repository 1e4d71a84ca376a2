//! Assay's site and REST API. Both render the same views of the store.
//!
//! Nothing here contacts a server: a page asks for work only by bringing a due time forward.

mod api;
mod badge;
mod boards;
mod drawing;
mod error;
mod escape;
mod feeds;
mod log;
mod middleware;
mod pages;
mod query;
mod site;
mod views;

pub use site::{Config, serve};
