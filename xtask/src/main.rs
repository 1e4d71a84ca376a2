//! Tasks for working on Assay: the loopback fleet, the demo, the benchmarks and one rule's weights.

mod bench;
mod fit;
mod fleet;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run a registry and its endpoints on loopback, and print how to point Assay at them
    Fleet(fleet::FleetArguments),
    /// Run Assay against a few made-up servers; needs no network
    Demo(fleet::DemoArguments),
    /// Measure sync, sweep, pages, scans and quality, beside the official TypeScript SDK and three other tools
    Bench(bench::Arguments),
    /// Fit the weights of the rule model-instruction again; needs TEST_DATA
    Fit,
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Fleet(arguments) => fleet::fleet(arguments).await,
        Task::Demo(arguments) => fleet::demo(arguments).await,
        Task::Bench(arguments) => bench::run(arguments).await,
        Task::Fit => fit::run(),
    }
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Builds the release binary, and returns its path.
fn build_assay() -> anyhow::Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["build", "--release", "--package", "mcp-assay"]).current_dir(workspace());
    // `cargo run` sets these for xtask, and build scripts that read them would run again.
    let inherited = std::env::vars()
        .map(|(name, _)| name)
        .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"));
    for name in inherited {
        cargo.env_remove(name);
    }
    ensure!(cargo.status()?.success(), "the build failed");
    let target =
        std::env::var_os("CARGO_TARGET_DIR").map_or(workspace().join("target"), |folder| workspace().join(folder));
    Ok(target.join("release").join("assay").with_extension(std::env::consts::EXE_EXTENSION))
}
