//! `prelook setup hook`: putting the review into git's pre-push hook, and taking it out again.

mod push;
mod script;

use std::path::Path;
use std::{fs, io};

use anyhow::{Context as _, Result, bail};

pub use push::{HookArgs, run_hook};

use crate::cli::review::severity;
use crate::cli::{Context, Exit};
use crate::finding::Severity;
use crate::process;

#[derive(clap::Args)]
pub struct Args {
    /// Stop a push that has a defect of this severity or worse [default: only advise]
    #[arg(long, value_name = "P0..P3", value_parser = severity)]
    fail_on: Option<Severity>,
    /// Take the review out of the hook again
    #[arg(long, conflicts_with = "fail_on")]
    undo: bool,
    /// Answer yes to any question
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let workspace = context.workspace()?;
    let (repo, folder) = (workspace.repo(), workspace.repo().hooks_folder()?);
    if folder.exists() && !folder.is_dir() {
        let folder = folder.display();
        bail!("Hooks are switched off, since {folder} is no folder. Unset git's `core.hooksPath`.");
    }
    let folder = dunce::canonicalize(&folder).unwrap_or(folder);
    let hook = folder.join("pre-push");
    let (place, cannot) = (hook.display(), || format!("Cannot change {}", hook.display()));
    if args.undo {
        context.print(match remove(&hook).with_context(cannot)? {
            true => format!(
                "Pushes are no longer reviewed; the hooks in {} are as they were.",
                folder.display()
            ),
            false => format!("There is no review in {place}, so nothing was changed."),
        });
        return Ok(Exit::Done);
    }
    let is_own = folder.starts_with(repo.root()) || folder.starts_with(repo.common_folder());
    if !is_own && repo.config("core.hooksPath")?.is_some() {
        let question = format!("{place} may serve other repositories. Review their pushes too?");
        if !context.confirm(&question, args.yes)? {
            context.print("Nothing was changed.");
            return Ok(Exit::Done);
        }
    }
    let program = std::env::current_exe().unwrap_or_default();
    let kept = install(&hook, &script::block(&program, args.fail_on)).with_context(cannot)?;
    context.print(format!("Each push is now reviewed first, by {place}."));
    context.print(match args.fail_on.map(Severity::as_str) {
        Some(worst) => format!("A {worst} defect or worse stops the push; nothing else does."),
        None => "It only advises. With `--fail-on P1`, a blocking finding stops the push.".into(),
    });
    match kept {
        Kept::Nothing => {}
        Kept::InPlace => context.print("The rest of that hook runs after the review, as before."),
        Kept::Beside => context
            .print(format!("The hook that was there is now {}, and runs next.", script::KEPT)),
    }
    context.print("`prelook setup hook --undo` takes the review out again.");
    Ok(Exit::Done)
}

/// What became of the hook that was there.
enum Kept {
    Nothing,
    InPlace,
    Beside,
}

/// A shell script gets the block added to it, since hook managers such as husky go by their
/// file's name. Anything else is renamed, and called from a new script.
fn install(hook: &Path, block: &str) -> Result<Kept> {
    let rest = read_script(hook)?.map(|text| script::without_block(&text).unwrap_or(text));
    if let Some(rest) = rest.as_ref().filter(|rest| *rest != script::FRAME)
        && let Some(joined) = script::with_block(rest, block)
        && process::is_executable(&hook.metadata()?)
    {
        process::write_whole(hook, joined.as_bytes())?;
        return Ok(Kept::InPlace);
    }
    let beside = hook.with_file_name(script::KEPT);
    if rest.as_deref() != Some(script::FRAME) && hook.symlink_metadata().is_ok() {
        if beside.symlink_metadata().is_ok() {
            bail!("{} is in the way. Move or delete it, and try again.", beside.display());
        }
        fs::rename(hook, &beside)?;
    }
    let text = script::with_block(script::FRAME, block).unwrap_or_default();
    if let Err(error) = process::write_whole(hook, text.as_bytes()) {
        if !hook.exists() {
            fs::rename(&beside, hook).ok();
        }
        return Err(error.into());
    }
    process::set_mode(hook, 0o755)?;
    Ok(if beside.symlink_metadata().is_ok() { Kept::Beside } else { Kept::Nothing })
}

/// Whether there was anything to remove.
fn remove(hook: &Path) -> Result<bool> {
    let Some(rest) = read_script(hook)?.and_then(|text| script::without_block(&text)) else {
        return Ok(false);
    };
    let beside = hook.with_file_name(script::KEPT);
    if rest != script::FRAME {
        process::write_whole(hook, rest.as_bytes())?;
    } else if beside.symlink_metadata().is_ok() {
        fs::rename(beside, hook)?;
    } else {
        fs::remove_file(hook)?;
    }
    Ok(true)
}

/// `None` unless it is a regular file of text. What a link leads to is somebody else's.
fn read_script(hook: &Path) -> io::Result<Option<String>> {
    if !hook.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    Ok(String::from_utf8(fs::read(hook)?).ok())
}
