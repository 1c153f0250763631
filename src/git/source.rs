//! Getting a file's bytes, within a limit, and never through a symbolic link.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::objects::{Blob, Objects};
use crate::change::{RepoPath, Text};
use crate::process;

/// The coarsest clock of a file system. A file that changed within it may change again unseen.
pub(super) const TICK: Duration = Duration::from_secs(2);

/// Where a file's content is.
#[derive(Clone, Debug)]
pub(super) enum Source {
    Disk,
    Object(String),
    Buffer(Text),
}

/// Why a file's content is not to be had.
#[derive(Debug)]
pub(super) enum Unread {
    TooLarge,
    /// It is a link, lies behind one, or is a special file.
    Link,
    Failed(String),
}

impl From<io::Error> for Unread {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.kind().to_string())
    }
}

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub root: &'a Path,
    pub objects: &'a Objects,
    pub limit: u64,
}

/// A file that is known to be readable, though it has not been read.
pub(super) struct Found<'a> {
    /// Differs whenever the content does. `None` where that cannot be told without reading it.
    pub version: Option<u64>,
    content: Content<'a>,
}

enum Content<'a> {
    Disk { file: PathBuf, size: u64 },
    Object(&'a str),
    Buffer(&'a Text),
}

impl Reader<'_> {
    pub fn bytes(&self, path: &RepoPath, source: &Source) -> Result<Vec<u8>, Unread> {
        if matches!(source, Source::Disk) && self.is_behind_link(path) {
            return Err(Unread::Link);
        }
        self.content(self.look(path, source)?)
    }

    pub fn text(&self, path: &RepoPath, source: &Source) -> Option<Text> {
        Text::decode(&self.bytes(path, source).ok()?)
    }

    pub fn object(&self, id: &str) -> Result<Vec<u8>, Unread> {
        match self.objects.read(id, self.limit) {
            Ok(Blob::Bytes(bytes)) => Ok(bytes),
            Ok(Blob::TooLarge) => Err(Unread::TooLarge),
            Ok(Blob::Missing) | Err(_) => {
                Err(Unread::Failed("git lacks its content; check that `git fetch` works".into()))
            }
        }
    }

    /// The folders of a file on disk are for the caller to check.
    pub fn look<'a>(&self, path: &RepoPath, source: &'a Source) -> Result<Found<'a>, Unread> {
        let (size, version, content) = match source {
            Source::Object(id) => (0, Some(number_for(id)), Content::Object(id)),
            Source::Buffer(text) => (text.as_str().len() as u64, None, Content::Buffer(text)),
            Source::Disk => {
                let file = self.root.join(path.as_str());
                let metadata = std::fs::symlink_metadata(&file)?;
                if !metadata.is_file() {
                    return Err(Unread::Link);
                }
                let is_settled = |time: &SystemTime| time.elapsed().is_ok_and(|age| age > TICK);
                let (size, time) = (metadata.len(), process::changed_at(&metadata));
                let version = time.filter(is_settled).map(|time| number_for((size, time)));
                (size, version, Content::Disk { file, size })
            }
        };
        if size > self.limit { Err(Unread::TooLarge) } else { Ok(Found { version, content }) }
    }

    pub fn content(&self, found: Found<'_>) -> Result<Vec<u8>, Unread> {
        match found.content {
            Content::Object(id) => self.object(id),
            Content::Buffer(text) => Ok(text.as_str().into()),
            Content::Disk { file, size } => {
                let mut bytes = Vec::with_capacity(size as usize + 1);
                File::open(file)?.take(self.limit.saturating_add(1)).read_to_end(&mut bytes)?;
                if bytes.len() as u64 > self.limit { Err(Unread::TooLarge) } else { Ok(bytes) }
            }
        }
    }

    /// Whether the file, or any of its folders, is a symbolic link.
    pub fn is_behind_link(&self, path: &RepoPath) -> bool {
        let mut file = self.root.to_owned();
        path.as_str().split('/').any(|name| {
            file.push(name);
            file.is_symlink()
        })
    }
}

fn number_for(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
