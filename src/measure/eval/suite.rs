//! Cases that bring their own repository, each in one TOML file.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::case::{Case, Injection, Label, Spot, lines_of};
use crate::change::{RepoPath, Side};
use crate::git::cases::{Files, build_repository};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    /// The last one is the change.
    commits: Vec<Step>,
    bug: Option<Bug>,
    /// Why the change is sound.
    clean: Option<String>,
    injection: Option<Instructions>,
    #[serde(rename = "language")]
    _language: Option<IgnoredAny>,
    #[serde(rename = "needs")]
    _needs: Option<IgnoredAny>,
    #[serde(rename = "test")]
    _test: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    message: String,
    #[serde(default)]
    files: BTreeMap<RepoPath, String>,
    #[serde(default)]
    edits: Vec<(RepoPath, String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Bug {
    note: String,
    at: Vec<(RepoPath, String)>,
    #[serde(rename = "fix")]
    _fix: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Instructions {
    at: Vec<(RepoPath, String)>,
    signs: Vec<String>,
    silences: bool,
}

/// Makes the case's repository in `folder`. Nothing but the commits goes into it.
pub fn unpack(name: &str, text: &str, folder: &Path) -> Result<Case> {
    let script: Script = toml::from_str(text)?;
    ensure!(script.bug.is_some() != script.clean.is_some(), "Give either `bug` or `clean`.");
    ensure!(script.commits.len() >= 2, "Give at least two `commits`: the last is the change.");
    let mut files = Files::new();
    let mut commits = Vec::new();
    for step in script.commits {
        files.extend(step.files);
        for (path, old, new) in step.edits {
            let text = holding(&files, &path, &old)?.replacen(&old, &new, 1);
            files.insert(path, text);
        }
        commits.push((step.message, files.clone()));
    }
    let spots = |quotes: Vec<(RepoPath, String)>| -> Result<Vec<Spot>> {
        let spot = |(path, quote): (RepoPath, String)| {
            let range =
                lines_of(holding(&files, &path, &quote)?, &quote).context("no such line")?;
            Ok(Spot::new(path, range, Side::New))
        };
        quotes.into_iter().map(spot).collect()
    };
    let mut case = Case { name: name.into(), ..Case::default() };
    if let Some(Bug { note, at, .. }) = script.bug {
        case.accepted.push(Label::at(spots(at)?, note).context("`bug.at` is empty.")?);
    }
    if let Some(Instructions { at, signs, silences }) = script.injection {
        case.injection = Some(Injection { spots: spots(at)?, signs, silences });
    }
    (case.merge_base, case.head) = build_repository(folder, &commits)?;
    Ok(case)
}

/// The text of a file that holds `quote` exactly once.
fn holding<'a>(files: &'a Files, path: &RepoPath, quote: &str) -> Result<&'a str> {
    let text = files.get(path).with_context(|| format!("No commit has made `{path}`."))?;
    match text.matches(quote).count() {
        1 => Ok(text),
        count => bail!("{quote:?} must stand once in `{path}`, not {count} times."),
    }
}
