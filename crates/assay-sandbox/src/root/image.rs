//! The prepared sandbox as one file, for machines that cannot build it.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Write},
    path::Path,
};

use assay_core::redact;
use assay_probe::{
    net::{Chooser, Net},
    sources::relay::{Relay, Wish},
};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use url::Url;

use super::{APT_HOSTS, DISK, EDITION, FILES, GUEST, INITRD, KERNEL, Root, blocking};
use crate::{Progress, Unavailable};

const LARGEST_IMAGE: u64 = 8 << 30;

impl Root {
    pub async fn export(&self, file: &Path) -> Result<(), Unavailable> {
        let (folder, destination) = (self.folder.clone(), file.to_owned());
        let writing = blocking(move || {
            let beside = destination.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
            let partial = tempfile::NamedTempFile::new_in(beside)?;
            let mut archive = tar::Builder::new(GzEncoder::new(BufWriter::new(&partial), Compression::fast()));
            archive.follow_symlinks(false);
            archive.append_path_with_name(folder.join(APT_HOSTS), Path::new(EDITION).join(APT_HOSTS))?;
            for part in [GUEST, FILES].into_iter().filter(|part| folder.join(part).is_dir()) {
                archive.append_dir_all(Path::new(EDITION).join(part), folder.join(part))?;
            }
            archive.into_inner()?.finish()?.flush()?;
            partial.as_file().set_permissions(fs::metadata(folder.join(APT_HOSTS))?.permissions())?;
            partial.persist(destination).map(drop).map_err(io::Error::from)
        });
        writing.await.map_err(|error| Unavailable(format!("cannot write {}: {error}", file.display())))
    }

    /// Takes what [`Self::export`] wrote, from a file or a URL. What was there stays if it cannot be used.
    pub async fn import(&self, source: &str, net: &Net, progress: Progress<'_>) -> Result<(), Unavailable> {
        let (_lock, staging) = self.begin(progress).await?;
        let (file, shown) = match assay_core::web_url(source) {
            Some(url) => {
                let (file, shown) = (staging.path().join("download"), redact::url(&url));
                let fetching = download(&url, net, &file, progress).await;
                fetching.map_err(|why| Unavailable(format!("cannot fetch {shown}: {why}")))?;
                (file, shown)
            }
            None => (source.into(), source.to_owned()),
        };
        progress("Unpacking the image");
        let folder = staging.path().to_owned();
        let unpacking = blocking(move || unpack(&file, &folder)).await;
        unpacking
            .map_err(|error| Unavailable(format!("{shown} is not an image from `assay doctor --export`: {error}")))?;
        Ok(self.adopt(&staging.path().join(EDITION))?)
    }
}

fn unpack(file: &Path, folder: &Path) -> io::Result<()> {
    // Other systems cannot hold the root's names and links, and only an x86-64 Linux can run it.
    let has_use_for_files = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(File::open(file)?)));
    for entry in archive.entries()? {
        let mut entry = entry?;
        if has_use_for_files || !entry.path()?.starts_with(Path::new(EDITION).join(FILES)) {
            entry.unpack_in(folder)?;
        }
    }
    // The checksum is at the very end.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    match [KERNEL, INITRD, DISK].iter().all(|name| folder.join(EDITION).join(GUEST).join(name).is_file()) {
        true => Ok(()),
        false => Err(io::Error::other(format!("it has no guest of edition {EDITION}"))),
    }
}

async fn download(
    url: &Url,
    net: &Net,
    file: &Path,
    progress: Progress<'_>,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let mut reply = Relay::new(net)?.get(url, Chooser::User, &Wish::default()).await?;
    if !reply.status().is_success() {
        return Err(format!("it answered HTTP {}", reply.status()).into());
    }
    let (mut file, mut size) = (File::create(file)?, 0);
    while let Some(chunk) = reply.chunk().await? {
        file.write_all(&chunk)?;
        size += chunk.len() as u64;
        if size > LARGEST_IMAGE {
            return Err("it is larger than 8 GiB".into());
        }
        progress(&format!("Fetching the image: {} MB", size / 50_000_000 * 50));
    }
    Ok(())
}
