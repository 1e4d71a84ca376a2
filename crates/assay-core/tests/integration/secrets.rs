//! Telling credentials from references, blanks and ids.

use assay_core::secrets;
use proptest::prelude::*;

fn random(length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    std::iter::repeat_with(|| random.alphanumeric()).take(length).collect()
}

#[test]
fn a_secret_is_found_exactly_wherever_it_stands() {
    let (key, github) = (random(32), format!("ghp_{}", random(36)));
    for (name, template, secret) in [
        ("notes", "the token is S, for now", github.as_str()),
        ("API_KEY", "S", &key),
        ("clientSecret", "S", &key),
        ("Authorization", "Bearer S", &key),
        ("--token", "S", &key),
        ("args", "--api-key=S", &key),
        ("--header", "Authorization: Bearer S", &key),
        ("command", "tides --token S --stdio", &key),
        ("url", "https://mcp.example/mcp?region=eu&apiKey=S", &key),
        ("url", "https://mcp.example/s/S/mcp", &key),
        ("DATABASE_URL", "postgres://app:S@db.example/app", "tidal-flats"),
        ("CONNECTION", "Server=db;Password=S;Encrypt=true", "tidal-flats"),
        ("API_KEY", "${API_KEY:-S}", &key),
        ("args", "${API_KEY:-S}", &key),
        ("HEADERS", r#"{"Authorization": "Bearer S", "X-Id": "${ID}"}"#, &key),
    ] {
        let at = template
            .rfind('S')
            .filter(|_| !template.starts_with("Server"))
            .or(template.find("=S;").map(|at| at + 1))
            .unwrap();
        let text = format!("{}{secret}{}", &template[..at], &template[at + 1..]);
        let found: Vec<_> = secrets::find(name, &text).into_iter().map(|found| &text[found.range]).collect();
        assert_eq!(found, [secret], "{template}");
    }
}

#[test]
fn references_blanks_and_ids_are_no_secrets() {
    let values = [
        "",
        "${VAR}",
        "${input:x}",
        "${env:TOKEN}",
        "$TOKEN",
        "%TOKEN%",
        "{env:TOKEN}",
        "${{ secrets.TOKEN }}",
        "${VAR:-}",
        "Bearer ${TOKEN}",
        "<YOUR_KEY>",
        "your-token-here",
        "YOUR_OPENAI_KEY_HERE",
        "sk-...",
        "changeme",
        "op://vault/item/key",
        "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "/home/me/keys/service.json",
        "GITHUB_TOKEN",
        "$(pass show key)",
    ];
    for (name, value) in
        ["API_KEY", "DB_PASSWORD", "Authorization"].into_iter().flat_map(|name| values.map(|it| (name, it)))
    {
        assert_eq!(secrets::find(name, value), [], "{name}={value}");
    }
    for (name, value) in [
        ("clientId", "b46c2f7c-a5bf-4780-af75-123c72c11f82"),
        ("bearer_token_env_var", "MY_TOKEN_2"),
        ("MAX_TOKENS", "120000000000"),
        ("PUBLIC_KEY", "a5bf4780af75123c72c11f82"),
        ("AUTH", "oauth-personal"),
        ("url", "https://mcp.example/b46c2f7c-a5bf-4780-af75-123c72c11f82/mcp"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/app"),
        ("DATABASE_URL", "postgres://app:${PASSWORD}@db.example/app"),
        ("args", "sk-learn-model-context-protocol-server"),
    ] {
        assert_eq!(secrets::find(name, value), [], "{name}={value}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn masking_removes_a_token_from_any_text(before in r#"((key|token|://|[-=:@"'\\${}, é/]) ?){0,10}"#, after in "\\PC{0,20}") {
        let token = format!("ghp_{}", random(36));
        let masked = secrets::masked(&format!("{before} {token} {after}"));
        prop_assert!(!masked.contains(&token[4..14]), "{}", masked);
    }
}
