//! `prelook show`, `apply`, `dismiss` and `restore`, which work on the stored review.

use anyhow::Result;

use super::{Context, Exit};

#[derive(clap::Args)]
pub struct ShowArgs {}

#[derive(clap::Args)]
pub struct FindingArgs {}

#[derive(clap::Args)]
pub struct DismissArgs {}

pub fn show(args: ShowArgs, context: &Context) -> Result<Exit> {
    todo!()
}

pub fn apply(args: FindingArgs, context: &Context) -> Result<Exit> {
    todo!()
}

pub fn dismiss(args: DismissArgs, context: &Context) -> Result<Exit> {
    todo!()
}

pub fn restore(args: FindingArgs, context: &Context) -> Result<Exit> {
    todo!()
}
