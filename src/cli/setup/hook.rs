//! `prelook setup hook`.

use anyhow::Result;

use crate::cli::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    todo!()
}

#[derive(clap::Args)]
pub struct HookArgs {}

pub fn run_hook(args: HookArgs, context: &Context) -> Result<Exit> {
    todo!()
}
