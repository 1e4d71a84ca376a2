//! Tool quality in `check` and on the site, by both judges.

use std::sync::atomic::{AtomicUsize, Ordering};

use assay_fleet::{
    changing::{Changing, described},
    http::{Reply, Request, Server},
    model,
};
use serde_json::{Value, json};

use crate::assay::{Assay, api_path, eventually};

const GOOD: &str = "Add two integers exactly, whatever their size. Use this when a sum exceeds floating point precision. \
                    Returns the total as decimal digits. Fails if either operand has a fraction.";

fn with_tools() -> Assay {
    let (assay, schema) = (Assay::new(), json!({ "type": "object" }));
    let tools = [("add", GOOD), ("stuff", "Stuff"), ("subtract", "Subtract two numbers.")]
        .map(|(name, description)| json!({ "name": name, "description": description, "inputSchema": schema }));
    assay.write("tools.json", json!({ "tools": tools }).to_string());
    assay
}

async fn with_model(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Assay, Server) {
    let server = Server::start(answer).await;
    let assay = with_tools().env("ASSAY_MODEL_URL", server.url("/v1")).env("ASSAY_MODEL", "m");
    (assay.env("ASSAY_MODEL_KEY", "a-key-for-the-model").env("ASSAY_MODEL_CONCURRENCY", 1), server)
}

async fn quality(assay: &Assay) -> Value {
    assay.run(&["check", "tools.json"]).await.json(0)["quality"].take()
}

#[tokio::test]
async fn check_shows_the_worst_tool_first_with_its_edits_and_gates_on_the_overall_score() {
    let assay = with_tools();
    let report = assay.run(&["check", "tools.json"]).await.json(0);
    let (quality, tokens) = (&report["quality"], &report["context_tokens"]);
    assert_eq!((&quality["judge"], &quality["tools"][0]["tier"]), (&json!("rules"), &json!("A")));
    assert_eq!(quality["tools"][1]["flags"], json!(["tautological_description"]));
    assert_eq!(quality["tools"][1]["dimensions"]["purpose_clarity"], 2);
    // {"|name|":"|stuff|","|description|":"|Stuff|","|input|Schema|":{"|type|":"|object|"}}
    assert_eq!((&tokens["tokenizer"], &tokens["tools"][1]["tokens"]), (&json!("o200k_base"), &json!(16)));

    let text = assay.text(&["check", "tools.json"]).await.stdout;
    assert!(text.find("  stuff\n").unwrap() < text.find("  subtract\n").unwrap(), "{text}");
    assert!(
        ["an estimate on the TDQS rubric", "edit: Add: “Use this when", "by o200k_base"]
            .iter()
            .all(|it| text.contains(it))
    );

    assay.run(&["check", "tools.json", "--min-quality", &quality["overall"].to_string()]).await.json(0);
    let failed = assay.run(&["check", "tools.json", "--min-quality", "4.9"]).await;
    assert!(failed.code == 1 && failed.stderr.contains("under --min-quality 4.9"), "{failed:?}");
    assay.run(&["check", "tools.json", "--min-quality", "80"]).await.assert_refused("from 1.0 to 5.0");
    assay.run(&["check", "tools.json", "--judge", "model"]).await.assert_refused("--model-url");
    assay.write("spanish.json", described("Suma dos números de la lista.").to_string());
    assert!(
        assay.run(&["check", "spanish.json", "--min-quality", "D"]).await.json(3)["quality"]["overall"].is_number()
    );
    assay.write("none.json", r#"{"tools":[]}"#);
    assert!(assay.run(&["check", "none.json", "--min-quality", "D"]).await.json(3)["quality"].is_null());
}

#[tokio::test]
async fn the_model_is_asked_once_for_each_definition() {
    let (assay, server) = with_model(|request| model::answer(request, 5)).await;
    let first = quality(&assay).await;
    assert_eq!((&first["judge"], &first["tools"][2]["score"]), (&json!("model"), &json!(5.0)));
    assert_eq!(first["tools"][1]["dimensions"]["purpose_clarity"], 2);
    assert_eq!(quality(&assay).await, first);
    assert_eq!(assay.run(&["check", "tools.json", "--judge", "rules"]).await.json(0)["quality"]["judge"], "rules");
    assert_eq!(server.requests().len(), 3);
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer a-key-for-the-model"));

    let other = assay.run(&["check", "tools.json", "--model", "other", "--model-budget", "2"]).await;
    assert!(other.stderr.contains("budget of 2 requests is spent"));
    assert_eq!((other.json(0)["quality"]["model"]["pending"].take(), server.requests().len()), (json!(1), 5));
}

#[tokio::test]
async fn a_model_that_is_away_or_talks_nonsense_leaves_the_rules_score_in_place() {
    let by_rules = quality(&with_tools()).await;
    type Answer = fn(&Request) -> Reply;
    let echo: Answer =
        |request| Reply::json(json!({ "error": { "message": request.header("authorization") } })).with_status(404);
    let cases: [(Answer, &str, usize); 4] = [
        (|_| Reply::status(503), "HTTP 503", 3),
        (echo, "Bearer REDACTED", 1),
        (|_| model::completion("Five stars!"), "not a JSON object", 9),
        (|_| Reply::html("<p>Sign in"), "not a chat completion", 9),
    ];
    for (answer, cause, requests) in cases {
        let (assay, server) = with_model(answer).await;
        let ran = assay.run(&["check", "tools.json", "--min-quality", "1"]).await;
        assert!(ran.stderr.contains(cause) && server.requests().len() == requests, "{}", ran.stderr);
        let quality = &ran.json(3)["quality"];
        assert_eq!((&quality["judge"], &quality["overall"]), (&json!("rules"), &by_rules["overall"]));
        assert_eq!(quality["tools"][0]["flags"], json!(["pending"]));
    }
}

#[tokio::test]
async fn a_passing_failure_and_a_refused_option_are_got_over() {
    let asked = AtomicUsize::new(0);
    let (assay, server) = with_model(move |request| match asked.fetch_add(1, Ordering::Relaxed) {
        0 => Reply::status(429).header("retry-after", 1),
        _ if request.json["max_tokens"].is_number() => Reply::status(400),
        _ => model::answer(request, 3),
    })
    .await;
    assert_eq!((quality(&assay).await["judge"].take(), server.requests().len()), (json!("model"), 5));
}

#[tokio::test]
async fn the_site_shows_both_judges_the_history_the_badge_and_the_distribution() {
    let (assay, server) = with_model(|request| model::answer(request, 2)).await;
    let (endpoint, private) =
        (Changing::start(described("<i>Add</i>")).await, Changing::start(described("Ours.")).await);
    assay.run(&["add", &endpoint.url(), "--name", "sums", "--publish"]).await.json(0);
    assay.run(&["add", &private.url(), "--name", "ours"]).await.json(0);
    assert_eq!(assay.run(&["sweep"]).await.json(0)["model"]["scored"], 1);
    endpoint.list(described(&format!("{GOOD} It is <i>exact</i>.")));
    assay.run(&["sweep", "--judge", "rules"]).await.json(0);

    let site = assay.start(&["up", "--public"]).await;
    eventually(async || site.server("local/sums").await["model_quality"]["judge"] == "model").await;
    assert_eq!(server.requests().len(), 2, "a private server's tools stay here");
    let sums = site.server("local/sums").await;
    let quality = &sums["quality"];
    assert_eq!((&quality["judge"], &sums["model_quality"]["definition_quality"]), (&json!("rules"), &json!(2.0)));
    assert!(quality["coherence"]["score"].is_number() && quality["cohesiveness"]["dimensions"]["disclosure"] == 5);

    let history = site.json(&format!("{}/history", api_path("local/sums"))).await["quality"].take();
    assert_eq!((&history[1]["overall"], &history[1]["surface"]), (&quality["overall"], &sums["listing"]["surface"]));
    let page = site.page("/servers/local-sums").await;
    assert!(page.contains(&format!("Quality {} (", history[0]["overall"])) && page.contains("by the model judge"));
    assert!(page.contains("The Quality score over time") && !page.contains("<i>exact") && !page.contains("<b>reads"));
    assert!(site.page("/servers/local-sums/quality.svg").await.contains(&format!("A {} by rules", quality["overall"])));

    assert_eq!(site.all_servers("tier=A&sort=quality").await[0]["quality"]["overall"], quality["overall"]);
    assert_eq!(site.get("/api/v1/servers?tier=E").await.status(), 400);
    assert_eq!(site.json("/api/v1/quality").await["tools"], json!({ "A": 1, "B": 0, "C": 0, "D": 0 }));
    assert!(site.page("/quality").await.contains("Mean of each dimension"));
}

/// It shows that the protocol works. So small a model is no judge.
#[tokio::test]
#[ignore = "needs llama-server"]
async fn a_real_model_server_scores_a_tool() {
    let url = std::env::var("TEST_MODEL_URL").expect("set TEST_MODEL_URL, or run under .ci/with-model");
    let assay = Assay::new();
    assay.write("tools.json", described(GOOD).to_string());
    let ran =
        assay.run(&["check", "tools.json", "--model-url", &url, "--model", "small", "--model-timeout", "600"]).await;
    let quality = &ran.json(0)["quality"];
    assert_eq!((&quality["judge"], &quality["model"]["scored"]), (&json!("model"), &json!(1)), "{}", ran.stderr);
}
