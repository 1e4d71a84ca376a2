//! The command lines that confine and trace a job inside the machine, where the agent and its trace are out of reach.

use assay_core::behaviour::places::{APP, HOME, WORK};

use super::Machine;

/// Where the sinkhole's certificate is seen.
pub(crate) const AUTHORITY: &str = "/run/assay/authority.pem";
pub(crate) const IMAGE_ROOT: &str = "/scratch/image/root";
/// Only these stop the program. Strings are in hex, so that no file's name can pass for a line of the trace.
const TRACER: &str = "strace -f --seccomp-bpf -qq -y -xx -s 200 --decode-pids=pidns -o /scratch/trace -e signal=none \
    -e status=successful,failed -e inject=io_uring_setup:error=ENOSYS \
    -e trace=?open,openat,openat2,?creat,execve,execveat,?fork,?vfork,clone,clone3,chdir,fchdir,?rename,?renameat,renameat2,\
    ?link,linkat,?symlink,symlinkat,?unlink,unlinkat,truncate,io_uring_setup";
const JAIL: &str = "bwrap --unshare-user --unshare-pid --unshare-ipc --unshare-uts --disable-userns --uid 1000 --gid 1000 \
    --cap-drop ALL --die-with-parent --new-session --clearenv";

/// A command as the server's user.
#[derive(Debug, Clone, Default)]
pub(crate) struct Jailed {
    pub(crate) words: Vec<String>,
    pub(crate) folder: String,
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) is_in_image: bool,
    /// Whether a stranger's code may run. It then gets the decoy home.
    pub(crate) is_traced: bool,
}

fn split(line: &str) -> impl Iterator<Item = String> {
    line.split_whitespace().map(str::to_owned)
}

impl Machine {
    /// These hold when a process is quicker than the agent's watch, which stops it first and says why.
    fn limits(&self) -> Vec<String> {
        split(&format!("prlimit --core=0 --nproc={} --data={}", 2 * self.caps.processes, 4 * self.caps.memory_bytes))
            .collect()
    }

    pub(crate) fn jailed(&self, job: &Jailed) -> Vec<String> {
        let mut words = self.limits();
        words.extend(self.user.iter().flat_map(|id| {
            ["setpriv".to_owned(), format!("--reuid={id}"), format!("--regid={id}"), "--clear-groups".to_owned()]
        }));
        words.extend(split(if job.is_traced { TRACER } else { "" }).chain(split(JAIL)));
        let files = match job.is_in_image {
            true => format!(
                "--bind {IMAGE_ROOT} / --ro-bind /etc/resolv.conf /etc/resolv.conf --ro-bind /etc/hosts /etc/hosts"
            ),
            false => format!(
                "--ro-bind / / --tmpfs /scratch --remount-ro /scratch --bind /scratch/app {APP} --bind /scratch/tmp /tmp \
                 --bind /scratch/tmp /var/tmp --ro-bind /scratch/etc/authority.pem /etc/ssl/certs/ca-certificates.crt"
            ),
        };
        let home = if job.is_traced { "/scratch/home" } else { "/scratch/tmp" };
        words.extend(split(&format!(
            "{files} --proc /proc --dev /dev --bind /scratch/shm /dev/shm --remount-ro /dev --bind {home} {HOME} \
             --bind /scratch/work {WORK} --ro-bind /scratch/etc/authority.pem {AUTHORITY} --chdir"
        )));
        words.push(job.folder.clone());
        words.extend(
            job.variables.iter().flat_map(|(name, value)| ["--setenv".to_owned(), name.clone(), value.clone()]),
        );
        words.push("--".to_owned());
        words.extend_from_slice(&job.words);
        words
    }

    /// An image's build is root, but of a user namespace.
    pub(crate) fn image_build(&self, arguments: Vec<String>) -> Vec<String> {
        let users = match self.user {
            Some(id) => format!("--map-users=0:{id}:65536 --map-groups=0:{id}:65536 --setuid=0 --setgid=0"),
            None => "--map-root-user".to_owned(),
        };
        let mut words = self.limits();
        words.extend(split(&format!(
            "unshare {users} --mount --pid --ipc --uts --kill-child --mount-proc {TRACER} sh -c"
        )));
        words.extend([include_str!("../../guest/image.sh").to_owned(), "sh".to_owned()].into_iter().chain(arguments));
        words
    }

    pub(crate) fn setup(&self) -> Vec<String> {
        ["sh", "-c", include_str!("../../guest/setup.sh"), "sh", &self.user.unwrap_or(0).to_string()]
            .map(str::to_owned)
            .into()
    }
}
