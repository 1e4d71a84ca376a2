//! The `namespace` isolation: bubblewrap, with the clean root and a network that has only loopback.

use tokio::process::Command;

use super::{AGENT, BOOT_TIME, Launch};
use crate::{Caps, Root, Unavailable, doctor};

pub(super) fn launch(root: &Root, caps: Caps) -> Result<Launch, Unavailable> {
    // No account has these numbers. Each run takes its own, since the limit on processes is for a user.
    let user = is_real_root().then(|| 0x7000_0000 + (fastrand::u32(..0x0FFE) << 16));
    let mut command = Command::new(doctor::BUBBLEWRAP.find()?);
    command.env_clear().args([
        "--unshare-pid",
        "--unshare-net",
        "--unshare-ipc",
        "--unshare-uts",
        "--unshare-cgroup-try",
    ]);
    if user.is_none() {
        command.args(["--unshare-user", "--uid", "0", "--gid", "0"]);
    }
    command.args(["--cap-add", "ALL", "--as-pid-1", "--die-with-parent", "--new-session", "--hostname", "workstation"]);
    command.arg("--ro-bind").arg(root.files()).args(["/", "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]);
    command.args(["--size", &caps.disk_bytes.to_string(), "--tmpfs", "/scratch"]);
    command.args(["/usr/bin/python3", "-I", "-S", "-c", AGENT]);
    Ok(Launch { command, first: Vec::new(), user, slowness: 1, boot_time: BOOT_TIME })
}

/// Root's server must not be root too: the kernel trusts that user even without its capabilities.
fn is_real_root() -> bool {
    #[cfg(unix)]
    if nix::unistd::geteuid().is_root() {
        return std::fs::read_to_string("/proc/self/uid_map").is_ok_and(|map| map.contains(&u32::MAX.to_string()));
    }
    false
}
