//! One search for every name that is needed, and the ranking of its hits before any is parsed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::files::{File, Files, distance, is_kin};
use super::words;
use crate::change::RepoPath;
use crate::syntax::Language;

/// How a file's lines hold a name, as far as their text tells.
#[derive(Clone, Copy, Default)]
pub(super) struct Mention {
    pub declares: bool,
    pub calls: bool,
    /// On a line that is neither a comment nor a declaration.
    pub uses: bool,
}

#[derive(Default)]
pub(super) struct Hits(HashMap<String, BTreeMap<RepoPath, Mention>>);

impl Hits {
    /// Searches the files of these languages' families.
    pub fn search(
        files: &Files,
        names: BTreeSet<String>,
        languages: impl IntoIterator<Item = Language>,
    ) -> Result<Self> {
        let extensions: BTreeSet<&str> =
            languages.into_iter().flat_map(Language::family_extensions).collect();
        let names: Vec<String> = names.into_iter().filter(|name| !name.is_empty()).collect();
        if names.is_empty() {
            return Ok(Self::default());
        }
        let finder = aho_corasick::AhoCorasick::new(&names)?;
        let mut mentions = vec![BTreeMap::<RepoPath, Mention>::new(); names.len()];
        for hit in files.tree.search(&names, &Vec::from_iter(extensions))? {
            let found: BTreeSet<usize> = finder
                .find_overlapping_iter(&hit.text)
                .map(|found| found.pattern().as_usize())
                .collect();
            for index in
                found.into_iter().filter(|&index| words::mentions(&hit.text, &names[index]))
            {
                let mention = mentions[index].entry(hit.path.clone()).or_default();
                let declares = words::declares(&hit.text, &names[index]);
                mention.declares |= declares;
                mention.calls |= !declares && words::calls(&hit.text, &names[index]);
                mention.uses |=
                    !words::is_comment(&hit.text) && (!declares || hit.text.starts_with('\t'));
            }
        }
        Ok(Self(names.into_iter().zip(mentions).collect()))
    }

    /// In order of path.
    pub fn of(&self, name: &str) -> impl Iterator<Item = (&RepoPath, Mention)> {
        self.0.get(name).into_iter().flatten().map(|(path, &mention)| (path, mention))
    }

    pub fn has(&self, name: &str, path: &RepoPath) -> bool {
        self.0.get(name).is_some_and(|paths| paths.contains_key(path))
    }

    /// The files that seem to declare a name, the nearest to `from` first.
    pub fn declaring(&self, name: &str, from: &File) -> Vec<&RepoPath> {
        let declaring =
            self.of(name).filter(|(path, mention)| mention.declares && is_kin(path, from.language));
        let mut paths: Vec<&RepoPath> = declaring.map(|(path, _)| path).collect();
        paths.sort_by_key(|path| distance(&from.path, path));
        paths
    }
}
