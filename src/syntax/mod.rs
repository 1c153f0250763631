//! Units, symbols and parse checks, with one table row for each language.

use crate::change::{RepoPath, Text};

/// Whether `new` has syntax errors that `old` did not. False for a file with no grammar.
pub fn breaks_parse(path: &RepoPath, old: &Text, new: &Text) -> bool {
    todo!()
}
