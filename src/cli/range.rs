//! The flags that say which change to read, shared by `review` and `evidence`.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use super::Context;
use crate::change::{RepoPath, Scope};
use crate::config::Overrides;
use crate::finding::Coverage;
use crate::workspace::{Request, Workspace};

#[derive(clap::Args)]
#[command(next_help_heading = "The change")]
pub struct Range {
    /// Keep to these files and folders
    #[arg(value_name = "PATH", help_heading = None)]
    paths: Vec<PathBuf>,
    /// Compare with this branch or commit [default: the pull request's target, else the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// End at HEAD, leaving out uncommitted work
    #[arg(long, group = "end")]
    committed: bool,
    /// End at the index, leaving out unstaged work
    #[arg(long, group = "end")]
    staged: bool,
    /// End at this commit, whatever is checked out
    #[arg(long, value_name = "REV", group = "end")]
    head: Option<String>,
    /// Fetch this pull request and read it, whatever is checked out
    #[arg(long, value_name = "N", group = "end", value_parser = pull_request_number)]
    pub pr: Option<u64>,
    /// What the change is meant to do
    #[arg(long, value_name = "TEXT")]
    intent: Option<String>,
    /// How closely to read [default: quick for a local model, else standard]
    #[arg(long, value_parser = ["quick", "standard", "deep"], ignore_case = true)]
    depth: Option<String>,
    /// The model for every tier
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
}

/// Takes the number as forges write it too: `#12` and `!12`.
pub fn pull_request_number(text: &str) -> Result<u64, &'static str> {
    let number = text.trim().trim_start_matches(['#', '!']).parse().ok();
    number.filter(|&number| number > 0).ok_or("give the pull request's number, such as 12")
}

impl Range {
    pub fn request(&self, workspace: &Workspace, context: &Context) -> Result<Request> {
        let scope = match &self.head {
            Some(revision) => Scope::Commit(revision.trim().to_owned()),
            None if self.committed => Scope::Committed,
            None if self.staged => Scope::Staged,
            None => Scope::WorkTree,
        };
        let folder = context.folder()?;
        let paths = self.paths.iter().map(|path| inside(workspace.root(), &folder, path));
        // The root itself, as `None`, takes in all the others.
        let paths = paths.collect::<Result<Vec<_>>>()?.into_iter().collect::<Option<_>>();
        let flags =
            json!({ "base": self.base, "model": self.model, "review": { "depth": self.depth } });
        Ok(Request {
            overrides: Overrides::of_flags(flags),
            scope,
            paths: paths.unwrap_or_default(),
            intent: self.intent.clone(),
            ..Request::default()
        })
    }
}

/// `path`, typed in `folder`, from the repository's root; `None` for the root.
fn inside(root: &Path, folder: &Path, path: &Path) -> Result<Option<RepoPath>> {
    let mut full = PathBuf::new();
    for component in folder.join(path).components() {
        match component {
            Component::ParentDir => drop(full.pop()),
            Component::CurDir => {}
            _ => full.push(component),
        }
        // Links lead to the repository, but one inside it is a file of its own.
        if !full.starts_with(root) {
            full = dunce::canonicalize(&full).unwrap_or(full);
        }
    }
    if full == root {
        return Ok(None);
    }
    RepoPath::under(root, &full).map(Some).with_context(|| {
        format!(
            "`{}` is not among the files of {}. Name a path inside it.",
            path.display(),
            root.display()
        )
    })
}

/// Refuses a mistyped path, which must not pass for a file with nothing wrong. Only the result can
/// tell it from a file that the change deleted.
pub fn check_paths(paths: &[RepoPath], root: &Path, coverage: &[Coverage]) -> Result<()> {
    for path in paths {
        let is_changed = coverage.iter().any(|file| file.path.is_within(path));
        if !is_changed && path.to_path(root).symlink_metadata().is_err() {
            bail!(
                "There is no `{path}` in the repository. Check the spelling; to compare with a branch, pass --base."
            );
        }
    }
    Ok(())
}
