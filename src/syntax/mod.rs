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
    cached(path, text, Vec::new())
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
    unread.retain(|body| !wanted(lines_of(body, text)));
    cached(path, text, unread)
}

/// Less still: an outline that is right only about the items in which something `matters`, and
/// about the inside of a function whose opening brace does.
pub fn excerpt(
    path: &RepoPath,
    text: &Text,
    matters: impl Fn(LineRange) -> bool,
) -> Option<Arc<Outline>> {
    let Some(lexis) = Language::of(path, text)?.row().lexis else { return outline(path, text) };
    // The line on which the last body ended, and whether nothing in its function matters.
    let (mut unread, mut passed, mut was_idle) = (Vec::<Body>::new(), 1, false);
    for body in bodies::find(lexis, text.as_str()) {
        let lines = lines_of(&body, text);
        let is_idle =
            !matters(LineRange::new(std::mem::replace(&mut passed, lines.end), lines.end));
        let is_level = |last: &&mut Body| {
            bodies::is_level(lexis, &text.as_str()[last.end + 1..body.start - 1])
        };
        match unread.last_mut().filter(|_| was_idle && is_idle).filter(is_level) {
            Some(last) => last.end = body.end,
            None if matters(LineRange::line(lines.start)) => {}
            None => unread.push(body),
        }
        was_idle = is_idle;
    }
    cached(path, text, unread)
}

fn lines_of(body: &Body, text: &Text) -> LineRange {
    LineRange::new(text.line_at(body.start), text.line_at(body.end))
}

/// Whether a sketch of this text can be less than its outline.
pub fn can_sketch(path: &RepoPath, text: &Text) -> bool {
    Language::of(path, text).is_some_and(|language| language.row().lexis.is_some())
}

fn cached(path: &RepoPath, text: &Text, mut unread: Vec<Body>) -> Option<Arc<Outline>> {
    let language = Language::of(path, text)?;
    if unread.len() > MOST_UNREAD {
        unread.sort_by_key(|body| Reverse(body.len()));
        unread.truncate(MOST_UNREAD);
        unread.sort_by_key(|body| body.start);
    }
    let parse = || build::outline(language, text, &unread).map(Arc::new);
    cache::slot(path, text, &unread).get_or_init(parse).clone()
}

/// Whether `new` has syntax errors that `old` did not. False for a file with no grammar.
pub fn breaks_parse(path: &RepoPath, old: &Text, new: &Text) -> bool {
    outline(path, old).zip(outline(path, new)).is_some_and(|(old, new)| new.errors > old.errors)
}
