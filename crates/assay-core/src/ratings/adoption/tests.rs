use chrono::TimeDelta;

use super::*;

const AT: Time = Time::UNIX_EPOCH;

fn server(name: &str, downloads: u64, stars: u64, forks: u64) -> Usage {
    let (at, of, pushed_at) = (Some(AT), name.to_owned(), Some(AT - TimeDelta::days(30)));
    Usage {
        catalogs: vec![0, 2],
        downloads: vec![Count { at, of: of.clone(), value: Some(downloads), ..Count::default() }],
        earlier_rank: None,
        name: of.clone(),
        pulls: Vec::new(),
        record: Digest::of(""),
        released_at: Some(AT - TimeDelta::days(200)),
        repository: Some(Repository {
            at,
            forks: Some(forks),
            of,
            pushed_at,
            sharers: 1,
            source: None,
            stars: Some(stars),
        }),
    }
}

fn inputs(servers: Vec<Usage>) -> Inputs {
    Inputs {
        baseline: None,
        catalogs: ["a", "b", "c"].map(|it| Catalog { at: Some(AT), source: it.to_owned() }).into(),
        servers,
    }
}

fn unanswered(name: &str) -> Usage {
    Usage {
        downloads: vec![Count { of: name.to_owned(), ..Count::default() }],
        repository: None,
        ..server(name, 0, 0, 0)
    }
}

#[test]
fn the_worked_example_with_and_without_downloads() {
    let mut inputs = inputs(vec![server("example", 20_000, 900, 60), server("highest", 2_000_000, 80_000, 9_000)]);
    assert_eq!(inputs.rate(AT).servers[1].index.to_string(), "66.93");
    inputs.servers.push(unanswered("third"));
    let voided = inputs.rate(AT);
    assert_eq!(
        (voided.servers[1].index.to_string(), voided.servers[1].components[0], voided.weights[0].1),
        ("65.85".to_owned(), None, None)
    );
}

#[test]
fn nine_answers_in_ten_are_enough_and_the_unmeasured_are_not_ranked() {
    let board = |answered: u64| {
        inputs((0..answered).map(|n| server(&n.to_string(), n, 0, 0)).chain([unanswered("x")]).collect()).rate(AT)
    };
    assert_eq!([8, 9].map(|answered| board(answered).completeness[0].void), [true, false]);
    assert_eq!(board(9).servers.len(), 9);
    assert!(Inputs::default().rate(AT).servers.is_empty());
}

#[test]
fn equals_share_a_rank_and_pulls_count_by_their_weekly_growth() {
    let pulls = Count {
        at: Some(AT),
        earlier_total: Some(1_000_000),
        of: "image".to_owned(),
        source: None,
        value: Some(1_000_100),
    };
    let by_image = Usage { downloads: Vec::new(), pulls: vec![pulls], earlier_rank: Some(9), ..server("c", 0, 5, 5) };
    let mut inputs = inputs(vec![server("d", 1, 5, 5), by_image, server("b", 50, 5, 5), server("a", 99, 5, 5)]);
    inputs.baseline = Some(Baseline { at: AT - TimeDelta::days(14), digest: Digest::of("") });
    let board = inputs.rate(AT);
    assert_eq!(
        Vec::from_iter(board.servers.iter().map(|it| (it.rank, it.movement))),
        [(1, None), (2, None), (2, Some(7)), (4, None)]
    );
}

#[test]
fn order_changes_nothing_and_an_index_stays_within_100() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let servers = (0..random.usize(..30)).map(|n| match random.u8(..12) {
            0 => unanswered(&n.to_string()),
            _ => server(&n.to_string(), random.u64(..4), random.u64(..3), random.u64(..2)),
        });
        let mut inputs = inputs(servers.collect());
        inputs.catalogs[1].at = random.bool().then_some(AT);
        let board = inputs.rate(AT);
        assert!(board.servers.iter().all(|it| it.index.value() <= 100.0));
        assert!(
            board.servers.windows(2).all(|pair| (pair[0].index == pair[1].index) == (pair[0].rank == pair[1].rank))
        );
        random.shuffle(&mut inputs.servers);
        assert_eq!(inputs.rate(AT), board);
    }
}
