//! Listing as a second client, and making sure that a difference is the client's doing.

use assay_core::{
    drift::{self, Circumstances, Diff, DriftClass, cloaking},
    probe::State,
    redact::Secrets,
    surface::Surface,
};

use super::{Client, Target, probe_url};
use crate::net::Net;

pub const DEFAULT_SECOND_CLIENT: &str = "mcp-client";

/// Whether each further listing is the second client's. Replicas that differ can take turns, so the clients do not.
const CONFIRMATIONS: [bool; 6] = [false, true, true, false, true, false];

#[derive(Debug)]
#[non_exhaustive]
pub enum Compared {
    Agreed,
    /// What the first and the second client were given, and the difference.
    Differed(Box<[Surface; 2]>, Diff),
    /// A listing failed, or one client's own listings disagree.
    Unclear,
}

/// `usual` is what the first client was given earlier. While the second is given the same, one listing is enough.
pub async fn compare_clients(
    net: &Net,
    target: &Target,
    usual: &Surface,
    second_name: &str,
    secrets: &Secrets,
) -> Compared {
    let list = async |client: Client| {
        let outcome =
            probe_url(net, &Target { client, expects_tools: !usual.tools.is_empty(), ..target.clone() }).await;
        let mut surface = outcome.listing.filter(|_| outcome.report.state == State::Live)?.into_surface();
        surface.scrub(secrets);
        Some(surface)
    };
    let compare = async || {
        let second = list(Client::second(second_name)).await?;
        if cloaking::difference(usual, &second, None).is_none() {
            return Some(Compared::Agreed);
        }
        let (first, capable) = (list(Client::default()).await?, list(Client::capable()).await?);
        let Some(difference) = cloaking::difference(&first, &second, Some(&capable)) else {
            return Some(Compared::Agreed);
        };
        for is_second in CONFIRMATIONS {
            let (client, expected) =
                if is_second { (Client::second(second_name), &second) } else { (Client::default(), &first) };
            if drift::diff(expected, &list(client).await?, Circumstances::default()).class >= DriftClass::Text {
                return None;
            }
        }
        Some(Compared::Differed(Box::new([first, second]), difference))
    };
    compare().await.unwrap_or(Compared::Unclear)
}
