//! Gathering the inputs of the Adoption Index. Catalogs and pulls are fetched now; the rest is stored evidence.

use std::collections::HashMap;

use assay_core::{
    Time,
    ratings::adoption::{Baseline, Catalog, Count, Inputs, Usage, method},
    record::Origin,
    status::Source,
};
use assay_probe::sources::{
    Found, Trouble,
    docker_hub::{self, DockerHub},
    oci::{DOCKER_HUB, Image},
};
use assay_seal::Kind;
use assay_store::Server;
use chrono::Utc;

use super::{SealError, catalogs, each_public_server};
use crate::Context;

/// A server that has anything to count, with its marks in other catalogs.
fn usage_of(Server { evidence, record, .. }: Server) -> Option<(Usage, Vec<String>)> {
    let (mut usage, profile) = (Usage::of(&evidence, record), &evidence.profile);
    usage.catalogs.extend((profile.origin == Origin::Registry).then_some(0));
    let images = profile
        .packages
        .iter()
        .filter(|it| it.registry == "oci")
        .filter_map(|it| Image::new(&it.requirement()?.name, None));
    usage.pulls.extend(
        images.filter(|it| it.registry == DOCKER_HUB).map(|it| Count { of: it.repository, ..Count::default() }),
    );
    usage.pulls.dedup();
    let is_countable = usage.repository.is_some() || !usage.downloads.is_empty() || !usage.pulls.is_empty();
    is_countable.then(|| (usage, catalogs::marks_of(profile)))
}

pub(super) async fn gather(context: &Context, at: Time) -> Result<Inputs, SealError> {
    let (servers, marks): (Vec<_>, Vec<_>) = each_public_server(context, at, usage_of).await?.into_iter().unzip();
    let mut inputs = Inputs { servers, ..Inputs::default() };
    if let [downloads, _, repositories, _] = inputs.completeness()
        && [downloads, repositories].iter().all(|signal| signal.void || signal.asked == 0)
        && (downloads.void || repositories.void)
    {
        return Err(SealError::Gate(format!(
            "no server could be ranked, since only {} of {} download counts and {} of {} repositories were fetched; `assay enrich` fetches them",
            downloads.answered, downloads.asked, repositories.answered, repositories.asked
        )));
    }
    let mut session = context.store.read().await?;
    let ids = session.public_server_ids().await?;
    let source = session.server(ids.first().copied().unwrap_or(0), at).await?.map(|it| it.evidence.profile);
    // Where no public server names it, the registry may be a private one.
    let source = source
        .filter(|it| it.origin == Origin::Registry)
        .map_or_else(|| "this instance's registry".to_owned(), |it| it.source);
    let synced_at = session.status(Source::Registry).await?.succeeded_at;
    inputs.catalogs.push(Catalog { at: synced_at.or(session.import().await?.map(|it| it.exported_at)), source });

    let entries = session.seals(Some(Kind::Adoption), None, u32::MAX).await?;
    if let Some(entry) = entries.iter().find(|entry| at - entry.at >= method::BASELINE_AGE)
        && let Some(earlier) = session.snapshot::<Inputs>(entry).await?
    {
        let ranks: HashMap<_, _> = earlier.outputs.servers.iter().map(|it| (&it.name, it.rank)).collect();
        let totals: HashMap<_, _> =
            earlier.inputs.servers.iter().flat_map(|it| &it.pulls).map(|it| (&it.of, it.value)).collect();
        for server in &mut inputs.servers {
            server.earlier_rank = ranks.get(&server.name).copied();
            server.pulls.iter_mut().for_each(|pulls| pulls.earlier_total = totals.get(&pulls.of).copied().flatten());
        }
        inputs.baseline = Some(Baseline { at: entry.at, digest: entry.digest });
    }
    drop(session);

    for (place, catalog) in (1..).zip(&context.config.sealing.catalogs) {
        let listed = catalogs::read(context, catalog).await;
        let listed =
            listed.inspect_err(|why| tracing::warn!("the catalog {} gave no answer: {why}", catalog.label())).ok();
        for (server, marks) in inputs.servers.iter_mut().zip(&marks) {
            server
                .catalogs
                .extend(listed.as_ref().filter(|listed| marks.iter().any(|mark| listed.contains(mark))).map(|_| place));
        }
        inputs.catalogs.push(Catalog { at: listed.map(|_| Utc::now()), source: catalog.label() });
    }
    fetch_pulls(context, &mut inputs).await;
    Ok(inputs)
}

async fn fetch_pulls(context: &Context, inputs: &mut Inputs) {
    let base =
        context.config.sealing.docker_hub.clone().unwrap_or_else(|| docker_hub::API.parse().expect("a constant URL"));
    let (hub, mut answers) = (DockerHub::new(&context.net, &base), HashMap::new());
    for pulls in inputs.servers.iter_mut().flat_map(|server| &mut server.pulls) {
        if !answers.contains_key(&pulls.of) {
            let answer = match hub.pulls(&pulls.of).await {
                Ok(lookup) => Some((Utc::now(), lookup)),
                Err(Trouble::Failed(_)) => None,
                // No other request would fare better.
                Err(trouble) => return tracing::debug!("Docker Hub is not asked for more: {trouble}"),
            };
            answers.insert(pulls.of.clone(), answer);
        }
        if let Some((at, lookup)) = &answers[&pulls.of] {
            (pulls.at, pulls.source) = (Some(*at), Some(lookup.source.clone()));
            pulls.value = if let Found::New(total) = lookup.found { Some(total.min(1 << 50)) } else { None };
        }
    }
}
