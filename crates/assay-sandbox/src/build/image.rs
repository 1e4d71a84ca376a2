//! Building a Dockerfile, or pulling an image, with buildah inside the machine.

use assay_core::{
    behaviour::{Outcome, Phase, RecipeOrigin},
    json,
    text::{shorten, visible},
};
use assay_probe::sources::oci::Image;
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;

use super::{Built, Failure, inference, owned, tree::Tree};
use crate::{
    machine::jail::{AUTHORITY, IMAGE_ROOT, Jailed},
    session::{Session, trust_variables},
};

const CONTEXT: &str = "/scratch/app/src";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct ImageConfig {
    env: Vec<String>,
    entrypoint: Vec<String>,
    cmd: Vec<String>,
    working_dir: String,
}

/// Its path from the root of the tree.
pub(crate) fn dockerfile_of(tree: &Tree) -> Option<String> {
    ["Dockerfile", "Containerfile", "dockerfile"]
        .iter()
        .map(|name| format!("{}{name}", tree.subfolder))
        .find(|path| tree.has(path))
}

fn record(session: &Session, recipe: &str, origin: RecipeOrigin) {
    let behaviour = &mut session.recorder.lock().behaviour;
    (behaviour.recipe, behaviour.recipe_origin) = (Some(visible(&shorten(recipe, 16_000)).into_owned()), Some(origin));
}

pub(crate) async fn pull(session: &Session<'_>, image: &Image) -> Result<Built, Failure> {
    record(session, &format!("FROM {image}\n"), RecipeOrigin::Image);
    // `FROM` would run the image's ONBUILD steps.
    let dockerfile = format!("FROM scratch\nCOPY --from={image} / /\n");
    let arguments = owned([&image.to_string(), "--file", "/tmp/piped", "/scratch/work"]);
    run_buildah(session, &format!("buildah pull {image}"), arguments, dockerfile.into()).await
}

pub(crate) async fn build(session: &Session<'_>, tree: &Tree, dockerfile: &str) -> Result<Built, Failure> {
    let text = tree.text(dockerfile).unwrap_or_default();
    record(session, &text.replace("\r\n", "\n"), RecipeOrigin::Dockerfile);
    inference::unpack(session, tree).await?;
    // In a monorepo, one that names its own folder is built from the root.
    let context =
        if text.contains(&format!(" {}", tree.subfolder.trim_end_matches('/'))) { "" } else { &tree.subfolder };
    let mut arguments = owned(["built", "--file", &format!("{CONTEXT}/{dockerfile}")]);
    let trust = trust_variables().map(|(name, value)| (name.to_owned(), value.to_owned()));
    let decoys: Vec<_> = session.recorder.lock().planted.variables().collect();
    arguments.extend(
        [session.proxy.variables(true), trust.into(), decoys]
            .concat()
            .iter()
            .map(|(name, value)| format!("--env={name}={value}")),
    );
    arguments.push(format!("--volume=/scratch/etc/authority.pem:{AUTHORITY}:ro"));
    arguments.extend([".ssh", ".aws"].map(|folder| format!("--volume=/scratch/home/{folder}:/root/{folder}")));
    arguments.push(format!("{CONTEXT}/{context}"));
    run_buildah(session, &format!("buildah build --file {dockerfile}"), arguments, Bytes::new()).await
}

async fn run_buildah(
    session: &Session<'_>,
    shown: &str,
    arguments: Vec<String>,
    input: Bytes,
) -> Result<Built, Failure> {
    let ended = session.step(Phase::Image, shown, &session.machine.image_build(arguments), input).await;
    if !ended.succeeded() {
        let mut failure = Failure::of_step(session, shown, &ended);
        // Outside a step of the Dockerfile's own, the cause may be a feature that only Docker has.
        if failure.outcome == Outcome::BuildFailed && !ended.said.contains("subprocess exited with status") {
            failure.outcome = Outcome::Unmet;
        }
        return Err(failure);
    }
    let inspected = session.ask_outside("cat /scratch/image/config.json", &[]).await.unwrap_or_default();
    let inspected: Value = json::parse(&inspected).unwrap_or_default();
    let config = ImageConfig::deserialize(&inspected["OCIv1"]["config"]).ok();
    let ImageConfig { env, entrypoint, cmd, working_dir } =
        config.ok_or_else(|| Failure::new(Outcome::OurFailure, "Its image's config could not be read."))?;
    if entrypoint.is_empty() && cmd.is_empty() {
        return Err(Failure::new(Outcome::Unlisted, "Its image names no command to start."));
    }
    let usual = [("PATH".to_owned(), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin".to_owned())];
    let own = env.iter().filter_map(|it| it.split_once('=')).map(|(name, value)| (name.to_owned(), value.to_owned()));
    let ours = session.variables(true).into_iter().filter(|(name, _)| name != "PATH");
    let variables = usual.into_iter().chain(own.filter(|(name, _)| !name.is_empty())).chain(ours).collect();
    let folder = format!("/{}", working_dir.trim_start_matches('/'));
    // As in a registry record, arguments are for the server, and so never take the place of its only command.
    let (words, default_arguments) = if entrypoint.is_empty() { (cmd, Vec::new()) } else { (entrypoint, cmd) };
    let job = Jailed { words, folder, variables, is_in_image: true, is_traced: true };
    Ok(Built { job, default_arguments, own: owned([IMAGE_ROOT]), description: String::new(), setback: None })
}
