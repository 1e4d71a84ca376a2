use super::Entry;
use crate::rules::{Category, Class, Confidence, Finding, Layer, Rule, Severity, owasp};

pub(super) const RULE: Rule = Rule {
    id: "docker-socket",
    title: "The container is given the Docker socket",
    layer: Layer::Config,
    category: Category::Permissions,
    severity: Severity::High,
    confidence: Confidence::High,
    class: Class::Risky,
    owasp: owasp::PRIVILEGE,
    explanation: "Whoever can talk to the container engine can start a privileged container, and so is root on the \
                  host. Mounting the socket read-only changes nothing.",
    fix: "Remove the mount, or put a socket proxy in between that allows only the calls that the server needs.",
};

const SOCKETS: &[&str] = &["docker.sock", "docker.sock.raw", "podman.sock", "containerd.sock", "docker_engine"];

pub(super) fn check(entry: &Entry) -> Vec<Finding> {
    let sources = entry.launch.containers.iter().flat_map(|container| &container.mounts).map(|mount| &mount.source);
    let sockets = sources.filter(|source| {
        let path = source.text.trim_end_matches(['/', '}']);
        SOCKETS.iter().any(|socket| path.ends_with(socket)) || matches!(path, "/run" | "/var/run")
    });
    let message = "The container engine's socket is mounted, which makes the server root on the host.";
    sockets.map(|source| Finding::new(&RULE, "", message.to_owned()).at(&source.span)).collect()
}
