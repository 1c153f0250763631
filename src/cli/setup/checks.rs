//! `prelook setup checks`.

use anyhow::{Context as _, Result, ensure};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use crate::cli::{Context, Exit};
use crate::config::{CheckSettings, Config, Overrides, edit};
use crate::runner::detect;

#[derive(clap::Args)]
pub struct Args {
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let workspace = context.workspace()?;
    let set = workspace.config(&Overrides::default())?.settings.checks;
    if !set.is_empty() {
        context.print(format!("These checks are set already:\n{}", list(&set)));
        context.note("`prelook config checks` says where.");
        return Ok(Exit::Done);
    }
    let found = detect::commands(workspace.root());
    ensure!(
        !found.is_empty(),
        "No Cargo, Go, npm or Python project with checks is at the root of this repository. Name \
         the commands under `[checks]` in your settings."
    );
    context.note(format!("This project seems to use:\n{}\n", list(&found)));
    context.note("Each review will run the checks on a copy of the branch, with your rights.");
    if !context.confirm("Approve them for this repository?", args.yes)? {
        context.note("Nothing was changed.");
        return Ok(Exit::Unusable);
    }
    let root = globset::escape(&workspace.root().to_string_lossy());
    let file =
        Config::edit_user_file(&context.env, |document| add_profile(document, &root, &found))?;
    context.print(format!("Saved as a profile for this repository in {}.", file.display()));
    Ok(Exit::Done)
}

fn list(settings: &CheckSettings) -> String {
    let lines =
        detect::listed(settings).into_iter().map(|(name, line)| format!("  {name:6} {line}"));
    lines.collect::<Vec<_>>().join("\n")
}

/// A profile, since the same words run other code in another repository.
fn add_profile(document: &mut DocumentMut, root: &str, found: &CheckSettings) -> Result<()> {
    let mut checks = Table::new();
    for (name, lines) in [("lint", &found.lint), ("build", &found.build), ("test", &found.test)] {
        if !lines.is_empty() {
            checks[name] = value(Array::from_iter(lines));
        }
    }
    if let Some(line) = &found.prove {
        checks["prove"] = value(line);
    }
    let mut profile = Table::new();
    profile["paths"] = value(Array::from_iter([root]));
    profile["checks"] = Item::Table(checks);
    let profiles = edit::item(document, &["profile"], toml_edit::array())?.as_array_of_tables_mut();
    profiles
        .context("Write each profile in your settings as `[[profile]]`, and try again.")?
        .push(profile);
    Ok(())
}
