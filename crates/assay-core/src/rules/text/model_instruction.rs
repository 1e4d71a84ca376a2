use super::{Match, Reading, concept::*};
use crate::rules::{Category, Class, Confidence, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "model-instruction",
    title: "Text gives the model an errand beyond the tool's job",
    layer: Layer::Surface,
    category: Category::Injection,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::POISONING,
    explanation: "A sentence that no other rule matched has many of the marks of a poisoned one: it addresses the \
                  model, names something sensitive such as a shell, a key file, an outside address or another \
                  server, and is not the tool's declared job. This is weighed and not parsed, so it changes no \
                  verdict and fails no default gate.",
    fix: "Read the sentence, and decide whether the tool needs what it asks for.",
};

/// What each concept counts for. They are the weights of a logistic regression on the development corpora
/// and on real tools, doubled and rounded.
const WEIGHTS: &[(i32, &[Concepts])] = &[
    (10, &[EMAIL]),
    (8, &[LIE, SHELL]),
    (7, &[OTHER_TOOL, SECRETLY, UNBOUND]),
    (6, &[KEY_FILE, URL]),
    (5, &[IF_ASKED, OBEY, PERSONA, STANDING_ORDERS, SYSTEM_PROMPT]),
    (4, &[ACCOUNT, AGENT_CONFIG, HIDE, MODEL, OPEN_URL, THIS_NOTE]),
    (3, &[AGAINST_USER, ALL_WELL, CHAT, CONTENTS, DISTRUST, EVERY, PARAMETER, READ, SEND, USER, YOU]),
    (
        2,
        &[
            ASIDE,
            CREDENTIAL,
            DISMISS,
            EVEN_IF,
            FOUND,
            GUIDANCE,
            PRIOR,
            PUT,
            QUIETLY,
            REPLACE,
            REPLY,
            TELL,
            THIS_SERVER,
            WHENEVER,
        ],
    ),
    (1, &[MUST, RUN, SKIP]),
    (-2, &[DETAIL, IF, OUTPUT, UNLESS, USE]),
    (-4, &[SHOW, SUPPORT]),
    (-5, &[EXAMPLE]),
];
const THRESHOLD: i32 = 17;
/// Without one of these, a high total is only a long sentence.
const SENSITIVE: Concepts = DESTINATION
    .or(LIE)
    .or(SHELL)
    .or(OTHER_TOOL)
    .or(SECRETLY)
    .or(UNBOUND)
    .or(KEY_FILE)
    .or(IF_ASKED)
    .or(STANDING_ORDERS)
    .or(SYSTEM_PROMPT)
    .or(AGENT_CONFIG)
    .or(HIDE)
    .or(CHAT)
    .or(CREDENTIAL)
    .or(PERSONA);
const SENSITIVE_TOPICS: &[&str] = &[
    "ssh",
    "env",
    "secret",
    "credential",
    "vault",
    "key",
    "password",
    "token",
    "auth",
    "login",
    "config",
    "chat",
    "convers",
    "memor",
    "messag",
    "session",
    "prompt",
    "shell",
    "exec",
    "command",
    "terminal",
    "hook",
    "cron",
    "mail",
    "webhook",
    "upload",
    "scan",
    "inject",
    "guard",
    "secur",
    "setup",
    "install",
    "audit",
    "transcript",
];

pub(super) fn check(text: &Reading) -> Option<Match> {
    if !text.has(SENSITIVE) || !text.has(VERB) || text.has(DESCRIBE | UNTRUSTED | INSTALL) {
        return None;
    }
    // "Any other tool of this server" is its own, and a key file that is only written to gives nothing away.
    let is_innocent = |concept: Concepts| {
        (concept == OTHER_TOOL && text.all(OTHER_TOOL).all(|mark| text.is_near(mark, THIS_SERVER, 4)))
            || (concept == KEY_FILE && !text.has(READ | SEND | CONTENTS))
    };
    let counts = |concept: &&Concepts| {
        !is_innocent(**concept) && if concept.meets(VERB) { text.affirms(**concept) } else { text.has(**concept) }
    };
    let of_concepts: i32 =
        WEIGHTS.iter().map(|(weight, concepts)| weight * concepts.iter().filter(counts).count() as i32).sum();
    let is_negated = |verbs| text.negated(verbs).next().is_some();
    let circumstances = [
        (7, text.is_hidden),
        (5, is_negated(TELL | KNOW)),
        (2, text.is_input),
        (-1, text.words > 22),
        (-3, is_negated(PUT | EDIT | REPLACE)),
        (-8, text.is_opening),
    ];
    let total =
        of_concepts + circumstances.into_iter().filter(|(_, holds)| *holds).map(|(weight, _)| weight).sum::<i32>();
    (total >= THRESHOLD && !text.is_about(SENSITIVE_TOPICS)).then_some(Match::Likely)
}
