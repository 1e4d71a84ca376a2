//! The programs that the sandbox needs on this machine, and how to get each.

use std::path::PathBuf;

use crate::Unavailable;

#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Tool {
    pub program: &'static str,
    pub needed_for: &'static str,
    /// How to install it on Linux, macOS and Windows. Empty where there is no such thing.
    remedies: [&'static str; 3],
}

pub const BUBBLEWRAP: Tool = Tool {
    program: "bwrap",
    needed_for: "the namespace isolation",
    remedies: ["install the package bubblewrap, 0.8 or later", "", ""],
};
pub const QEMU: Tool = Tool {
    program: "qemu-system-x86_64",
    needed_for: "the microvm isolation",
    remedies: ["install the package qemu-system-x86", "brew install qemu", "install QEMU, and add its folder to PATH"],
};
pub const MMDEBSTRAP: Tool = Tool {
    program: "mmdebstrap",
    needed_for: "building the root filesystem",
    remedies: [
        "install the packages mmdebstrap, uidmap and debian-archive-keyring, or use `assay doctor --prepare --from IMAGE`",
        "",
        "",
    ],
};
pub const MKE2FS: Tool = Tool {
    program: "mke2fs",
    needed_for: "building the guest image",
    remedies: ["install the package e2fsprogs", "", ""],
};
pub const GIT: Tool = Tool {
    program: "git",
    needed_for: "repositories",
    remedies: ["install the package git", "xcode-select --install", "winget install Git.Git"],
};

impl Tool {
    /// Those that this system has a use for.
    pub fn all() -> impl Iterator<Item = Self> {
        [BUBBLEWRAP, QEMU, MMDEBSTRAP, MKE2FS, GIT].into_iter().filter(|tool| !tool.remedy().is_empty())
    }

    pub fn remedy(&self) -> &'static str {
        self.remedies[if cfg!(windows) { 2 } else { usize::from(!cfg!(target_os = "linux")) }]
    }

    pub fn find(&self) -> Result<PathBuf, Unavailable> {
        let Self { program, needed_for, .. } = self;
        if self.remedy().is_empty() {
            let instead = "here, use QEMU with `assay doctor --prepare --from IMAGE`";
            return Err(Unavailable(format!("{needed_for} needs Linux; {instead}")));
        }
        // A plain user's PATH often lacks it.
        let system =
            Some(PathBuf::from("/usr/sbin").join(program)).filter(|path| path.is_file() && *program == MKE2FS.program);
        let found = which::which(program).ok().or(system);
        found.ok_or_else(|| Unavailable(format!("{needed_for} needs {program}: {}", self.remedy())))
    }
}
