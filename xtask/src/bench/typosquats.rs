//! Clustering a registry's names around the established ones.

use std::{collections::HashSet, time::Instant};

use assay_core::{launch::Origin, typosquat::Established};

/// One name in this many is established, and as many are a planted slip of one.
const SHARE: usize = 45;

pub(super) fn run(count: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || -> String {
        let syllables = (0..random.usize(3..5)).map(|_| [random.choice(*b"bcdfgklmnprstvz"), random.choice(*b"aeiou")]);
        syllables.flatten().flatten().map(char::from).collect()
    };
    let mut names: Vec<_> = (0..count)
        .map(|index| match index % 4 {
            0 => format!("mcp-server-{}", word()),
            1 => format!("{}-mcp", word()),
            2 => format!("@{}/mcp-server", word()),
            _ => format!("@{}/{}-mcp", word(), word()),
        })
        .collect();
    let popular = names[..count / SHARE].to_vec();
    for (name, established) in names[popular.len()..].iter_mut().zip(&popular) {
        let at = established.find(['a', 'e', 'i', 'o', 'u']).unwrap_or_default();
        *name = format!("{}{}", &established[..=at], &established[at..]);
    }

    let started = Instant::now();
    let established = Established::with(popular.iter().map(|name| (Origin::Npm, name.clone())));
    let found: Vec<_> = names.iter().map(|name| established.resemblance(Origin::Npm, name)).collect();
    let milliseconds = started.elapsed().as_secs_f64() * 1000.0;

    let compared: usize = names.iter().map(|name| established.comparisons(Origin::Npm, name)).sum();
    let clusters = found.iter().flatten().map(|it| &it.established).collect::<HashSet<_>>().len();
    let planted = found[popular.len()..][..popular.len()].iter().flatten().count();
    println!(
        "\n{count} names around {} established ones: {milliseconds:.0} ms, {clusters} clusters",
        established.names().len()
    );
    println!("{compared} pairs compared in full, of {}", count * (count - 1) / 2);
    println!(
        "{planted} of {} planted slips found, and {} names besides",
        popular.len(),
        found.iter().flatten().count() - planted
    );
}
