//! Mirrors of repositories, with their whole history, under one disk quota. Nothing is ever checked out on the host.

use std::{
    fs, io,
    net::IpAddr,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, SystemTime},
};

use assay_core::{
    Digest,
    record::RepositoryRef,
    redact::{self, Secrets},
    text::one_line,
};
use assay_lint::archive::Limits;
use assay_probe::net::{Chooser, Net};
use tokio::{io::AsyncReadExt, process::Command};
use url::Url;

use super::tree::{Tree, too_large};
use crate::doctor;

const DEFAULT_BRANCH: &str = "refs/assay/head";
const FETCH_TIME: Duration = Duration::from_secs(900);
/// Its time says when the mirror was last used.
const LOCK: &str = "assay-lock";

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Repository {
    /// A `file` URL for one on this machine.
    pub url: Url,
    /// A tag, a branch or a commit. Without one, the default branch.
    pub revision: Option<String>,
    pub subfolder: Option<String>,
    chooser: Chooser,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MirrorError {
    #[error("it could not be fetched: {0}")]
    Unfetched(String),
    #[error("its history is larger than the mirrors' quota (--mirror-quota)")]
    OverQuota,
    #[error("it has no {0}")]
    Missing(String),
    #[error("{0}")]
    Local(#[from] io::Error),
}

impl Repository {
    /// Reads `ADDRESS[#REVISION][:FOLDER]`, where the folder follows a `#`, as Docker writes it. Only the user may
    /// name a path of this machine.
    pub fn parse(text: &str, subfolder: Option<&str>, chooser: Chooser) -> Option<Self> {
        let (address, fragment) = text.split_once('#').unwrap_or((text, ""));
        let (revision, folder) = fragment.split_once(':').unwrap_or((fragment, ""));
        let given = |text: &str| Some(text.trim_matches('/').to_owned()).filter(|text| !text.is_empty());
        let (hosted, mut subfolder) =
            (RepositoryRef::parse(address, None), given(folder).or(subfolder.and_then(given)));
        let written = Url::parse(address.trim_start_matches("git+")).ok();
        let url = match (written, hosted) {
            (Some(url), _) if chooser == Chooser::User && url.scheme() == "file" => url,
            _ if chooser == Chooser::User && Path::new(address).is_dir() => {
                Url::from_file_path(std::path::absolute(address).ok()?).ok()?
            }
            (Some(url), hosted)
                if url.scheme().starts_with("http")
                    && hosted.as_ref().is_none_or(|it| it.github_key().is_none())
                    && !url.path().contains("/-/") =>
            {
                url
            }
            (_, hosted) => {
                let hosted = hosted?;
                subfolder = subfolder.or(hosted.subfolder.clone());
                Url::parse(&hosted.url()).ok()?
            }
        };
        let revision = given(revision);
        let is_plain =
            |text: &String| !text.starts_with('-') && !text.contains("..") && !text.contains(char::is_control);
        let subfolder = subfolder.map(|it| it.trim_start_matches("./").to_owned()).filter(|it| it != ".");
        revision.iter().chain(&subfolder).all(is_plain).then_some(Self { url, revision, subfolder, chooser })
    }

    /// Its address, without any key.
    pub fn shown(&self) -> String {
        if self.url.scheme() == "file" { self.url.to_string() } else { redact::url(&self.url) }
    }
}

pub struct Mirrors {
    folder: PathBuf,
    quota_bytes: u64,
    net: Net,
    limits: Limits,
}

impl Mirrors {
    pub fn new(folder: &Path, quota_bytes: u64, net: &Net, limits: Limits) -> Self {
        Self { folder: folder.to_owned(), quota_bytes, net: net.clone(), limits }
    }

    /// Brings the mirror up to date, and returns the commit that `repository` names, with its files.
    pub async fn read(&self, repository: &Repository) -> Result<(String, Tree), MirrorError> {
        let program = doctor::GIT.find().map_err(io::Error::other)?;
        let route = self.route(repository).await?;
        // What the user's own credentials fetched must not be found under a stranger's record.
        let name = Digest::of(format!("{:?} {}", repository.chooser, repository.url)).to_string();
        let mirror = Mirror::open(program, self.folder.join(&name[..32])).await?;
        let fetched = tokio::select! {
            fetched = mirror.fetch(repository, &route) => fetched,
            () = self.outgrown(&mirror.folder) => Err(MirrorError::OverQuota),
            () = tokio::time::sleep(FETCH_TIME) => Err(MirrorError::Unfetched("it took too long".to_owned())),
        };
        let fetched = fetched.and_then(|()| {
            if size_of(&mirror.folder) > self.quota_bytes { Err(MirrorError::OverQuota) } else { Ok(()) }
        });
        if let Err(error) = fetched {
            if matches!(error, MirrorError::OverQuota) || mirror.commit(DEFAULT_BRANCH).await.is_none() {
                let _ = fs::remove_dir_all(&mirror.folder);
            }
            return Err(error);
        }
        let (folder, quota) = (self.folder.clone(), self.quota_bytes);
        tokio::task::spawn_blocking(move || make_room(&folder, quota)).await.map_err(io::Error::from)?;

        let revision = repository.revision.as_deref().unwrap_or(DEFAULT_BRANCH);
        let missing = || MirrorError::Missing(format!("tag, branch or commit called {}", one_line(revision, 100)));
        let commit = mirror.commit(revision).await.ok_or_else(missing)?;
        let tree = Tree::of_archive(
            mirror.archive(&commit, self.limits).await?,
            repository.subfolder.as_deref(),
            self.limits,
        )?;
        match tree.is_empty() {
            true => Err(MirrorError::Missing(format!("files in /{}", one_line(&tree.subfolder, 200)))),
            false => Ok((commit, tree)),
        }
    }

    /// The settings that hold git to the addresses that the guard allows.
    async fn route(&self, Repository { url, chooser, .. }: &Repository) -> Result<Vec<String>, MirrorError> {
        let mut settings = vec!["protocol.allow=never".to_owned(), format!("protocol.{}.allow=always", url.scheme())];
        let Some(host) = url.host_str().filter(|_| url.scheme() != "file") else { return Ok(settings) };
        let addresses =
            self.net.vet(url, *chooser).await.map_err(|trouble| MirrorError::Unfetched(trouble.to_string()))?;
        let addresses: Vec<_> = addresses
            .iter()
            .map(|it| if let IpAddr::V6(it) = it { format!("[{it}]") } else { it.to_string() })
            .collect();
        if let Some(port) = url.port_or_known_default().filter(|_| !addresses.is_empty()) {
            settings.push(format!("http.curloptResolve={host}:{port}:{}", addresses.join(",")));
        }
        // GitHub redirects a renamed repository, and only to itself.
        settings.push(format!("http.followRedirects={}", if host == "github.com" { "initial" } else { "false" }));
        settings.extend(["http.lowSpeedLimit=1000", "http.lowSpeedTime=60"].map(str::to_owned));
        Ok(settings)
    }

    async fn outgrown(&self, mirror: &Path) {
        while size_of(mirror) <= self.quota_bytes {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

struct Mirror {
    program: PathBuf,
    folder: PathBuf,
    _lock: fs::File,
}

impl Mirror {
    async fn open(program: PathBuf, folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(folder.join("info"))?;
        let lock = fs::File::create(folder.join(LOCK))?;
        while let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        lock.set_modified(SystemTime::now())?;
        // A repository could otherwise keep files out of what is scanned.
        fs::write(folder.join("info/attributes"), "* -export-ignore -export-subst -filter -ident -text\n")?;
        // A fetch that was killed leaves these, and no other is running.
        let stale = walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|it| {
            let name = it.file_name().to_string_lossy();
            name.ends_with(".lock") || name.starts_with("tmp_pack_")
        });
        stale.for_each(|file| drop(fs::remove_file(file.path())));
        let mirror = Self { program, folder, _lock: lock };
        mirror.git(false).args(["init", "--quiet", "--bare", "--template="]).output().await?;
        Ok(mirror)
    }

    /// Only `as_the_user` has the user's own settings, and with them any credentials.
    fn git(&self, as_the_user: bool) -> Command {
        let mut command = Command::new(&self.program);
        for (name, _) in std::env::vars_os().filter(|(name, _)| {
            name.to_string_lossy().starts_with("GIT_") && !name.to_string_lossy().starts_with("GIT_SSL")
        }) {
            command.env_remove(name);
        }
        if !as_the_user {
            command
                .env("HOME", &self.folder)
                .env_remove("XDG_CONFIG_HOME")
                .env_remove("SSH_ASKPASS")
                .args(["-c", "credential.helper="]);
        }
        command.env("GIT_DIR", &self.folder).env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        command
            .args(["-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"])
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    async fn fetch(
        &self,
        Repository { url, chooser, .. }: &Repository,
        settings: &[String],
    ) -> Result<(), MirrorError> {
        let mut command = self.git(*chooser == Chooser::User);
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        command.args([
            "fetch",
            "--quiet",
            "--prune",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--",
            url.as_str(),
        ]);
        let output = command
            .args([&format!("+HEAD:{DEFAULT_BRANCH}"), "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
            .output()
            .await?;
        if output.status.success() {
            return Ok(());
        }
        let (mut said, mut secrets) = (String::from_utf8_lossy(&output.stderr).into_owned(), Secrets::default());
        secrets.consider_url(url);
        secrets.scrub(&mut said);
        let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ")).unwrap_or(&said);
        Err(MirrorError::Unfetched(match cause.starts_with("could not read Username") {
            true => "it is private, or there is no such repository".to_owned(),
            false => one_line(cause, 300),
        }))
    }

    async fn commit(&self, revision: &str) -> Option<String> {
        let output = self
            .git(false)
            .args(["rev-parse", "--verify", "--quiet", &format!("{revision}^{{commit}}")])
            .output()
            .await
            .ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    async fn archive(&self, commit: &str, limits: Limits) -> io::Result<Vec<u8>> {
        let mut child = self
            .git(false)
            .args(["archive", "--format=tar", commit])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut archive = Vec::new();
        child.stdout.take().expect("stdout is piped").take(limits.unpacked_bytes + 1).read_to_end(&mut archive).await?;
        if archive.len() as u64 > limits.unpacked_bytes {
            return Err(too_large(limits));
        }
        if child.wait().await?.success() {
            Ok(archive)
        } else {
            Err(io::Error::other("git could not read the commit's files"))
        }
    }
}

fn size_of(folder: &Path) -> u64 {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.metadata().ok())
        .map(|it| it.len())
        .sum()
}

/// Removes the mirrors that were used longest ago, until the rest fit. Each is fetched again when it is next needed.
fn make_room(folder: &Path, quota_bytes: u64) {
    let mirrors = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut mirrors: Vec<_> = mirrors
        .filter_map(|path| Some((fs::metadata(path.join(LOCK)).ok()?.modified().ok()?, size_of(&path), path)))
        .collect();
    mirrors.sort();
    let mut total: u64 = mirrors.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in mirrors {
        if total > quota_bytes
            && let Ok(lock) = fs::File::open(path.join(LOCK))
            && lock.try_lock().is_ok()
            && fs::remove_dir_all(&path).is_ok()
        {
            total -= size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_with_its_revision_and_folder() {
        let read = |text, chooser| {
            Repository::parse(text, None, chooser).map(|it| (it.url.to_string(), it.revision, it.subfolder))
        };
        let some = |text: &str| Some(text.to_owned());
        let on_github = "https://github.com/a/b".to_owned();
        assert_eq!(
            read("git@github.com:a/b.git#v1:src/c", Chooser::Stranger),
            Some((on_github.clone(), some("v1"), some("src/c")))
        );
        assert_eq!(read("https://github.com/a/b/tree/main/c", Chooser::Stranger), Some((on_github, None, some("c"))));
        assert_eq!(read("http://127.0.0.1:81/a.git", Chooser::User).unwrap().0, "http://127.0.0.1:81/a.git");
        assert!(read(".", Chooser::User).unwrap().0.starts_with("file://"));
        for refused in
            [".", "file:///etc", "ext::sh -c a", "https://a.example/b/c#--upload-pack=a", "https://a.example/b/c#:../d"]
        {
            assert_eq!(read(refused, Chooser::Stranger), None, "{refused}");
        }
    }
}
