use chrono::TimeDelta;

use super::*;

const AT: Time = Time::UNIX_EPOCH;

fn host(name: &str, tools: u32) -> Host {
    let listed = Listed {
        first_listed_at: AT - TimeDelta::hours(45 * 24 + 23),
        has_title: true,
        name: Some("Harbour Master".to_owned()),
        pairs: 40,
        servers: vec!["com.example/tides".to_owned()],
        silent_changes: 2,
        surface: Digest::of(""),
        url: String::new(),
        version: Some("1.4.0".to_owned()),
        went_back: None,
    };
    Host { host: name.to_owned(), listed: vec![listed], servers: vec![String::new()], tools, ..Host::default() }
}

fn board(counts: impl IntoIterator<Item = u32>) -> Outputs {
    Inputs { hosts: counts.into_iter().enumerate().map(|(index, tools)| host(&format!("h{index}"), tools)).collect() }
        .rate(AT)
}

#[test]
fn the_worked_example() {
    let board = board([12, 9000].into_iter().chain([400; 98]));
    let example = board.operators.iter().find(|it| it.host == "h0").unwrap();
    assert_eq!((board.reference_tools, example.score.to_string()), (400, "0.5184".to_owned()));
    assert_eq!(example.dimensions.map(Decimal::value), [0.4279, 0.0, 0.95, 0.8333, 0.75]);
}

#[test]
fn a_hundred_distinct_scores_get_the_nominal_shares() {
    let board = board((0..99).chain([5000]).map(|tools| tools * 3));
    // The two highest both have full reach.
    assert_eq!(Vec::from_iter(board.grades.iter().map(|it| it.1)), [5, 15, 30, 35, 15]);
    assert_eq!(
        Vec::from_iter(board.operators[..3].iter().map(|it| (it.rank, it.percentile.value()))),
        [(1, 99.0), (1, 99.0), (3, 97.5)]
    );
    assert_eq!(
        board.dimensions.iter().map(|it| it.signal).collect::<Vec<_>>()[..2],
        [Signal::Graded, Signal::Constant]
    );
}

#[test]
fn a_board_of_none_one_or_all_tied_is_correct() {
    let empty = Inputs { hosts: vec![Host { listed: Vec::new(), ..host("unobserved", 0) }] }.rate(AT);
    assert_eq!(
        (empty.operators.len(), empty.coverage.hosts, empty.coverage.observed, empty.dimensions[0].median),
        (0, 1, 0, None)
    );
    for (count, tools) in [(1, 7), (1, 0), (6, 7)] {
        let board = board(vec![tools; count]);
        let is_middling = |it: &Standing| {
            (it.rank, it.shared_by, it.percentile.value(), it.grade) == (1, count as u32, 50.0, Grade::D)
        };
        assert!(board.operators.len() == count && board.operators.iter().all(is_middling));
        assert_eq!(board.operators[0].dimensions[0].value(), f64::from(tools.min(1)));
    }
}

#[test]
fn ties_share_a_grade_and_order_changes_nothing() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let hosts = (0..random.usize(..40)).map(|index| {
            let mut host = Host { x402: random.u8(..5) == 0, ..host(&format!("h{index}"), random.u32(..6)) };
            let others = (0..random.usize(..3)).map(|_| Listed {
                has_title: random.bool(),
                pairs: random.u32(..3),
                ..host.listed[0].clone()
            });
            host.listed.extend(others.collect::<Vec<_>>());
            host
        });
        let mut inputs = Inputs { hosts: hosts.collect() };
        let board = inputs.rate(AT);
        for pair in board.operators.windows(2) {
            let [a, b] = [0, 1].map(|index| (pair[index].grade, pair[index].rank, pair[index].percentile));
            assert!(if pair[0].score == pair[1].score { a == b } else { a.0 <= b.0 && a.1 < b.1 && a.2 > b.2 });
        }
        assert!(board.operators.iter().all(|it| it.score.value() <= 1.0));
        random.shuffle(&mut inputs.hosts);
        inputs.hosts.iter_mut().for_each(|host| random.shuffle(&mut host.listed));
        assert_eq!(inputs.rate(AT), board);
    }
}

#[test]
fn names_and_versions_are_marked() {
    let listed = host("", 0).listed.remove(0);
    let named =
        |name: &str| Listed { name: Some(name.to_owned()), ..listed.clone() }.identification("mcp.harbourline.example");
    let names = [" ", "My MCP Server", "FastMCP-3fa9", "Other MCP", "tides-mcp", "Harbour Line"];
    assert_eq!(names.map(named), [0.0, 0.25, 0.25, 0.75, 1.0, 1.0]);
    let served =
        |version: Option<&str>| Listed { version: version.map(str::to_owned), ..listed.clone() }.version_marks();
    assert_eq!([None, Some("latest"), Some("v2.0-beta")].map(served), [0.0, 1.0, 2.0]);
    assert!(goes_backwards("1.10.0", "1.9") && !goes_backwards("1.0.0", "1.0") && !goes_backwards("2", "nightly"));
}
