//! The outlines of the changed files, without the functions that the change has no bearing on.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::hop;
use crate::change::{FileChange, FileStatus, LineRange, Side};
use crate::syntax::{self, Item, ItemKind, Language, Outline};

/// Each is `None` without a grammar. Their errors can be compared.
#[derive(Clone, Default)]
pub struct Outlines {
    pub old: Option<Arc<Outline>>,
    pub new: Option<Arc<Outline>>,
}

impl Outlines {
    pub fn whole(file: &FileChange) -> Self {
        let old = syntax::outline(file.old_path(), &file.old);
        Self { old, new: syntax::outline(&file.path, &file.new) }
    }

    /// With the inside of each changed function, and of each that may use one of `names`.
    pub(super) fn around_change(file: &FileChange, names: &BTreeSet<String>) -> Self {
        let (uses, mut passed) = (hop::users_of(names, &file.new), 0);
        let new = syntax::sketch(&file.path, &file.new, |body| {
            // A function's comment and signature lie between the last body and its own.
            let stretch = LineRange::new(std::mem::replace(&mut passed, body.end), body.end);
            !file.hunks_at(Side::New, stretch).is_empty() || uses(body)
        });
        match new {
            Some(new) if new.errors > 0 => Self::whole(file),
            Some(new) => Self { old: old_sketch(file), new: Some(new) },
            None if Language::of(&file.path, &file.new).is_none() => {
                Self { old: old_sketch(file), new: None }
            }
            // It took too long, and so would the old text.
            None => Self::default(),
        }
    }
}

/// The words by which other code uses the items that a file had, and in which it changed. Only
/// changed lines can use those that it did not have.
pub(super) fn changed_names(file: &FileChange) -> Vec<String> {
    let old = syntax::can_sketch(file.old_path(), &file.old).then(|| old_sketch(file));
    let Some(old) = old.flatten() else { return Vec::new() };
    let is_unit = |item: &Item| match item.kind {
        ItemKind::Module | ItemKind::Extension => false,
        // The unit of a field is its type.
        ItemKind::Field => {
            item.parent.is_none_or(|parent| old.items[parent].kind != ItemKind::Type)
        }
        _ => !item.is_test,
    };
    let has_changed = |item: &Item| !file.hunks_at(Side::Old, item.range).is_empty();
    let items = old.items.iter().filter(|item| is_unit(item) && has_changed(item));
    items.flat_map(|item| hop::signs(item, old.language, &file.old)).collect()
}

/// The old text matters where it changed; all of it does if it has moved, and its names with it.
fn old_sketch(file: &FileChange) -> Option<Arc<Outline>> {
    let has_moved = matches!(file.status, FileStatus::Renamed { .. });
    let matters = |lines| has_moved || !file.hunks_at(Side::Old, lines).is_empty();
    syntax::excerpt(file.old_path(), &file.old, matters)
}
