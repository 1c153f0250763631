//! The files that evidence quotes: masked once, and told apart by their role.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::rows::{self, GAP};
use super::{Item, ItemKind, Sources};
use crate::change::{FileChange, LineRange, RepoPath, Text, Tree};
use crate::config::Globs;
use crate::process::lock;
use crate::secrets;
use crate::syntax::{self, Language, Outline};

/// What a file is for, the least risky first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Prose,
    /// Examples, fixtures and other data for tests.
    Sample,
    Test,
    /// Settings, scripts, and code with no grammar.
    Other,
    Code,
}

pub fn role(path: &RepoPath) -> Role {
    const PROSE: [&str; 7] = ["md", "mdx", "markdown", "rst", "txt", "adoc", "po"];
    const SAMPLES: [&str; 8] =
        ["fixture", "fixtures", "testdata", "example", "examples", "samples", "snapshots", "mocks"];
    const TESTS: [&str; 5] = ["test", "tests", "spec", "e2e", "testing"];
    let folder = path.folder().to_ascii_lowercase();
    let is_under = |names: &[&str]| {
        let mut last_words = folder.split('/').filter_map(|name| name.rsplit('.').next());
        last_words.any(|name| names.contains(&name.trim_matches('_')))
    };
    let is_build_list =
        path.file_name().starts_with("requirements") || path.file_name() == "CMakeLists.txt";
    if path.extension().is_some_and(|extension| PROSE.contains(&extension)) && !is_build_list {
        Role::Prose
    } else if tested_stem(path).is_some() {
        Role::Test
    } else if is_under(&SAMPLES) && !folder.contains("com/example") {
        Role::Sample
    } else if is_under(&TESTS) {
        Role::Test
    } else if Language::of(path, &Text::default()).is_some() {
        Role::Code
    } else {
        Role::Other
    }
}

/// The file's name without its last extension.
pub(super) fn stem(path: &RepoPath) -> &str {
    path.file_name().rsplit_once('.').map_or(path.file_name(), |(stem, _)| stem)
}

/// `cart` for `test_cart.py`, `cart.spec.ts` and their like.
pub(super) fn tested_stem(path: &RepoPath) -> Option<&str> {
    const ENDS: [&str; 10] =
        ["_test", "_tests", "-test", ".test", ".Tests", "Test", "Tests", "_spec", ".spec", "Spec"];
    let stem = stem(path);
    let by_end = || ENDS.iter().find_map(|end| stem.strip_suffix(end));
    stem.strip_prefix("test_").or_else(by_end).filter(|stem| !stem.is_empty())
}

/// One text of one file.
pub(super) struct Source {
    pub path: RepoPath,
    pub masked: Text,
    raw: Text,
    outline: OnceLock<Option<Arc<Outline>>>,
}

impl Source {
    pub fn new(path: &RepoPath, raw: &Text) -> Self {
        let masked = secrets::masked(raw);
        Self { path: path.clone(), masked, raw: raw.clone(), outline: OnceLock::new() }
    }

    pub fn outline(&self) -> Option<&Outline> {
        self.outline.get_or_init(|| syntax::outline(&self.path, &self.raw)).as_deref()
    }

    /// The new text of a changed file.
    pub fn changed(file: &FileChange, outline: Option<Arc<Outline>>) -> Self {
        Self { outline: outline.into(), ..Self::new(&file.path, &file.new) }
    }

    /// The parts of `whole` that `parts` name, in order, with a mark wherever lines are left out.
    /// The item's range is that of the last part.
    pub fn excerpt(
        &self,
        kind: ItemKind,
        why: &str,
        whole: LineRange,
        parts: &[LineRange],
    ) -> Item {
        let (mut text, mut next) = (String::new(), None);
        let last = whole.end.min(self.masked.line_count());
        for part in parts {
            if next.is_some_and(|next| part.start > next) {
                text.extend([GAP, "\n"]);
            }
            for line in part.start.max(next.unwrap_or(1))..=part.end.min(last) {
                text.extend([&rows::shorten(self.masked.line(line), rows::CONTEXT_BYTES), "\n"]);
            }
            next = next.max(Some(part.end + 1));
        }
        if next.is_some_and(|next| next <= last) {
            text.extend([GAP, "\n"]);
        }
        let range = parts.last().map(|part| LineRange::new(part.start, part.end.min(last)));
        Item { kind, path: Some(self.path.clone()), range, why: secrets::mask(why).into(), text }
    }
}

/// The repository at the change's end.
pub(super) struct Files {
    tree: Arc<dyn Tree>,
    read: Mutex<HashMap<RepoPath, Option<Arc<Source>>>>,
    pub skip: Globs,
}

impl Files {
    pub fn new(sources: &Sources) -> Result<Self> {
        let skip = sources.settings.evidence.skip_globs()?;
        Ok(Self { tree: sources.tree.clone(), read: Mutex::default(), skip })
    }

    pub fn get(&self, path: &RepoPath) -> Option<Arc<Source>> {
        let read = || lock(&self.read);
        if let Some(source) = read().get(path) {
            return source.clone();
        }
        let source = self.tree.read(path).map(|text| Arc::new(Source::new(path, &text)));
        read().entry(path.clone()).or_insert(source).clone()
    }

    /// Saves reading a file again whose text the snapshot holds.
    pub fn keep(&self, source: &Arc<Source>) {
        let mut read = lock(&self.read);
        read.insert(source.path.clone(), Some(source.clone()));
    }

    pub fn skip_glob(&self, path: &RepoPath) -> Option<&str> {
        self.skip.find(path.as_str())
    }
}
