//! The editor's workspace folders, and those that it has removed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tower_lsp_server::gen_lsp_types::Uri;

use super::uri;

#[derive(Debug, Default)]
pub struct Folders {
    present: Vec<Folder>,
    /// As they were on disk.
    removed: BTreeSet<PathBuf>,
}

#[derive(Debug)]
struct Folder {
    on_disk: PathBuf,
    /// As the editor spells it, perhaps through a link.
    spelled: PathBuf,
}

impl Folders {
    /// Gives the folder as it is on disk, unless the URI names none.
    pub fn add(&mut self, uri: &Uri) -> Option<PathBuf> {
        let spelled = uri::to_path(uri)?;
        let on_disk = uri::canonical(&spelled);
        self.present.push(Folder { on_disk: on_disk.clone(), spelled });
        Some(on_disk)
    }

    /// By spelling, since the folder may be gone from the disk.
    pub fn remove(&mut self, uri: &Uri) {
        let spelled = uri::to_path(uri);
        let gone = self.present.extract_if(.., |folder| Some(&folder.spelled) == spelled.as_ref());
        self.removed.extend(gone.map(|folder| folder.on_disk));
    }

    pub fn on_disk(&self) -> impl Iterator<Item = &PathBuf> {
        self.present.iter().map(|folder| &folder.on_disk)
    }

    /// Whether the repository at `root` shared files with a folder, and now does with none.
    pub fn have_lost(&self, root: &Path) -> bool {
        let overlaps = |folder: &PathBuf| folder.starts_with(root) || root.starts_with(folder);
        self.removed.iter().any(overlaps) && !self.on_disk().any(overlaps)
    }

    /// `file` as the editor would spell it.
    pub fn spell(&self, file: &Path) -> PathBuf {
        let spell = |folder: &Folder| {
            Some(folder.spelled.iter().chain(file.strip_prefix(&folder.on_disk).ok()?).collect())
        };
        self.present.iter().find_map(spell).unwrap_or_else(|| file.to_owned())
    }
}
