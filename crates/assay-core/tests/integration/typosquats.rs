//! Names that imitate an established one, and names that only look as if they did.

use assay_core::{
    launch::Origin,
    typosquat::{self, Established, Likeness},
};
use proptest::prelude::*;

fn likeness(origin: Origin, name: &str) -> Option<(Likeness, String)> {
    Established::bundled().resemblance(origin, name).map(|found| (found.likeness, found.established))
}

#[test]
fn slips_look_alikes_and_moved_scopes_are_found() {
    const FILES: &str = "@modelcontextprotocol/server-filesystem";
    for (name, expected, established) in [
        ("@modelcontextprotocoll/server-filesystem", Likeness::Typo, FILES),
        ("@modlecontextprotocal/server-filesystem", Likeness::Typo, FILES),
        ("@modelcontextprotocol/server-filesytem", Likeness::TypoInScope, FILES),
        ("@mode1contextprotocol/server-filesystem", Likeness::LookAlike, FILES),
        ("@rnodelcontextprotocol/server-filesystem", Likeness::LookAlike, FILES),
        ("mcp-r\u{435}mote", Likeness::LookAlike, "mcp-remote"),
        ("modelcontextprotocol-server-filesystem", Likeness::MovedScope, FILES),
        ("@mcp/playwright", Likeness::MovedScope, "@playwright/mcp"),
        ("@someone/server-filesystem", Likeness::OtherScope, FILES),
        ("mpc-remote", Likeness::Typo, "mcp-remote"),
        ("tavilly-mcp", Likeness::Typo, "tavily-mcp"),
        ("tavely-mcp", Likeness::Near, "tavily-mcp"),
    ] {
        assert_eq!(likeness(Origin::Npm, name), Some((expected, established.to_owned())), "{name}");
    }
    assert_eq!(likeness(Origin::PyPi, "mcp_server_fetchh"), Some((Likeness::Typo, "mcp-server-fetch".to_owned())));
}

#[test]
fn established_names_real_words_and_shared_affixes_are_not() {
    for name in [
        "@modelcontextprotocol/server-gitlab",
        "@modelcontextprotocol/server-github",
        "@modelcontextprotocol/server-map",
        "@modelcontextprotocol/server-reddit",
        "@harbour/mcp",
        "eza-mcp-server",
        "stack-mcp-server",
        "gcp-proxy",
        "mcp-server-tides",
        "tavily-mcp-server",
    ] {
        assert_eq!(likeness(Origin::Npm, name), None, "{name}");
    }
    for name in
        ["MCP_Server.Git", "mcp-server-jit", "mcp-server-gis", "mcp-server-tide", "mssql-mcp-server", "fetch-mcp"]
    {
        assert_eq!(likeness(Origin::PyPi, name), None, "{name}");
    }
}

#[test]
fn marks_show_the_exact_characters() {
    let marked = |name, other| -> String {
        let marks = typosquat::marks(name, other).into_iter();
        marks.map(|mark| if mark.differs { format!("[{}]", mark.text) } else { mark.text }).collect()
    };
    assert_eq!(marked("tavilly-mcp", "tavily-mcp"), "tavil[l]y-mcp");
    assert_eq!(marked("rncp-remote", "mcp-remote"), "[rn]cp-remote");
    assert_eq!(marked("server-filesystem", "server-filesytem"), "server-filesy[s]tem");
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// With long words of two letters, every name within two edits is a slip, and many are.
    #[test]
    fn the_index_finds_what_comparing_all_pairs_finds(names in prop::collection::vec("[xy]{9,12}", 1..30), name in "[xy]{9,12}") {
        let established = Established::with(names.iter().map(|name| (Origin::Go, name.clone())));
        let is_near = |known: &String| strsim::osa_distance(known, &name) <= 2;
        let found = established.resemblance(Origin::Go, &name);
        prop_assert_eq!(found.is_some(), !names.contains(&name) && names.iter().any(is_near));
        prop_assert!(found.is_none_or(|found| is_near(&found.established)));
    }
}
