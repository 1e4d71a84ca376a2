//! The clean root filesystem, and the guest image that is made from it.

mod bootstrap;
mod image;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use assay_core::behaviour::Isolation;
use assay_probe::net::Net;
use tokio::process::Command;

use crate::{Config, Progress, Registries, Unavailable, doctor};

/// Raise it when a root that was built before no longer serves.
const EDITION: &str = "v1";
const FILES: &str = "root";
const GUEST: &str = "guest";
/// The hosts of the Debian archives that it was built from, one a line.
const APT_HOSTS: &str = "apt-hosts";
pub(crate) const INIT: &str = "/usr/sbin/assay-init";
pub(crate) const KERNEL: &str = "kernel";
pub(crate) const INITRD: &str = "initrd";
pub(crate) const DISK: &str = "disk";

#[derive(Debug, Clone)]
pub struct Root {
    folder: PathBuf,
}

impl Root {
    pub fn in_folder(folder: &Path) -> Self {
        Self { folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()).join(EDITION) }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn files(&self) -> PathBuf {
        self.folder.join(FILES)
    }

    pub(crate) fn guest(&self) -> PathBuf {
        self.folder.join(GUEST)
    }

    /// Each part appears whole or not at all.
    pub fn is_ready_for(&self, isolation: Isolation) -> bool {
        if isolation == Isolation::Namespace { self.files() } else { self.guest() }.is_dir()
    }

    pub(crate) fn apt_hosts(&self) -> Vec<String> {
        fs::read_to_string(self.folder.join(APT_HOSTS)).unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// Builds what `isolation` needs, unless it is there.
    pub(crate) async fn prepare(
        &self,
        isolation: Isolation,
        (config, net, registries): (&Config, &Net, &Registries),
        progress: Progress<'_>,
    ) -> Result<(), Unavailable> {
        if self.is_ready_for(isolation) {
            return Ok(());
        }
        if !self.files().is_dir() {
            bootstrap::check_needs(config, net).await?;
        }
        let (_lock, staging) = self.begin(progress).await?;
        if !self.is_ready_for(isolation) && !self.files().is_dir() {
            bootstrap::build(staging.path(), config, net, registries, progress).await?;
            self.adopt(staging.path())?;
        }
        if !self.is_ready_for(isolation) {
            progress("Building the guest image");
            self.build_guest(&staging.path().join(GUEST)).await?;
            self.adopt(staging.path())?;
        }
        Ok(())
    }

    /// Waits for any other process that prepares it, and gives a folder to work in.
    async fn begin(&self, progress: Progress<'_>) -> Result<(fs::File, tempfile::TempDir), Unavailable> {
        const STAGING: &str = "staging";
        let unwritable =
            |error| Unavailable(format!("cannot write to {} (--sandbox-root): {error}", self.folder.display()));
        let lock = fs::create_dir_all(&self.folder)
            .and_then(|()| fs::File::create(self.folder.join("lock")))
            .map_err(unwritable)?;
        while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            progress("Waiting for another assay to prepare the sandbox");
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        }
        // What a killed process left.
        let _ = fs::remove_dir_all(self.folder.join(STAGING));
        Ok((lock, tempfile::Builder::new().prefix(STAGING).rand_bytes(0).tempdir_in(&self.folder)?))
    }

    /// Moves in the parts that `staging` has.
    fn adopt(&self, staging: &Path) -> io::Result<()> {
        for part in [APT_HOSTS, FILES, GUEST].into_iter().filter(|part| staging.join(part).exists()) {
            let _ = fs::rename(self.folder.join(part), staging.join(format!("former-{part}")));
            fs::rename(staging.join(part), self.folder.join(part))?;
        }
        Ok(())
    }

    async fn build_guest(&self, guest: &Path) -> Result<(), Unavailable> {
        fs::create_dir(guest)?;
        for name in [KERNEL, INITRD] {
            fs::copy(self.files().join("boot").join(name), guest.join(name)).map_err(|_| {
                Unavailable(
                    "a guest image is built on x86-64 Linux; here, use `assay doctor --prepare --from IMAGE`"
                        .to_owned(),
                )
            })?;
        }
        let sizes = walkdir::WalkDir::new(self.files()).into_iter().flatten().filter_map(|entry| entry.metadata().ok());
        let kilobytes = sizes.map(|file| file.len() / 1024 + 4).sum::<u64>() * 11 / 10;
        let mut command = Command::new(doctor::MKE2FS.find()?);
        command
            .args(["-q", "-t", "ext4", "-O", "^has_journal", "-m", "0", "-d"])
            .arg(self.files())
            .arg(guest.join(DISK));
        let output = command.arg(format!("{kilobytes}k")).kill_on_drop(true).output().await?;
        match output.status.success() {
            true => Ok(()),
            false => Err(Unavailable(format!("mke2fs failed: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
