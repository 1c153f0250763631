//! Getting a file's bytes, within a limit, and never through a symbolic link.

use std::io::{self, Read};
use std::path::Path;

use super::objects::{Blob, Objects};
use crate::change::{RepoPath, Text};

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

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub root: &'a Path,
    pub objects: &'a Objects,
    pub limit: u64,
}

impl Reader<'_> {
    pub fn bytes(&self, path: &RepoPath, source: &Source) -> Result<Vec<u8>, Unread> {
        match source {
            Source::Disk if self.is_behind_link(path) => Err(Unread::Link),
            Source::Disk => self.file(path),
            Source::Object(id) => self.object(id),
            Source::Buffer(text) if text.as_str().len() as u64 > self.limit => {
                Err(Unread::TooLarge)
            }
            Source::Buffer(text) => Ok(text.as_str().into()),
        }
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

    /// Reads a regular file. Its folders are for the caller to check.
    pub fn file(&self, path: &RepoPath) -> Result<Vec<u8>, Unread> {
        let failed = |error: io::Error| Unread::Failed(error.kind().to_string());
        let file = self.root.join(path.as_str());
        let metadata = std::fs::symlink_metadata(&file).map_err(failed)?;
        if !metadata.is_file() {
            return Err(Unread::Link);
        }
        if metadata.len() > self.limit {
            return Err(Unread::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        let file = std::fs::File::open(&file).map_err(failed)?;
        file.take(self.limit.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 > self.limit { Err(Unread::TooLarge) } else { Ok(bytes) }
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
