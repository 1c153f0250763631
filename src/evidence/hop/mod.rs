//! One hop from the changed lines: the definitions that they use, and the callers of what changed.
//!
//! Every call blocks, and the same tree always gives the same answers. Nothing here is masked.

mod by_name;
mod callers;
mod files;
mod library;
mod members;
mod modules;
mod names;
mod resolver;
mod search;
#[cfg(test)]
mod tests;
mod value;
mod words;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::change::{LineRange, RepoPath, Tree};
use crate::syntax::{Call, ItemKind, Language};
use callers::Target;
use files::{File, Files};
use resolver::Resolver;
use search::Hits;
use value::Value;

/// Resolves names in one tree. It remembers what it has read, so keep it for as long
/// as the tree.
pub struct Hop {
    files: Files,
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
    /// Where the locals on those lines get their values: the function that an earlier line calls
    /// for one, or the type that it is declared with. None is among `definitions`.
    pub origins: Vec<Definition>,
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
        Self { files: Files::new(tree, Vec::new()) }
    }

    /// One answer for each query, from one search. Imports do not count as callers.
    pub fn follow(&self, queries: &[Query]) -> Result<Vec<Neighbours>> {
        if queries.is_empty() {
            return Ok(Vec::new());
        }
        let files = &self.files;
        files.tree.paths()?;
        let starts: Vec<Option<Start>> =
            queries.par_iter().map(|query| Start::new(files, query)).collect();
        let known = || starts.iter().flatten();
        let targets: Vec<&Target> = known().flat_map(|start| &start.targets).collect();
        let names = known().flat_map(|start| start.wanted.iter().cloned());
        let names = names.chain(targets.iter().flat_map(|target| target.words())).collect();
        let hits = Hits::search(files, names, known().map(|start| start.file.language))?;
        let mut callers = callers::callers(files, &hits, &targets).into_iter();
        let answer = |(start, query): (&Option<Start>, &Query)| match start {
            Some(start) if !start.wanted.is_empty() => {
                let mut resolver =
                    Resolver::with_hits(files, start.file.clone(), &hits, start.wanted.clone());
                used_on(&mut resolver, &query.lines)
            }
            start => start.as_ref().map(|start| start.used.clone()).unwrap_or_default(),
        };
        let mut answers: Vec<Neighbours> = starts.par_iter().zip(queries).map(answer).collect();
        for (answer, start) in answers.iter_mut().zip(&starts) {
            let count = start.as_ref().map_or(0, |start| start.targets.len());
            answer.callers = callers.by_ref().take(count).flatten().collect();
        }
        Ok(answers)
    }

    /// For each top-level name that a file (which may be gone) no longer offers, the places in
    /// other files that still import it from there or use it through that module. Never a guess.
    pub fn users_of_removed(&self, removed: &[(RepoPath, String)]) -> Result<Vec<Vec<Caller>>> {
        let ghosts = removed.iter().map(|(path, _)| path.clone()).collect();
        let files = Files::new(self.files.tree.clone(), ghosts);
        let names = removed.iter().map(|(_, name)| name.clone()).collect();
        let hits = Hits::search(
            &files,
            names,
            removed.iter().filter_map(|(path, _)| Language::of_path(path)),
        )?;
        Ok(callers::users_of_removed(&files, &hits, removed))
    }

    /// What these names (`total`, `Cart.total`, `self.total`) mean near a line of a file, or, with
    /// no place given, their declarations anywhere. Unknown names give nothing.
    pub fn definitions_of(
        &self,
        names: &[String],
        seen_from: Option<(&RepoPath, u32)>,
    ) -> Result<Vec<Definition>> {
        self.files.tree.paths()?;
        let definitions = match seen_from.map(|(path, line)| (self.files.get(path), line)) {
            Some((Some(file), line)) => by_name::near(&self.files, &file, line, names)?,
            Some((None, _)) => Vec::new(),
            None => by_name::anywhere(&self.files, names)?,
        };
        Ok(distinct(definitions))
    }
}

/// What a query yields before the search.
struct Start {
    file: Arc<File>,
    used: Neighbours,
    /// The names that no import leads to.
    wanted: BTreeSet<String>,
    targets: Vec<Target>,
}

impl Start {
    fn new(files: &Files, query: &Query) -> Option<Self> {
        let file = files.get(&query.path)?;
        let mut resolver = Resolver::new(files, file.clone());
        let used = used_on(&mut resolver, &query.lines);
        let targets =
            query.symbols.iter().filter_map(|symbol| Target::find(&file, symbol)).collect();
        Some(Self { file, used, wanted: resolver.wanted, targets })
    }
}

/// What these lines of the resolver's file use.
fn used_on(resolver: &mut Resolver, lines: &[LineRange]) -> Neighbours {
    let file = resolver.home.clone();
    let references = file
        .outline()
        .into_iter()
        .flat_map(|outline| lines.iter().flat_map(|&range| outline.references_in(range)));
    let (mut definitions, mut origins) = (Vec::new(), Vec::new());
    for reference in references {
        for found in resolver.resolve(reference).iter().filter_map(Value::found) {
            match found.definition() {
                Some(definition) => definitions.push(definition),
                None => origins.extend(
                    resolver.origin(found).iter().filter_map(|origin| origin.found()?.definition()),
                ),
            }
            let constructor = reference.call.as_ref().and_then(|_| found.constructor());
            definitions.extend(constructor.and_then(|constructor| constructor.definition()));
        }
    }
    let (definitions, mut origins) = (distinct(definitions), distinct(origins));
    origins.retain(|origin| !definitions.contains(origin));
    Neighbours { definitions, origins, callers: Vec::new() }
}

fn distinct(mut definitions: Vec<Definition>) -> Vec<Definition> {
    let mut seen = HashSet::new();
    definitions.retain(|definition| {
        seen.insert((definition.path.clone(), definition.range, definition.name.clone()))
    });
    definitions
}
