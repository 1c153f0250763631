//! `prelook generate`: files made from the definitions of the commands and the settings.

use std::io;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use super::{Cli, Context, Exit};
use crate::config::schema;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    /// Print the JSON schema of a settings file
    Schema,
    /// Print the table of settings that the manual holds
    #[command(hide = true)]
    Reference,
}

pub fn run(command: Command, context: &Context) -> Result<Exit> {
    let mut output = Vec::new();
    match command {
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "prelook", &mut output);
        }
        Command::Man => man_page(&mut output)?,
        Command::Schema => output = format!("{:#}\n", schema::json()).into(),
        Command::Reference => output = schema::reference().into(),
    }
    context.write(&output);
    Ok(Exit::Done)
}

/// One page, with a section for each command.
fn man_page(output: &mut Vec<u8>) -> io::Result<()> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let page = Man::new(root.clone());
    page.render_title(output)?;
    page.render_name_section(output)?;
    page.render_synopsis_section(output)?;
    man_sections(&root, output)
}

fn man_sections(parent: &clap::Command, output: &mut Vec<u8>) -> io::Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        if command.has_subcommands() {
            man_sections(command, output)?;
            continue;
        }
        let page = Man::new(command.clone());
        let mut section = Vec::new();
        page.render_description_section(&mut section)?;
        page.render_synopsis_section(&mut section)?;
        page.render_options_section(&mut section)?;
        let name = command.get_bin_name().unwrap_or_default().to_uppercase();
        let section = String::from_utf8_lossy(&section)
            .replace(".SH DESCRIPTION\n", "")
            .replace(".SH ", ".SS ");
        output.extend(format!(".SH \"{name}\"\n{section}").into_bytes());
    }
    Ok(())
}
