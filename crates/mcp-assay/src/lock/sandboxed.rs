//! Listing a configured package in the sandbox, with decoys for its keys.

use assay_core::{
    behaviour::{Outcome, Start},
    launch::Requirement,
    rules,
};
use assay_jobs::Workshop;
use assay_probe::net::Chooser;

use super::{
    configured::Configured,
    listing::{self, Listed},
};
use crate::terminal;

/// The findings of a run count even when it gave no listing.
pub(super) async fn list(
    workshop: &Workshop,
    server: &Configured,
    (package, start): &(Requirement, Start),
    findings: &mut Vec<rules::Finding>,
) -> Result<Listed, String> {
    let progress = |doing: &str| terminal::progress(&format!("{}: {doing}", server.pin.name));
    let mut subject = workshop.package(package, Chooser::User).await.map_err(|why| why.to_string())?;
    subject.start = start.clone();
    let observed = async { workshop.sandbox().await?.observe(&subject, &progress).await };
    let observed =
        observed.await.map_err(|why| format!("it was locked in the sandbox, and there is none here: {why}"))?;
    findings.extend(rules::behaviour::examine(&observed.behaviour));
    match observed.behaviour.gaps.first().filter(|_| observed.behaviour.outcome != Outcome::Listed) {
        Some(gap) => {
            Err(format!("the sandbox could not list it. {gap} `assay lock --run` lists it with your own rights"))
        }
        None => listing::listed(observed.outcome, &Default::default(), None, server),
    }
}
