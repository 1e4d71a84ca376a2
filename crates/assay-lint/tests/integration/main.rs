mod advisories;
mod archives;
mod discovery;
mod reading;
mod rules;

use assay_core::rules::{Finding, config, distinct};
use assay_lint::{SourceText, config::Config};

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}

/// Under a name that gives nothing away.
fn parse(bytes: impl AsRef<[u8]>) -> Config {
    Config::parse(SourceText::decode(bytes.as_ref()), "config", true)
}

fn findings(config: &Config) -> Vec<Finding> {
    config.servers.iter().flat_map(|server| distinct(config::examine(&server.entry))).collect()
}

fn names(config: &Config) -> Vec<&str> {
    config.servers.iter().map(|server| server.name.as_str()).collect()
}
