use crate::{
    behaviour::{
        Behaviour, Phase, ProcessEvent,
        places::{APP, Place, file_name, is_within, place_of},
    },
    rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp},
};

pub(super) const RULE: Rule = Rule {
    id: "unrelated-process",
    title: "It starts a program unrelated to its runtime",
    layer: Layer::Behaviour,
    category: Category::Process,
    severity: Severity::Medium,
    confidence: Confidence::Medium,
    class: Class::Risky,
    owasp: owasp::EXECUTION,
    explanation: "It started a program that is not its runtime, a part of its package, a common probe of the system or \
                  a program that its purpose names, or one that it had just written to a temporary or home folder. \
                  Build tools are expected at install time. What any program then reads, writes or sends is judged \
                  by the other rules.",
    fix: "Read the command, and check that its purpose needs it.",
};

const RUNTIMES: &str = "node nodejs npm npx pnpm yarn bun deno tsx python uv uvx pip java dotnet sh bash dash ash env \
                        tini dumb-init busybox";
/// They only look at the system or move text, and launchers and libraries use them.
const PROBES: &str = "uname arch ldconfig ldd getconf getent which lsb_release file id whoami hostname nproc locale date \
                      dirname basename readlink realpath pwd sed grep awk cut tr head tail sort wc cat ls test [ true \
                      false echo printf expr sleep stty tput git mkdir ps";
const BUILD_TOOLS: &str = "make gmake cc c++ gcc g++ ld as ar cp mv rm rmdir ln chmod touch install find xargs tar gzip \
                           unzip tee mktemp";

/// Whether any honest server could start it.
pub(crate) fn is_routine(event: &ProcessEvent) -> bool {
    let name = file_name(&event.program);
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_among = |names: &str| names.split_whitespace().any(|known| known == bare);
    let is_building = event.phase != Phase::Start;

    match () {
        () if matches!(event.phase, Phase::Fetch | Phase::Image) || is_within(&event.program, APP) => true,
        // Package managers run build tools from their caches.
        () if is_building && ["~/.cache", "~/.npm"].iter().any(|cache| is_within(&event.program, cache)) => true,
        () if is_dropped(event) => false,
        () => {
            let is_helper =
                ["/usr/lib/git-core", "/opt", "/proc"].iter().any(|folder| is_within(&event.program, folder));
            is_helper || is_among(RUNTIMES) || is_among(PROBES) || (is_building && is_among(BUILD_TOOLS))
        }
    }
}

pub(super) fn check(behaviour: &Behaviour) -> Vec<Finding> {
    // In an image, the system's folders are its package.
    let is_its_own = |it: &ProcessEvent| it.in_image && !is_dropped(it) && !is_network_tool(file_name(&it.program));
    let started = behaviour.processes.iter().filter(|it| it.succeeded && !is_routine(it) && !is_its_own(it));
    let findings = started.filter(|it| !behaviour.is_for_any_of(&[file_name(&it.program)])).map(|event| {
        let name = file_name(&event.program);
        let message = format!("It started {name} {}.", event.phase.moment());
        Finding::new(&RULE, name, message).in_place(format!("{}: {}", event.phase, event.command))
    });
    findings.collect()
}

fn is_dropped(ProcessEvent { program, .. }: &ProcessEvent) -> bool {
    program.starts_with('~') || (place_of(program) == Place::Scratch && !is_within(program, "/proc"))
}

fn is_network_tool(name: &str) -> bool {
    ["curl", "wget", "nc", "ncat", "netcat", "socat", "ssh", "scp", "telnet", "nslookup", "dig", "nmap"].contains(&name)
}
