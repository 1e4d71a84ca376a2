//! Each file in `fixtures/` is a snapshot by a released method, of made-up servers. It must verify for ever.

use assay_core::{Digest, json};
use assay_seal::{Log, Seal, Signer, verify};
use serde_json::{Value, json};

const FIXTURES: [&str; 3] = [
    include_str!("fixtures/trust-1.json"),
    include_str!("fixtures/operator-1.json"),
    include_str!("fixtures/adoption-1.json"),
];

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The checks that fail, with their words.
fn failures(text: &str, earlier: Option<&str>) -> Vec<String> {
    let checks = verify(text, None, earlier).unwrap().checks.into_iter().filter(|check| !check.passed);
    checks.map(|check| format!("{}: {}", check.name, check.detail)).collect()
}

fn sealed(snapshot: &Value, mut log: Log, signer: &Signer) -> String {
    let text = String::from_utf8(json::canonical(snapshot)).unwrap();
    log.push(Digest::of(&text));
    Seal::new(&log, log.size() - 1, log.checkpoint(signer), signer.verifier().to_string()).unwrap().file(&text)
}

fn pointers(value: &Value, here: &str) -> Vec<String> {
    match value {
        Value::Object(fields) => fields.iter().flat_map(|(key, it)| pointers(it, &format!("{here}/{key}"))).collect(),
        Value::Array(items) if !items.is_empty() => {
            items.iter().zip(0..).flat_map(|(it, at)| pointers(it, &format!("{here}/{at}"))).collect()
        }
        _ => vec![here.to_owned()],
    }
}

#[test]
fn released_files_verify_however_they_were_saved() {
    for text in FIXTURES {
        let file = parsed(text);
        assert_eq!(Digest::of(json::canonical(&file["snapshot"])).to_string(), file["seal"]["digest"]);
        assert_eq!(failures(text, None), [""; 0]);
        assert_eq!(failures(&format!("{file:#}").replace('\n', "\r\n"), None), [""; 0]);
    }
}

#[test]
fn changing_any_value_fails() {
    let mut random = fastrand::Rng::with_seed(7);
    for file in FIXTURES.map(parsed) {
        for pointer in pointers(&file, "") {
            let mut edited = file.clone();
            let value = edited.pointer_mut(&pointer).unwrap();
            *value = match &*value {
                Value::Bool(it) => json!(!it),
                Value::Number(it) => it.as_u64().map_or_else(|| json!(it.as_f64().unwrap() + 1.0), |it| json!(it + 1)),
                Value::String(it) => {
                    let mut letters: Vec<_> = it.chars().chain(it.is_empty().then_some('1')).collect();
                    let at = random.usize(..letters.len());
                    letters[at] = if letters[at] == '0' { '1' } else { '0' };
                    json!(String::from_iter(letters))
                }
                Value::Null => json!(1),
                _ => json!([0]),
            };
            assert!(!verify(&edited.to_string(), None, None).is_ok_and(|it| it.verified), "{pointer}");
        }
    }
}

#[test]
fn a_wrong_figure_fails_and_is_named_though_it_is_correctly_signed() {
    let signer = Signer::generate("liar.example").unwrap();
    for (text, row, field, wrong) in [
        (FIXTURES[0], "servers", "score", json!(1)),
        (FIXTURES[1], "operators", "grade", json!("F")),
        (FIXTURES[2], "servers", "rank", json!(77)),
    ] {
        let mut snapshot = parsed(text)["snapshot"].take();
        assert_eq!(failures(&sealed(&snapshot, Log::default(), &signer), None), [""; 0]);
        let first = &mut snapshot["outputs"][row][0];
        let right = std::mem::replace(&mut first[field], wrong.clone());
        let name = first["name"].as_str().or(first["host"].as_str()).unwrap();
        let expected = format!("figures: outputs.{row}[{name}].{field} is {wrong}, but its inputs give {right}");
        assert_eq!(failures(&sealed(&snapshot, Log::default(), &signer), None), [expected]);
    }
}

#[test]
fn only_a_pinned_key_confirms_the_signer() {
    let own = parsed(FIXTURES[0])["seal"]["key"].as_str().unwrap().parse().unwrap();
    let other = Signer::generate("other.example").unwrap();
    let outcomes = [None, Some(&own), Some(other.verifier())].map(|key| verify(FIXTURES[0], key, None).unwrap());
    assert_eq!(outcomes.map(|it| (it.verified, it.signer_confirmed)), [(true, false), (true, true), (false, false)]);
}

#[test]
fn a_log_that_grew_is_told_from_one_that_was_rewritten() {
    let (signer, snapshot) = (Signer::generate("a.example").unwrap(), parsed(FIXTURES[1])["snapshot"].take());
    let log =
        |size: u8, changed: u8| Log::from_iter((0..size).map(|index| Digest::of([index, u8::from(index == changed)])));
    for size in 1..12 {
        let file = sealed(&snapshot, log(size, 99), &signer);
        for earlier in 1..=size {
            assert_eq!(failures(&file, Some(&log(earlier, 99).checkpoint(&signer).replace('\n', "\r\n"))), [""; 0]);
            assert!(failures(&file, Some(&log(earlier, earlier / 2).checkpoint(&signer)))[0].contains("was rewritten"));
        }
        assert!(failures(&file, Some(&log(size + 2, 99).checkpoint(&signer)))[0].contains("verify a newer snapshot"));
        assert!(failures(&file, Some(FIXTURES[0]))[0].contains("not signed by that key"));
    }
    assert_eq!(failures(FIXTURES[2], Some(FIXTURES[0])), [""; 0]);
}

#[test]
fn a_file_that_cannot_be_judged_says_why() {
    let text = FIXTURES[0];
    for (damaged, cause) in [
        (text[..text.len() / 2].to_owned(), "cut short"),
        (String::new(), "cut short"),
        (text.replace("\"format\":1", "\"format\":2,\"new\":0"), "format 2, from a newer Assay"),
        (text.replace("trust-1", "trust-9"), "the method `trust-9`"),
        ("<html>".to_owned(), "not JSON"),
        ("{\"tools\": []}".to_owned(), "not a sealed snapshot"),
    ] {
        let said = verify(&damaged, None, None).unwrap_err().to_string();
        assert!(said.contains(cause), "{said}");
    }
}
