//! Package names that could be taken for an established one.

mod likeness;
mod nearby;

use std::{
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

pub use likeness::{Likeness, Mark, marks};
use nearby::Nearby;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{launch::Origin, record::Ecosystem};

/// With this many downloads a week, a package in an instance's registry is established too.
pub const ESTABLISHED_DOWNLOADS: u64 = 10_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Resemblance {
    pub registry: String,
    pub package: String,
    pub established: String,
    pub likeness: Likeness,
}

/// The established names, indexed so that a name is compared only with those near it.
#[derive(Debug)]
pub struct Established {
    registries: HashMap<Origin, Names>,
    /// The words of all names. One of them is no misspelling of another.
    words: HashSet<String>,
}

#[derive(Debug)]
struct Names {
    nearby: Nearby,
    /// By the name as it looks, without its separators.
    by_look: HashMap<String, Vec<String>>,
    /// Scoped names, by the part after the scope.
    by_own_name: HashMap<String, String>,
}

static BUNDLED: LazyLock<Established> = LazyLock::new(|| Established::with([]));

fn lines(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace)
}

impl Established {
    /// The names that the binary carries.
    pub fn bundled() -> &'static Self {
        &BUNDLED
    }

    /// The bundled names and `more`.
    pub fn with(more: impl IntoIterator<Item = (Origin, String)>) -> Self {
        let bundled = lines(include_str!("../../data/established.txt")).filter_map(|line| {
            let (registry, name) = line.split_once(':')?;
            Some((registry.parse().ok()?, name.to_owned()))
        });
        let mut words: HashSet<_> = lines(include_str!("../../data/name-words.txt")).map(str::to_owned).collect();
        let mut names = HashMap::<Origin, Vec<String>>::new();
        for (origin, name) in bundled.chain(more) {
            let name = normalise(origin, &name);
            words.extend(likeness::words(&name).map(str::to_owned));
            names.entry(origin).or_default().push(name);
        }
        Self { registries: names.into_iter().map(|(origin, names)| (origin, Names::new(names))).collect(), words }
    }

    pub fn contains(&self, origin: Origin, name: &str) -> bool {
        self.registries.get(&origin).is_some_and(|names| names.nearby.contains(&normalise(origin, name)))
    }

    /// Every name, as `registry:name`, in order.
    pub fn names(&self) -> Vec<String> {
        let all = self
            .registries
            .iter()
            .flat_map(|(origin, names)| names.nearby.all().iter().map(move |name| format!("{origin}:{name}")));
        let mut names: Vec<_> = all.collect();
        names.sort_unstable();
        names
    }

    /// The established package that `package` could be taken for.
    pub fn resemblance(&self, origin: Origin, package: &str) -> Option<Resemblance> {
        let (names, name) = (self.registries.get(&origin)?, normalise(origin, package));
        if name.len() > 214 || names.nearby.contains(&name) {
            return None;
        }
        let reversed =
            name.strip_prefix('@').and_then(|name| name.split_once('/')).map(|(scope, own)| format!("{own}{scope}"));
        let alike = [Some(&name), reversed.as_ref()]
            .into_iter()
            .flatten()
            .filter_map(|name| names.by_look.get(&likeness::look(name)));
        let candidates = alike.flatten().map(String::as_str).chain(names.nearby.within_two_edits(&name));
        let judged =
            candidates.filter_map(|established| Some((likeness::of(&name, established, &self.words)?, established)));
        let namesake =
            || names.by_own_name.get(likeness::own_name(&name)).map(|it| (Likeness::OtherScope, it.as_str()));
        let (likeness, established) = judged.min().or_else(namesake)?;
        let package = crate::text::one_line(package, 214);
        Some(Resemblance { registry: origin.to_string(), package, established: established.to_owned(), likeness })
    }

    /// How many established names a lookup of `package` compares it with in full. For benchmarks.
    pub fn comparisons(&self, origin: Origin, package: &str) -> usize {
        self.registries.get(&origin).map_or(0, |names| names.nearby.search(package).compared)
    }
}

impl Names {
    fn new(names: Vec<String>) -> Self {
        let nearby = Nearby::new(names);
        let mut by_look = HashMap::<_, Vec<_>>::new();
        nearby.all().iter().for_each(|name| by_look.entry(likeness::look(name)).or_default().push(name.clone()));
        // Only `server-x` is one publisher's own form of name; `x-mcp` is everybody's.
        let distinctive =
            nearby.all().iter().filter(|name| name.starts_with('@') && likeness::own_name(name).starts_with("server-"));
        let by_own_name = distinctive.map(|name| (likeness::own_name(name).to_owned(), name.clone())).collect();
        Self { nearby, by_look, by_own_name }
    }
}

fn normalise(origin: Origin, name: &str) -> String {
    match origin {
        Origin::PyPi => Ecosystem::PyPi.normalise(name).unwrap_or_else(|| name.to_lowercase()),
        Origin::Oci => name.trim_start_matches("docker.io/").trim_start_matches("library/").to_owned(),
        _ => name.to_owned(),
    }
}
