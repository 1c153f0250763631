//! Settings that apply only to some repositories.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Map, Value};

use super::conform::{Problem, conform, fold};
use super::{Env, RepoSettings};

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Where it stands in its file.
    pub at: Vec<String>,
    repositories: Vec<String>,
    paths: Vec<String>,
    pub values: Map<String, Value>,
}

impl Profile {
    /// Reads the value of `profile`: a list of tables, or one.
    pub fn read_all(value: Value, unknown: &mut Vec<Problem>) -> Result<Vec<Self>, Problem> {
        let key = "profile".to_owned();
        match value {
            Value::Null => Ok(Vec::new()),
            Value::Array(tables) => (tables.into_iter().enumerate())
                .map(|(at, table)| Self::read(table, vec![key.clone(), at.to_string()], unknown))
                .collect(),
            table => Ok(vec![Self::read(table, vec![key], unknown)?]),
        }
    }

    fn read(table: Value, at: Vec<String>, unknown: &mut Vec<Problem>) -> Result<Self, Problem> {
        let problem = |message: String| Problem { path: at.clone(), message };
        let Value::Object(mut table) = table else {
            return Err(problem("`profile` must be a table, which begins `[[profile]]`.".into()));
        };
        let mut globs = |name: &str| {
            let key = table.keys().find(|key| fold(key) == name).cloned();
            let items = match key.and_then(|key| table.shift_remove(&key)) {
                Some(Value::Array(items)) => items,
                item => item.into_iter().collect(),
            };
            let check = |item: &Value| match item.as_str().map(str::trim) {
                Some(glob) if matcher(glob).is_some() => Ok(glob.to_owned()),
                _ => Err(problem(format!("{item} in `profile.{name}` is not a glob."))),
            };
            items.iter().map(check).collect::<Result<Vec<_>, _>>()
        };
        let (repositories, paths) = (globs("repositories")?, globs("paths")?);
        if repositories.is_empty() && paths.is_empty() {
            return Err(problem(
                "this profile matches nothing. Add `repositories` or `paths`.".into(),
            ));
        }
        Ok(Self { values: conform(table, &at, unknown)?, at, repositories, paths })
    }

    pub fn matches(&self, repo: &RepoSettings<'_>, env: &Env) -> bool {
        let names = || {
            let whole = repo.names.iter().map(String::as_str);
            whole.flat_map(|name| [name, name.rsplit('/').next().unwrap_or(name)])
        };
        let mut by_name = self.repositories.iter().filter_map(|glob| matcher(glob));
        let mut by_path = self.paths.iter().filter_map(|glob| folder_matcher(glob, env));
        by_name.any(|glob| names().any(|name| glob.is_match(name)))
            || by_path.any(|glob| repo.root.ancestors().any(|folder| glob.is_match(folder)))
    }
}

fn matcher(glob: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(glob).case_insensitive(true).build().ok()?;
    Some(glob.compile_matcher())
}

/// A repository's root is canonical, so the links in the glob's literal beginning are followed too.
fn folder_matcher(glob: &str, env: &Env) -> Option<GlobMatcher> {
    let (mut literal, glob) = match Path::new(glob).strip_prefix("~") {
        Ok(rest) => (env.home()?, rest),
        Err(_) => (PathBuf::new(), Path::new(glob)),
    };
    let mut parts = glob.iter().map(|part| part.to_string_lossy()).peekable();
    while let Some(part) = parts.next_if(|part| !part.contains(['*', '?', '[', '{'])) {
        literal.push(&*part);
    }
    let start = match literal.is_absolute() {
        true => dunce::canonicalize(&literal).unwrap_or(literal),
        false => literal,
    };
    let mut glob = globset::escape(&start.to_string_lossy().replace('\\', "/"));
    if !start.is_absolute() {
        glob.insert_str(0, "**/");
    }
    for part in parts {
        glob = format!("{}/{part}", glob.trim_end_matches('/'));
    }
    matcher(&glob)
}
