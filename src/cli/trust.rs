//! `prelook trust`.

use anyhow::Result;

use super::{Context, Exit};
use crate::config::{Config, trust};

#[derive(clap::Args)]
pub struct Args {
    /// Approve without asking
    #[arg(long, short)]
    yes: bool,
    /// Withdraw every approval for this repository
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let workspace = context.workspace()?;
    let (env, root) = (&context.env, workspace.root());
    if args.revoke {
        context.print(match trust::revoke(env, root)? {
            true => "This repository's .prelook.toml is no longer trusted.",
            false => "Nothing was trusted in this repository.",
        });
        return Ok(Exit::Done);
    }
    let (content, text) = trust::working_copy(root)?;
    if trust::is_approved(env, root, &content) {
        context.print("This .prelook.toml is trusted already.");
        return Ok(Exit::Done);
    }
    // Unmasked, since a command could be written to look like a secret.
    context.note(format!("{}:\n", root.join(Config::FILE).display()));
    text.lines().for_each(|line| context.note(format!("  | {line}")));
    context.note(
        "\nA trusted file can run commands, read your keys and choose where your code is sent.",
    );
    if !context.confirm("Trust this file?", args.yes)? {
        context.note("Nothing was trusted.");
        return Ok(Exit::Unusable);
    }
    trust::approve(env, root, &content)?;
    context.print("Trusted .prelook.toml as it is now. An edit to it needs a new approval.");
    Ok(Exit::Done)
}
