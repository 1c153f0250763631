//! `prelook setup forge`.

use anyhow::{Context as _, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::cli::{Context, Exit};
use crate::config::{ForgeKind, Overrides};
use crate::forge::{SELF_HOSTED, UnknownHost};

#[derive(clap::Args)]
pub struct Args {
    /// The forge that runs there
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(names()))]
    kind: Option<String>,
    /// Declare it without asking
    #[arg(long, short, requires = "kind")]
    yes: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let workspace = context.workspace()?;
    let config = workspace.config(&Overrides::default())?;
    let Some(host) = context.block_on(workspace.unknown_host(&config))? else {
        context.print("No remote of this repository is on an unknown host.");
        return Ok(Exit::Done);
    };
    let kind = match &args.kind {
        Some(name) => {
            let question = format!(
                "Declare {} as {name}, and send it your token for that forge?",
                host.name()
            );
            context.confirm(&question, args.yes)?.then_some(kind_named(name)?)
        }
        None => {
            ensure!(
                context.is_interactive(),
                "There is no terminal on which to ask what runs on {}. Pass --kind and --yes.",
                host.name()
            );
            ask_kind(&host, context)?
        }
    };
    let Some(kind) = kind else {
        context.note("Nothing was changed.");
        return Ok(Exit::Unusable);
    };
    context.print(host.declare(kind)?);
    context.note("`prelook doctor` tries it.");
    Ok(Exit::Done)
}

/// `None` when the user names no forge.
pub fn ask_kind(host: &UnknownHost, context: &Context) -> Result<Option<ForgeKind>> {
    context.note(host.question());
    loop {
        let answer = context.ask(&format!("[{}, or Enter for none]", names().join(", ")))?;
        if answer.is_empty() {
            return Ok(None);
        }
        match kind_named(&answer) {
            Ok(kind) => return Ok(Some(kind)),
            Err(error) => context.note(error.to_string()),
        }
    }
}

fn names() -> [&'static str; SELF_HOSTED.len()] {
    SELF_HOSTED.map(|(name, _)| name)
}

fn kind_named(name: &str) -> Result<ForgeKind> {
    let found = SELF_HOSTED.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    Ok(found.with_context(|| format!("`{name}` is none of these."))?.1)
}
