mod advisories;
mod drift;
mod example;
mod exchanges;
mod install;
mod judging;
mod launching;
mod ledger;
mod poisoning;
mod quality;
mod records;
mod scores;
mod secrets;
mod security;
mod surfaces;
mod text;
mod trust;
mod typosquats;
mod verdict;

/// The same cases on every run.
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2026);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
