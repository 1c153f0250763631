//! Arguments, terminal output, progress, setup and doctor.

use std::process::ExitCode;

use crate::config::Env;

/// Runs the command line. `serve` is the language server, which stands beside this module.
pub fn main(serve: fn(Env) -> ExitCode) -> ExitCode {
    todo!()
}
