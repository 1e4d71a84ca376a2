//! Building the root from Debian's packages, with npm and uv from their makers.

use std::{
    fs,
    io::{self, Cursor},
    path::Path,
    process::Stdio,
};

use assay_core::{behaviour::places, redact::Secrets, web_url};
use assay_probe::{
    net::{Chooser, Net},
    sources::{Download, Found, Lookup, Published, Trouble, index_config, npm::Npm, pypi::PyPi},
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};
use url::Url;

use super::{APT_HOSTS, FILES, INIT, INITRD, KERNEL, blocking};
use crate::{Config, Progress, Registries, Unavailable, doctor};

const SUITE: &str = "trixie";
const PACKAGES: &str = "ca-certificates,python3,nodejs,git,curl,make,strace,bubblewrap,nftables,iproute2,mount,buildah";
const GUEST_PACKAGES: &str = "kmod,tiny-initramfs,linux-image-cloud-amd64";
/// Later releases of npm ask before they run a dependency's install script, and the scripts must run to be seen.
const NPM_VERSION: &str = "10.9.11";
const UV_VERSION: &str = "0.13.15";

async fn mirror(config: &Config) -> Option<Url> {
    match &config.debian_mirror {
        Some(mirror) => Some(mirror.clone()),
        None => index_config::debian_mirror().await,
    }
}

/// Fails before anything is written.
pub(super) async fn check_needs(config: &Config, net: &Net) -> Result<(), Unavailable> {
    doctor::MMDEBSTRAP.find()?;
    match &config.debian_mirror {
        _ if !net.config().guard.offline => Ok(()),
        Some(mirror) if net.vet(mirror, Chooser::User).await.is_ok() => Ok(()),
        _ => Err(Unavailable("its root filesystem is not built, and --offline leaves out Debian's archive".to_owned())),
    }
}

pub(super) async fn build(
    staging: &Path,
    config: &Config,
    net: &Net,
    registries: &Registries,
    progress: Progress<'_>,
) -> Result<(), Unavailable> {
    progress("Building the sandbox's root, once: fetching npm and uv");
    let (npm, uv) = tokio::try_join!(fetch_npm(net, registries), fetch_uv(net, registries))?;
    let archive = staging.join("root.tar");
    run_mmdebstrap(&archive, mirror(config).await, progress).await?;
    progress("Building the sandbox's root, once: unpacking");
    let staging = staging.to_owned();
    let finishing = blocking(move || {
        let root = staging.join(FILES);
        tar::Archive::new(io::BufReader::new(fs::File::open(&archive)?)).unpack(&root)?;
        tar::Archive::new(flate2::read::GzDecoder::new(&npm[..])).unpack(root.join("opt/npm"))?;
        zip::ZipArchive::new(Cursor::new(uv))?.extract(root.join("opt/uv"))?;
        let sources = fs::read_to_string(root.join("etc/apt/sources.list"))?;
        let hosts = sources.split_whitespace().filter_map(|word| Some(format!("{}\n", web_url(word)?.host_str()?)));
        fs::write(staging.join(APT_HOSTS), hosts.collect::<String>())?;
        furnish(&root)
    });
    Ok(finishing.await?)
}

async fn run_mmdebstrap(archive: &Path, mirror: Option<Url>, progress: Progress<'_>) -> Result<(), Unavailable> {
    let mut command = Command::new(doctor::MMDEBSTRAP.find()?);
    command.args(["--variant=essential", "--format=tar", "--skip=output/dev", &format!("--include={PACKAGES}")]);
    command.args(["doc", "man", "locale"].map(|unread| format!("--dpkgopt=path-exclude=/usr/share/{unread}/*")));
    if cfg!(target_arch = "x86_64") {
        let boot = format!(
            "cd /boot && mv vmlinuz-* {KERNEL} && rm initrd.img-* && \
             mktirfs -o {INITRD} -m no -M no --include-modules=virtio_mmio,virtio_blk $(ls /lib/modules) && chmod 644 {INITRD}"
        );
        command.args([format!("--include={GUEST_PACKAGES}"), format!("--customize-hook=chroot \"$1\" sh -c '{boot}'")]);
    }
    command.args([SUITE, "-"]).args(mirror.as_ref().map(Url::as_str));
    // It cleans up after Ctrl-C, which it gets too, so it is not killed.
    let mut child = command.stdin(Stdio::null()).stdout(fs::File::create(archive)?).stderr(Stdio::piped()).spawn()?;
    let (mut secrets, mut complaints) = (Secrets::default(), Vec::new());
    mirror.iter().for_each(|url| secrets.consider_url(url));
    let mut lines = BufReader::new(child.stderr.take().expect("stderr is piped")).lines();
    while let Ok(Some(mut line)) = lines.next_line().await {
        secrets.scrub(&mut line);
        match line.split_once(": ") {
            Some(("I", step)) if step.ends_with("...") => {
                progress(&format!("Building the sandbox's root, once: {}", step.trim_end_matches('.')));
            }
            Some(("E", complaint)) => complaints.push(complaint.to_owned()),
            _ => tracing::debug!("{line}"),
        }
    }
    if child.wait().await?.success() {
        return Ok(());
    }
    complaints.truncate(3);
    Err(Unavailable(format!(
        "mmdebstrap failed: {}. It needs to {}",
        complaints.join("; "),
        doctor::MMDEBSTRAP.remedy()
    )))
}

/// Adds the mount points and our own files, and takes out what came from this machine.
fn furnish(root: &Path) -> io::Result<()> {
    let inside = |path: &str| root.join(path.trim_start_matches('/'));
    for folder in
        [places::APP, places::WORK, places::HOME, "/scratch", "/dev", "/run/assay", "/var/spool/cron/crontabs"]
    {
        fs::create_dir_all(inside(folder))?;
    }
    let passwd =
        fs::read_to_string(inside("/etc/passwd"))? + &format!("user:x:1000:1000::{}:/bin/bash\n", places::HOME);
    let group = fs::read_to_string(inside("/etc/group"))? + "user:x:1000:\n";
    for (path, text) in [
        ("/etc/passwd", &*passwd),
        ("/etc/group", &group),
        ("/etc/resolv.conf", "nameserver 127.0.0.1\n"),
        ("/etc/hostname", "workstation\n"),
        ("/etc/hosts", "127.0.0.1 localhost workstation\n::1 localhost\n"),
        ("/etc/apt/sources.list", ""),
        (crate::machine::jail::AUTHORITY, ""),
        (INIT, include_str!("../../guest/init.sh")),
    ] {
        // One of them may be a link that leads out of the root.
        let _ = fs::remove_file(inside(path));
        fs::write(inside(path), text)?;
    }
    let _ = fs::remove_dir_all(inside("/etc/apt/apt.conf.d"));
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let uv = format!("/opt/uv/uv-{UV_VERSION}.data/scripts");
        let npm = "/opt/npm/package/bin";
        for (name, target) in [
            ("npm", format!("{npm}/npm-cli.js")),
            ("npx", format!("{npm}/npx-cli.js")),
            ("uv", format!("{uv}/uv")),
            ("uvx", format!("{uv}/uvx")),
            ("python", "/usr/bin/python3".to_owned()),
        ] {
            symlink(target, inside("/usr/local/bin").join(name))?;
        }
        // The user's umask must not hide them from the server's user.
        let added = ["/opt", "/run", "/home"].into_iter().flat_map(|folder| walkdir::WalkDir::new(inside(folder)));
        let written = ["/", INIT, "/etc/passwd", "/etc/group", "/etc/resolv.conf", "/etc/hosts"].map(inside);
        for path in added.flatten().filter(|it| !it.path_is_symlink()).map(|it| it.into_path()).chain(written) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

async fn fetch_npm(net: &Net, registries: &Registries) -> Result<Vec<u8>, Unavailable> {
    let npm = Npm::new(net, registries.npm.as_ref().ok_or_else(|| unset("npm", "--npm-registry"))?);
    let release = npm.release("npm", Some(NPM_VERSION)).await;
    verified("npm", release, async |published| npm.archive(&published).await).await
}

async fn fetch_uv(net: &Net, registries: &Registries) -> Result<Vec<u8>, Unavailable> {
    let pypi = PyPi::new(net, registries.pypi.as_ref().ok_or_else(|| unset("pip", "--pypi-index"))?);
    let machine = std::env::consts::ARCH;
    let wheels = [format!("manylinux2014_{machine}.whl"), format!("{machine}.whl")];
    let release = pypi.release_with("uv", Some(UV_VERSION), &[&wheels[0], &wheels[1]]).await;
    verified("uv", release, async |published| pypi.archive(&published).await).await
}

fn unset(tool: &str, flag: &str) -> Unavailable {
    Unavailable(format!("{tool} is not installed to give its registry's address; set {flag}"))
}

async fn verified(
    name: &str,
    release: Result<Lookup<Published>, Trouble>,
    download: impl AsyncFnOnce(Published) -> Result<Download, Trouble>,
) -> Result<Vec<u8>, Unavailable> {
    let failed = |why: &dyn std::fmt::Display| Unavailable(format!("{name} could not be fetched for its root: {why}"));
    let Found::New(published) = release.map_err(|trouble| failed(&trouble))?.found else {
        return Err(failed(&"the registry does not have the release"));
    };
    match download(published).await.map_err(|trouble| failed(&trouble))? {
        Download::Verified(bytes) => Ok(bytes),
        Download::Refused(why) => Err(failed(&why)),
    }
}
