//! `prelook stats`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};

use super::{Context, Exit};
use crate::config::{Config, edit};
use crate::measure::export::{Record, json_line};
use crate::measure::stats::{History, Statistics};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// The repositories to count [default: the current one]
    #[arg(value_name = "REPOSITORY")]
    repositories: Vec<PathBuf>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: Format,
    /// Print each finding with its outcome, as JSON lines that `prelook eval` reads
    #[arg(long, conflicts_with = "format")]
    export: bool,
    /// Add a category to `review.mute` in your own settings
    #[arg(long, value_name = "CATEGORY", conflicts_with_all = ["format", "export"])]
    mute: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// One self-contained page
    Html,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let open = |folder: &PathBuf| {
        Workspace::open(folder, &context.env).with_context(|| folder.display().to_string())
    };
    let mut workspaces = args.repositories.iter().map(open).collect::<Result<Vec<_>>>()?;
    if workspaces.is_empty() {
        workspaces.push(context.workspace()?);
    }
    // The worktrees of a repository share one store.
    let mut stores = BTreeSet::new();
    workspaces.retain(|workspace| stores.insert(workspace.repo().common_folder().to_owned()));
    let histories = workspaces.iter().map(History::read).collect::<Result<Vec<_>>>()?;

    if let Some(category) = &args.mute {
        return mute(category.trim(), &histories, context);
    }
    if args.export {
        for history in &histories {
            for known in &history.findings {
                context.print(json_line(&Record::new(&history.name, known))?);
            }
        }
        return Ok(Exit::Done);
    }
    let statistics = Statistics::of(&histories);
    match args.format {
        Format::Text => context.print(statistics.text()),
        Format::Json => context.print_json(&statistics)?,
        Format::Html => context.print(statistics.html()),
    }
    Ok(Exit::Done)
}

fn mute(category: &str, histories: &[History], context: &Context) -> Result<Exit> {
    let mut findings = histories.iter().flat_map(|history| &history.findings);
    if !findings.any(|known| known.finding.category == category) {
        bail!(
            "No finding has had the category `{category}`. `prelook stats` lists the categories."
        );
    }
    let file = Config::edit_user_file(&context.env, |document| {
        edit::add(document, &["review", "mute"], category)
    })?;
    context.print(format!(
        "`{category}` findings now show only when they block. To undo that, take the category out \
         of `review.mute` in {}.",
        file.display()
    ));
    Ok(Exit::Done)
}
