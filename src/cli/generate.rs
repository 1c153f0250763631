//! `prelook generate`: files made from the definitions of the commands and the settings.

use anyhow::Result;
use clap::CommandFactory;

use super::{Cli, Context, Exit};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON schema of a settings file
    Schema,
}

pub fn run(command: Command, context: &Context) -> Result<Exit> {
    let mut output = Vec::new();
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "prelook", &mut output);
        }
        Command::Man => clap_mangen::Man::new(Cli::command()).render(&mut output)?,
        Command::Schema => output = format!("{:#}\n", crate::config::schema::json()).into(),
    }
    context.write(&output);
    Ok(Exit::Done)
}
