//! `prelook stats`.

use anyhow::Result;

use crate::cli::{Context, Exit};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    todo!()
}
