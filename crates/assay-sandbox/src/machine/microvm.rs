//! The `microvm` isolation: a QEMU guest with a read-only disk, one serial channel and no network device.

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering},
};

use tokio::process::Command;

use super::{AGENT, BOOT_TIME, EMULATION_SLOWNESS, Launch};
use crate::{Caps, Root, Unavailable, doctor, root};

/// For the guest's kernel and the agent.
const OVERHEAD_BYTES: u64 = 384 << 20;

/// Under nested virtualisation a guest may never boot, and that is waited for only once.
static HAS_KVM_FAILED: AtomicBool = AtomicBool::new(false);

pub(crate) fn may_have_kvm() -> bool {
    cfg!(target_arch = "x86_64")
        && !HAS_KVM_FAILED.load(Ordering::Relaxed)
        && fs::File::options().read(true).write(true).open("/dev/kvm").is_ok()
}

pub(super) fn give_up_kvm(why: &Unavailable) {
    HAS_KVM_FAILED.store(true, Ordering::Relaxed);
    tracing::warn!("with KVM, {why}. The guest is emulated; --accelerator emulation skips the try");
}

pub(super) fn launch(root: &Root, caps: Caps, has_kvm: bool) -> Result<Launch, Unavailable> {
    // Its files are in memory. The host gives a page only once the guest has used it.
    let megabytes = (caps.memory_bytes + caps.disk_bytes + OVERHEAD_BYTES) >> 20;
    let mut parameters =
        format!("root=/dev/vda ro init={} quiet reboot=t panic=-1 assay_disk={}", root::INIT, caps.disk_bytes);
    let qemu = doctor::QEMU.find()?;
    // QEMU would outlive an Assay that is killed.
    let mut command = which::which("setpriv").map_or_else(
        |_| Command::new(&qemu),
        |setpriv| {
            let mut command = Command::new(setpriv);
            command.arg("--pdeathsig=KILL").arg(&qemu);
            command
        },
    );
    command.current_dir(root.guest()).args(["-M", "microvm,rtc=on", "-m", &megabytes.to_string()]);
    if has_kvm {
        command.args(["-accel", "kvm", "-cpu", "host", "-smp", "2"]);
    } else {
        // An emulated guest can hang while it measures its clock.
        parameters += &format!(" tsc_early_khz={} mitigations=off", clock_khz());
        command.args(["-accel", "tcg", "-cpu", "Nehalem"]);
    }
    if cfg!(target_os = "linux") {
        command.args(["-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny"]);
    }
    command.args(["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-nic", "none"]);
    command.args(["-kernel", root::KERNEL, "-initrd", root::INITRD, "-append", &parameters]);
    command.args(["-drive", &format!("id=root,file={},format=raw,if=none,readonly=on", root::DISK)]);
    command.args(["-device", "virtio-blk-device,drive=root", "-device", "virtio-serial-device"]);
    command.args(["-chardev", "stdio,id=link,signal=off", "-device", "virtserialport,chardev=link"]);
    let slowness = if has_kvm { 1 } else { EMULATION_SLOWNESS };
    let first = format!("{}\n{AGENT}", AGENT.len()).into_bytes();
    Ok(Launch { command, first, user: Some(100_000), slowness, boot_time: BOOT_TIME * slowness })
}

/// A wrong guess only makes the guest's clock fast or slow: the host keeps the time caps.
fn clock_khz() -> u64 {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let stated =
        info.lines().find_map(|line| line.strip_prefix("cpu MHz")?.split(':').nth(1)?.trim().parse::<f64>().ok());
    (stated.unwrap_or(2500.0) * 1000.0) as u64
}
