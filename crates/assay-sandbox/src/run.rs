//! A whole run: choosing the isolation and the recipe, building, listing, and closing the profile.

use std::sync::Arc;

use assay_core::{
    behaviour::{Behaviour, Cap, Isolation, Outcome},
    probe::{Reason, Report, State},
    record::Ecosystem,
};
use assay_probe::{
    mcp,
    net::Net,
    sources::{model::Model, relay::Relay},
};

use crate::{
    Config, Content, Progress, RecipeChoice, Registries, Root, Subject, Tree, Unavailable,
    build::{Built, Failure, image, inference, packages, recipe::Recipe, repair},
    doctor, listing,
    observe::{naming::name_hosts, proxy::Proxy, recorder::Recorder},
    session::Session,
};

pub struct Sandbox {
    config: Config,
    net: Net,
    relay: Relay,
    registries: Registries,
    root: Root,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Observed {
    pub behaviour: Behaviour,
    /// The listing. Its state is `unobserved` if the server was not built or not listed.
    pub outcome: mcp::Outcome,
}

/// One way to build a subject.
#[derive(Clone, Copy)]
enum Way<'a> {
    /// It is a package or an image.
    AsPublished,
    Dockerfile(&'a Tree, &'a str),
    Recipe(&'a Tree, &'a Recipe),
}

/// How one way ended.
struct Tried {
    listing: Option<mcp::Outcome>,
    /// What kept it from a whole listing.
    failure: Option<Failure>,
    /// What went wrong without doing so.
    setback: Option<Failure>,
    description: String,
}

impl From<Failure> for Tried {
    fn from(failure: Failure) -> Self {
        Self { listing: None, failure: Some(failure), setback: None, description: String::new() }
    }
}

impl Tried {
    fn outcome(&self) -> Outcome {
        self.failure.as_ref().map_or(Outcome::Listed, |failure| failure.outcome)
    }
}

/// What all the tries of one subject share. What an earlier try did stays in the profile.
struct Running<'a> {
    sandbox: &'a Sandbox,
    subject: &'a Subject,
    recorder: Recorder,
    progress: Progress<'a>,
}

impl Sandbox {
    pub fn new(config: Config, net: &Net, registries: Registries) -> Result<Self, Unavailable> {
        let relay = Relay::new(net).map_err(|trouble| Unavailable(trouble.to_string()))?;
        Ok(Self { root: Root::in_folder(&config.folder), config, net: net.clone(), relay, registries })
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    pub fn relay(&self) -> &Relay {
        &self.relay
    }

    /// The isolation for anything but a Dockerfile.
    pub fn isolation(&self) -> Isolation {
        let has_only_qemu =
            doctor::BUBBLEWRAP.find().is_err() && (doctor::QEMU.find().is_ok() || !cfg!(target_os = "linux"));
        self.config.isolation.unwrap_or(if self.config.is_public || has_only_qemu {
            Isolation::MicroVm
        } else {
            Isolation::Namespace
        })
    }

    /// Builds what `isolation` needs, unless it is there.
    pub async fn prepare(&self, isolation: Isolation, progress: Progress<'_>) -> Result<(), Unavailable> {
        if isolation == Isolation::Namespace { doctor::BUBBLEWRAP } else { doctor::QEMU }.find()?;
        self.root.prepare(isolation, (&self.config, &self.net, &self.registries), progress).await
    }

    /// Starts `isolation`, and traces a program in it. Returns whether it is emulated.
    pub async fn test(&self, isolation: Isolation, progress: Progress<'_>) -> Result<bool, Unavailable> {
        let session = self.open(isolation, None, &Recorder::new(), progress).await?;
        session.test().await.map(|()| session.machine.slowness > 1)
    }

    async fn open<'a>(
        &self,
        isolation: Isolation,
        content: Option<&Content>,
        recorder: &Recorder,
        progress: Progress<'a>,
    ) -> Result<Session<'a>, Unavailable> {
        self.prepare(isolation, progress).await?;
        let own_registry =
            if let Some(Content::Image(image, chooser)) = content { Some((&*image.registry, *chooser)) } else { None };
        let proxy = Proxy::new(&self.relay, &self.config, &self.registries, self.root.apt_hosts(), own_registry);
        Session::open((&self.root, isolation, &self.config), recorder, &Arc::new(proxy), progress).await
    }

    /// Builds, starts and lists `subject`. It fails only when there is no sandbox, and has then run nothing.
    pub async fn observe(&self, subject: &Subject, progress: Progress<'_>) -> Result<Observed, Unavailable> {
        let running = Running { sandbox: self, subject, recorder: Recorder::new(), progress };
        let tried = match &subject.content {
            Content::Tree(tree, _) => running.try_project(tree).await?,
            _ => running.try_one(Way::AsPublished).await?,
        };
        Ok(running.conclude(tried))
    }
}

impl Running<'_> {
    /// Its Dockerfile, then an inferred recipe, then a model's repairs, until one gives a listing.
    async fn try_project(&self, tree: &Tree) -> Result<Tried, Unavailable> {
        let Config { recipe: choice, model, .. } = &self.sandbox.config;
        let mut best = match image::dockerfile_of(tree).filter(|_| *choice != RecipeChoice::Inferred) {
            Some(path) => match self.try_one(Way::Dockerfile(tree, &path)).await {
                Err(why) if *choice == RecipeChoice::Auto => {
                    Some(Failure::new(Outcome::OurFailure, format!("Its Dockerfile was not built: {why}.")).into())
                }
                tried => Some(tried?),
            },
            None => (*choice == RecipeChoice::Dockerfile)
                .then(|| Failure::new(Outcome::Unmet, "It has no Dockerfile.").into()),
        };
        if let Some(tried) = best.take_if(|it: &mut Tried| it.failure.is_none() || *choice == RecipeChoice::Dockerfile)
        {
            return Ok(tried);
        }
        best.iter().flat_map(|it| &it.failure).for_each(|failure| self.recorder.lock().log(&failure.why));
        let mut recipe = match inference::infer(tree, self.subject.start.program.as_deref()) {
            Ok(recipe) => recipe,
            Err(failure) => return Ok(best.unwrap_or(failure.into())),
        };
        let model = model.as_ref().filter(|model| model.sees_private || !self.subject.is_private);
        let model = model.map(|model| Model::new(&self.sandbox.net, model, 0));
        for repairs in 0.. {
            let shown = self.recorder.lock().behaviour.clone();
            let tried = self.try_one(Way::Recipe(tree, &recipe)).await?;
            let is_over = tried.failure.as_ref().is_none_or(|it| it.cap.is_some() || it.outcome == Outcome::OurFailure);
            if best.as_ref().is_some_and(|best| best.outcome() < tried.outcome()) && shown.recipe.is_some() {
                let behaviour = &mut self.recorder.lock().behaviour;
                (behaviour.isolation, behaviour.recipe, behaviour.recipe_origin) =
                    (shown.isolation, shown.recipe, shown.recipe_origin);
            }
            best = [Some(tried), best].into_iter().flatten().min_by_key(Tried::outcome);
            let Some(model) = model.as_ref().filter(|_| !is_over && repairs < repair::MOST_REPAIRS) else { break };
            (self.progress)("Asking the model for a better recipe");
            let log = self.recorder.lock().finish().log;
            match repair::propose(model, tree, &recipe, &log).await {
                Ok(proposed) if proposed != recipe => recipe = proposed,
                refused => {
                    let why = refused.err().unwrap_or("it proposed the same again".to_owned());
                    self.recorder.lock().log(&format!("The model gave no repair: {why}."));
                    break;
                }
            }
        }
        Ok(best.expect("one was tried"))
    }

    async fn try_one(&self, way: Way<'_>) -> Result<Tried, Unavailable> {
        let Self { sandbox, subject: Subject { content, start, record, .. }, recorder, progress } = self;
        let isolation = match way {
            Way::Dockerfile(..) => sandbox.config.isolation.unwrap_or(Isolation::MicroVm),
            _ => sandbox.isolation(),
        };
        let session = sandbox.open(isolation, Some(content), recorder, *progress).await?;
        recorder.lock().behaviour.isolation = Some(isolation);
        let built = match (way, content) {
            (Way::Dockerfile(tree, path), _) => image::build(&session, tree, path).await,
            (Way::Recipe(tree, recipe), _) => inference::build(&session, tree, recipe).await,
            (_, Content::Package { ecosystem: Ecosystem::Npm, name, version, .. }) => {
                packages::npm(&session, name, version, start).await
            }
            (_, Content::Package { name, version, .. }) => packages::pypi(&session, name, version, start).await,
            (_, Content::Image(image, _)) => image::pull(&session, image).await,
            (_, Content::Tree(..)) => unreachable!("a project has a Dockerfile or a recipe"),
        };
        let tried = match &built {
            Ok(built) => self.list(&session, built).await,
            Err(failure) => failure.clone().into(),
        };
        // A sandbox that cannot run anything fails every step, and that must not be held against the server.
        if tried.failure.as_ref().is_some_and(|it| it.cap.is_none() && it.outcome != Outcome::OurFailure)
            && let Err(why) = session.test().await
            && recorder.lock().behaviour.processes.is_empty()
        {
            return Err(why);
        }
        name_hosts(&session, built.as_ref().ok(), &format!("{record} {}", assay_core::json::compact(start))).await;
        Ok(tried)
    }

    async fn list(&self, session: &Session<'_>, built: &Built) -> Tried {
        let Sandbox { config, net, .. } = self.sandbox;
        let (listing, ended) = listing::list(session, built, &self.subject.start, config, net.config()).await;
        let stopped = ended.cap.map(|cap| Failure {
            outcome: Outcome::Unlisted,
            why: format!("It was stopped at the sandbox's {cap} cap."),
            cap: Some(cap),
        });
        let lost =
            ended.code.is_none().then(|| Failure::new(Outcome::OurFailure, "The sandbox was lost while it ran."));
        let (trouble, description) = (stopped.or(lost), built.description.clone());
        if listing.report.state == State::Live {
            return Tried {
                listing: Some(listing),
                failure: None,
                setback: trouble.or(built.setback.clone()),
                description,
            };
        }
        let Report { reason, detail, .. } = &listing.report;
        let cause = reason.map_or("it asks for a sign-in", Reason::meaning);
        let unlisted = Failure::new(
            if ended.said.to_lowercase().contains("requires node") { Outcome::Unmet } else { Outcome::Unlisted },
            format!("It gave no listing: {cause}{}.", detail.as_ref().map(|it| format!(" ({it})")).unwrap_or_default()),
        );
        let (failure, setback) = match (trouble, built.setback.clone()) {
            // An optional step that simply failed does not show that the server cannot be built.
            (None, Some(setback)) if setback.outcome != Outcome::BuildFailed => (setback, Some(unlisted)),
            (trouble, setback) => (trouble.unwrap_or(unlisted), setback),
        };
        Tried { listing: Some(listing), failure: Some(failure), setback, description }
    }

    fn conclude(self, tried: Tried) -> Observed {
        let (mut recorded, outcome) = (self.recorder.lock(), tried.outcome());
        let failures: Vec<_> = tried.failure.iter().chain(&tried.setback).collect();
        let purpose = self.subject.purpose_words(&[&[tried.description][..], &recorded.planted.settings].concat());
        let profile = &mut recorded.behaviour;
        profile.gaps.splice(..0, failures.iter().map(|failure| failure.why.clone()));
        (profile.outcome, profile.purpose, profile.complete) = (outcome, purpose, profile.gaps.is_empty());
        profile.stopped_at = failures.iter().find_map(|failure| failure.cap);
        let behaviour = recorded.finish();

        let mut listing = tried.listing.unwrap_or_else(|| Report::unobserved(Reason::NotBuilt, "").into());
        // Without its network and its real settings, a server that does not start may be a sound one.
        if outcome != Outcome::Listed {
            let report = &mut listing.report;
            (report.state, report.detail) = (State::Unobserved, behaviour.gaps.first().cloned());
            report.reason = match behaviour.stopped_at {
                Some(Cap::Time) | None => report.reason.or(Some(Reason::NotProbed)),
                Some(_) => Some(Reason::LimitExceeded),
            };
        }
        listing.listing.iter_mut().for_each(|listing| recorded.planted.scrub_listing(listing));
        listing.messages.iter_mut().for_each(|message| recorded.planted.scrub(&mut message.text));
        Observed { behaviour, outcome: listing }
    }
}
