//! Units, symbols and parse checks, with one table row for each language.
//!
//! Every call blocks. No tree-sitter type leaves this module.

mod outline;

use std::sync::Arc;

use crate::change::{RepoPath, Text};

pub use outline::{Call, Item, ItemKind, Outline, Parameter, ParameterKind, Reference};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Rust,
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    CSharp,
    Ruby,
    Php,
    Kotlin,
    Swift,
    Shell,
}

impl Language {
    /// By the path's extension, or else by the text's `#!` line.
    pub fn of(path: &RepoPath, text: &Text) -> Option<Self> {
        None
    }

    /// In lower case, as a code fence names it.
    pub fn name(self) -> &'static str {
        ""
    }

    /// Whether a compiler reports a missing name or a wrong call before the code runs.
    pub fn is_compiled(self) -> bool {
        !matches!(self, Self::Python | Self::JavaScript | Self::Ruby | Self::Php | Self::Shell)
    }
}

/// The outline of a text, kept by content. `None` for a file with no grammar, or one whose parse
/// passes the limit on work.
pub fn outline(path: &RepoPath, text: &Text) -> Option<Arc<Outline>> {
    None
}

/// Whether `new` has syntax errors that `old` did not. False for a file with no grammar.
pub fn breaks_parse(path: &RepoPath, old: &Text, new: &Text) -> bool {
    outline(path, old).zip(outline(path, new)).is_some_and(|(old, new)| new.errors > old.errors)
}
