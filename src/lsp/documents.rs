//! The texts that the server knows: open buffers, and disk copies of other files with findings.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Deserialize;
use tower_lsp_server::gen_lsp_types::{Range, Uri};

use super::content::{Content, Counting};
use super::document::Document;
use super::folders::Folders;
use super::uri;
use crate::change::{FileFormat, RepoPath};

/// Far above what a review reads.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Keys are canonical paths.
#[derive(Debug, Default)]
pub struct Documents {
    pub counting: Counting,
    pub folders: Folders,
    /// A link can give one file several buffers. The last was touched last, and counts.
    buffers: BTreeMap<PathBuf, Vec<Buffer>>,
    copies: BTreeMap<PathBuf, Document>,
}

#[derive(Debug)]
struct Buffer {
    uri: Uri,
    version: i32,
    document: Document,
    /// When the file was written, as of opening or saving it; `None` after an edit.
    written: Option<SystemTime>,
}

/// One edit, as the editor sends it. With no range, it is the whole text.
#[derive(Deserialize)]
pub struct Change {
    range: Option<Range>,
    text: String,
}

/// An open buffer, to be compared with its file off the async threads.
pub struct Candidate {
    pub path: RepoPath,
    content: Content,
    written: Option<SystemTime>,
}

impl Documents {
    pub fn get(&self, file: &Path) -> Option<&Document> {
        self.buffer(file).map(|buffer| &buffer.document).or_else(|| self.copies.get(file))
    }

    pub fn get_mut(&mut self, file: &Path) -> Option<&mut Document> {
        let buffer = self.buffers.get_mut(file).and_then(|buffers| buffers.last_mut());
        buffer.map(|buffer| &mut buffer.document).or_else(|| self.copies.get_mut(file))
    }

    fn buffer(&self, file: &Path) -> Option<&Buffer> {
        self.buffers.get(file)?.last()
    }

    /// `None` when the file is not open.
    pub fn version(&self, file: &Path) -> Option<i32> {
        self.buffer(file).map(|buffer| buffer.version)
    }

    /// The file as the editor would spell it.
    pub fn uri(&self, file: &Path) -> Uri {
        match self.buffer(file) {
            Some(buffer) => buffer.uri.clone(),
            None => uri::from_path(&self.folders.spell(file)),
        }
    }

    /// Gives the file, unless the buffer has none.
    pub fn open(&mut self, uri: Uri, version: i32, text: &str) -> Option<PathBuf> {
        let file = uri::to_file(&uri)?;
        self.copies.remove(&file);
        let buffers = self.buffers.entry(file.clone()).or_default();
        buffers.retain(|buffer| uri::to_path(&buffer.uri) != uri::to_path(&uri));
        let document = Document::new(text, self.counting);
        buffers.push(Buffer { uri, version, document, written: written(&file) });
        Some(file)
    }

    /// Makes the buffer that `uri` names the one that counts for its file, and gives the file.
    pub fn focus(&mut self, uri: &Uri) -> Option<PathBuf> {
        // By spelling first, since a link may lead elsewhere by now.
        let mut open = self.buffers.iter();
        let known = open.find(|(_, buffers)| buffers.iter().any(|buffer| buffer.uri == *uri));
        let file = known.map(|(file, _)| file.clone()).or_else(|| uri::to_file(uri))?;
        if let Some(buffers) = self.buffers.get_mut(&file) {
            buffers.sort_by_key(|buffer| uri::to_path(&buffer.uri) == uri::to_path(uri));
        }
        Some(file)
    }

    pub fn edit(&mut self, file: &Path, version: i32, changes: &[Change]) {
        if let Some(buffer) = self.buffers.get_mut(file).and_then(|buffers| buffers.last_mut()) {
            changes.iter().for_each(|change| buffer.document.edit(change.range, &change.text));
            (buffer.version, buffer.written) = (version, None);
        }
    }

    pub fn save(&mut self, file: &Path) {
        if let Some(buffer) = self.buffers.get_mut(file).and_then(|buffers| buffers.last_mut()) {
            buffer.written = written(file);
        }
    }

    pub fn close(&mut self, file: &Path) {
        if let Some(buffers) = self.buffers.get_mut(file) {
            buffers.pop();
        }
        self.buffers.retain(|_, buffers| !buffers.is_empty());
    }

    pub fn set_copy(&mut self, file: PathBuf, text: &str) {
        if let Some(copy) = self.copies.get_mut(&file) {
            copy.edit(None, text);
        } else if !self.buffers.contains_key(&file) {
            self.copies.insert(file, Document::new(text, self.counting));
        }
    }

    pub fn forget_copy(&mut self, file: &Path) {
        self.copies.remove(file);
    }

    pub fn open_paths(&self, root: &Path) -> impl Iterator<Item = RepoPath> {
        self.buffers.keys().filter_map(|file| RepoPath::under(root, file))
    }

    pub fn candidates(&self, root: &Path) -> Vec<Candidate> {
        let candidate = |path: RepoPath| {
            let buffer = self.buffer(&path.to_path(root))?;
            Some(Candidate {
                path,
                content: buffer.document.content.clone(),
                written: buffer.written,
            })
        };
        self.open_paths(root).filter_map(candidate).collect()
    }
}

impl Candidate {
    /// The buffer's text, if it holds work that its file lacks. Blocks.
    pub fn unsaved(&self, root: &Path) -> Option<String> {
        let file = self.path.to_path(root);
        // An untouched buffer whose file has changed, as by a checkout, is merely behind.
        if self.written.is_some() && self.written != written(&file) {
            return None;
        }
        let (text, saved) = (self.content.text(), read(&file));
        let added = text.strip_prefix(saved.as_str());
        // Editors supply a final line end that the file lacks.
        let is_same = added.is_some_and(|added| {
            added.is_empty() || !saved.ends_with('\n') && matches!(added, "\n" | "\r\n")
        });
        (!is_same).then_some(text)
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

/// Empty for a file that is missing, binary, huge or behind a link. Blocks.
pub fn read(file: &Path) -> String {
    let is_plain = uri::canonical(file) == file
        && file.metadata().is_ok_and(|data| data.is_file() && data.len() <= MAX_FILE_BYTES);
    let bytes = is_plain.then(|| std::fs::read(file).ok()).flatten();
    bytes.and_then(|bytes| FileFormat::decode(&bytes)).map(|(text, _)| text).unwrap_or_default()
}
