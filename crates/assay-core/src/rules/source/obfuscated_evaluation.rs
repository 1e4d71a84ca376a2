use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{File, pattern};
use crate::rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "obfuscated-evaluation",
    title: "The package runs code that it has disguised",
    layer: Layer::Source,
    category: Category::Obfuscation,
    severity: Severity::High,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::EXECUTION,
    explanation: "The code evaluates text that it has just decoded or decompressed, or has been through an \
                  obfuscator. Either keeps a reader from seeing what runs. An obfuscator alone is medium, since some \
                  vendors use one to guard their code. Minified code is not reported.",
    fix: "Decode it and read it, or choose a server whose code can be read.",
};

const DECODING: &str = concat!(
    r#"(?:atob\(|Buffer\.from\([^()]+,\s*["'`](?:base64|hex)|String\.fromCharCode\(\s*\d"#,
    r"|(?:[\w.]|__import__\([^()]+\))*(?:b64decode|b85decode|b32decode|decompress|fromhex|unhexlify|marshal\.loads|codecs\.decode)\()",
);
static EVALUATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"(?:^|[^.\w])(?:eval|exec|execSync|Function|runInThisContext|runInNewContext)\(\s*(?:compile\(\s*)?{DECODING}"
    ))
});
static ASSIGNED: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"\b(\w+)\s*=\s*{DECODING}")));
/// The names that javascript-obfuscator makes.
static OBFUSCATED_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b_0x[0-9a-f]{4,6}\b"));
const MANY_NAMES: usize = 100;

pub(super) fn check(file: &File) -> Vec<Finding> {
    if !file.is_code() {
        return Vec::new();
    }
    let bytes = file.text.as_bytes();
    let evaluated = EVALUATED.find(bytes).map(|call| call.start() + 1).or_else(|| file.evaluation_of(&ASSIGNED));
    let evaluated = evaluated.map(|at| {
        file.locate(Finding::new(&RULE, "decoded", "Its code evaluates text that it has just decoded.".to_owned()), at)
    });
    let obfuscated = OBFUSCATED_NAME.find_iter(bytes).nth(MANY_NAMES).map(|name| {
        let finding = Finding::new(&RULE, "obfuscator", "Its code has been through an obfuscator.".to_owned());
        file.locate(finding.rated(Severity::Medium, Confidence::High), name.start())
    });
    evaluated.into_iter().chain(obfuscated).collect()
}
