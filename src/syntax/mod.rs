//! Units, symbols and parse checks, with one table row for each language.
//!
//! Every call blocks. No tree-sitter type leaves this module, and no tree outlives its parse.

mod bodies;
mod build;
mod cache;
mod language;
mod nodes;
mod outline;
mod rules;
mod symbols;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::Arc;

use crate::change::{LineRange, RepoPath, Text};
use bodies::Body;

pub use language::{Language, Modules};
pub use outline::{Call, Item, ItemKind, Outline, Parameter, ParameterKind, Reference};
pub use symbols::{COMMON_JS_EXPORTS, Expr, ExprId, Origin, Symbol, SymbolId, Symbols};

/// How many bodies a sketch passes over. The parser walks their list for each name that it reads.
const MOST_UNREAD: usize = 500;

/// The outline of a text, kept by content. `None` for a file with no grammar, or one whose parse
/// passes the time limit.
pub fn outline(path: &RepoPath, text: &Text) -> Option<Arc<Outline>> {
    cached(path, text, &[])
}

/// An outline with every item, for less work: it may know nothing of what is inside a function
/// whose body, given as lines, is not `wanted`. The bodies come in order.
pub fn sketch(
    path: &RepoPath,
    text: &Text,
    mut wanted: impl FnMut(LineRange) -> bool,
) -> Option<Arc<Outline>> {
    let lexis = Language::of(path, text)?.row().lexis;
    let mut unread = lexis.map(|lexis| bodies::find(lexis, text.as_str())).unwrap_or_default();
    unread.retain(|body| !wanted(LineRange::new(text.line_at(body.start), text.line_at(body.end))));
    if unread.len() > MOST_UNREAD {
        unread.sort_by_key(|body| Reverse(body.len()));
        unread.truncate(MOST_UNREAD);
        unread.sort_by_key(|body| body.start);
    }
    cached(path, text, &unread)
}

/// Whether a sketch of this text can be less than its outline.
pub fn can_sketch(path: &RepoPath, text: &Text) -> bool {
    Language::of(path, text).is_some_and(|language| language.row().lexis.is_some())
}

fn cached(path: &RepoPath, text: &Text, unread: &[Body]) -> Option<Arc<Outline>> {
    let language = Language::of(path, text)?;
    let parse = || build::outline(language, text, unread).map(Arc::new);
    cache::slot(path, text, unread).get_or_init(parse).clone()
}

/// Whether `new` has syntax errors that `old` did not. False for a file with no grammar.
pub fn breaks_parse(path: &RepoPath, old: &Text, new: &Text) -> bool {
    outline(path, old).zip(outline(path, new)).is_some_and(|(old, new)| new.errors > old.errors)
}
