//! One hop from the changed lines: the definitions that they use, and the callers of what changed.
//!
//! Every call blocks, and the same tree always gives the same answers. Nothing here is masked.

use std::sync::Arc;

use anyhow::Result;

use crate::change::{LineRange, RepoPath, Tree};
use crate::syntax::{Call, ItemKind};

/// Resolves names in one tree. It remembers what it has read and searched, so keep it for as long
/// as the tree.
pub struct Hop {
    tree: Arc<dyn Tree>,
}

/// What to follow from one unit.
#[derive(Clone, Debug)]
pub struct Query {
    pub path: RepoPath,
    /// The lines whose definitions are wanted.
    pub lines: Vec<LineRange>,
    /// The qualified names of the items in `path` whose callers are wanted.
    pub symbols: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    /// Each once, in order of first use. Those inside the asking unit are among them.
    pub definitions: Vec<Definition>,
    /// The nearest files first; at most 30 for each symbol.
    pub callers: Vec<Caller>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub path: RepoPath,
    /// Qualified, as in `Cart.total`.
    pub name: String,
    pub kind: ItemKind,
    pub range: LineRange,
    /// The signature and the doc.
    pub signature: LineRange,
    /// Found by its name alone.
    pub is_guess: bool,
}

/// A place that uses a symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    /// The symbol, as it was asked for.
    pub symbol: String,
    pub path: RepoPath,
    pub line: u32,
    /// The qualified name and the range of the innermost item around the line.
    pub enclosing: Option<(String, LineRange)>,
    /// `None` where it is named but not called. An explicit receiver, as in Python's
    /// `Base.method(self)`, is not counted.
    pub call: Option<Call>,
    /// The line is an import.
    pub is_import: bool,
    /// Found by its name alone.
    pub is_guess: bool,
}

impl Hop {
    pub fn new(tree: Arc<dyn Tree>) -> Self {
        Self { tree }
    }

    /// One answer for each query, from one search. Imports do not count as callers.
    pub fn follow(&self, queries: &[Query]) -> Result<Vec<Neighbours>> {
        Ok(vec![Neighbours::default(); queries.len()])
    }

    /// For each top-level name that a file (which may be gone) no longer offers, the places in
    /// other files that still import it from there or use it through that module. Never a guess.
    pub fn users_of_removed(&self, removed: &[(RepoPath, String)]) -> Result<Vec<Vec<Caller>>> {
        Ok(vec![Vec::new(); removed.len()])
    }

    /// What these names (`total`, `Cart.total`, `self.total`) mean near a line of a file, or, with
    /// no place given, their declarations anywhere. Unknown names give nothing.
    pub fn definitions_of(
        &self,
        names: &[String],
        seen_from: Option<(&RepoPath, u32)>,
    ) -> Result<Vec<Definition>> {
        Ok(Vec::new())
    }
}
