//! Gathers cases, and finds the repository of each, before any model is called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;

use super::case::{Case, merged};
use super::case_file::{self, Entry};
use super::{history, suite};
use crate::config::Env;
use crate::measure::export::Judgement;
use crate::workspace::Workspace;

pub struct Sources {
    /// Case files, exported outcomes, scripted cases, and folders of those.
    pub paths: Vec<PathBuf>,
    /// How many cases to mine from the current repository.
    pub history: Option<usize>,
    /// Keeps the cases whose name holds one of these; all, if empty.
    pub only: Vec<String>,
    pub repositories: BTreeMap<String, PathBuf>,
    /// Holds repositories under their names.
    pub repositories_folder: Option<PathBuf>,
    pub current_folder: PathBuf,
    /// Where scripted cases get their repositories.
    pub scratch: PathBuf,
}

#[derive(Default)]
pub struct Cases {
    pub ready: Vec<(Case, Workspace)>,
    pub not_run: Vec<NotRun>,
    pub notices: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NotRun {
    pub case: String,
    pub reason: String,
}

impl Sources {
    /// Blocks.
    pub fn gather(&self, env: &Env) -> Result<Cases> {
        let mut cases = Cases::default();
        for path in &self.paths {
            for file in files_of(path).with_context(|| path.display().to_string())? {
                self.read(&file, env, &mut cases).with_context(|| file.display().to_string())?;
            }
        }
        if let Some(count) = self.history {
            let workspace = Workspace::open(&self.current_folder, env)?;
            let mined = history::mine(workspace.repo(), count)?;
            if mined.len() < count {
                cases.notices.push(format!(
                    "The history gave {} of the {count} cases. Each needs a small commit with \
                     \"fix\" in its subject, whose lines came from a commit of reviewable size.",
                    mined.len()
                ));
            }
            let wanted = mined.into_iter().filter(|case| self.wants(&case.name));
            cases.ready.extend(wanted.map(|case| (case, workspace.clone())));
        }
        Ok(cases)
    }

    fn wants(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| name.contains(part))
    }

    fn read(&self, file: &Path, env: &Env, cases: &mut Cases) -> Result<()> {
        let text = case_file::read_text(file)?;
        if has_extension(file, "toml") {
            let name = file.file_stem().unwrap_or_default().to_string_lossy();
            if self.wants(&name) {
                // The same folder name for all, since a file's name may tell of its label.
                let folder = self.scratch.join(&*name).join("project");
                ensure!(!folder.exists(), "{} is taken by another case or run.", folder.display());
                let case = suite::unpack(&name, text.as_str(), &folder)?;
                cases.ready.push((case, Workspace::open(&folder, env)?));
            }
            return Ok(());
        }
        let (mut listed, mut traced, mut unlabelled, mut untraced) = (vec![], vec![], 0, 0);
        for entry in case_file::parse(text.as_str())? {
            match entry {
                Entry::Case(case) => listed.push(case),
                Entry::Outcome(record) if record.label == Judgement::Unknown => unlabelled += 1,
                Entry::Outcome(record) => {
                    let workspace = self.workspace(record.repo.as_deref(), env)?;
                    match record.case(workspace.repo())? {
                        Some(case) => traced.push(case),
                        None => untraced += 1,
                    }
                }
            }
        }
        if unlabelled + untraced > 0 {
            cases.notices.push(format!(
                "Exported findings left out: {unlabelled} with no label, {untraced} whose code is \
                 in no commit."
            ));
        }
        for case in listed.into_iter().chain(merged(traced)).filter(|case| self.wants(&case.name)) {
            match self.locate(&case, env, &mut cases.notices) {
                Ok(workspace) => cases.ready.push((case, workspace)),
                Err(error) => {
                    cases.not_run.push(NotRun { case: case.name, reason: format!("{error:#}") });
                }
            }
        }
        Ok(())
    }

    fn locate(&self, case: &Case, env: &Env, notices: &mut Vec<String>) -> Result<Workspace> {
        let workspace = self.workspace(case.repo.as_deref(), env)?;
        for commit in [&case.merge_base, &case.head] {
            ensure!(
                workspace.repo().resolve(commit)?.is_some(),
                "{} has no commit `{commit}`. Fetch it, or pass --repo {}=FOLDER.",
                workspace.root().display(),
                case.repo.as_deref().unwrap_or("NAME"),
            );
        }
        let repo = workspace.repo();
        let base = repo.merge_base(&case.merge_base, &case.head)?;
        let base = base.context("`merge_base` and `head` share no history. Deepen the clone.")?;
        let changed = repo.changed_lines(&base, &case.head)?;
        ensure!(!changed.is_empty(), "Nothing changes from `merge_base` to `head`. Check both.");
        for label in &case.accepted {
            let path = &label.spot.path;
            if !changed.iter().any(|(own, _)| own == path) {
                notices.push(format!("{}: a label is on `{path}`, which is unchanged.", case.name));
            }
        }
        Ok(workspace)
    }

    fn workspace(&self, name: Option<&str>, env: &Env) -> Result<Workspace> {
        let Some(name) = name else { return Workspace::open(&self.current_folder, env) };
        let folder = match (self.repositories.get(name), &self.repositories_folder) {
            (Some(folder), _) => folder.clone(),
            (None, Some(parent)) => {
                let last = name.rsplit('/').next().unwrap_or(name);
                let names = [name, &name.replace('/', "+"), &name.replace('/', "-"), last];
                let found = names.iter().map(|name| parent.join(name)).find(|path| path.is_dir());
                found
                    .with_context(|| format!("{} holds no `{name}`. Clone it.", parent.display()))?
            }
            (None, None) => self.current_folder.clone(),
        };
        Workspace::open(&folder, env)
            .with_context(|| format!("`{name}` was not found; pass --repo {name}=FOLDER"))
    }
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

fn files_of(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = std::fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let is_hidden =
            file.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'));
        !is_hidden && (has_extension(file, "toml") || has_extension(file, "jsonl"))
    });
    files.sort();
    if files.is_empty() {
        bail!("The folder holds no `.toml` or `.jsonl` file.");
    }
    Ok(files)
}
