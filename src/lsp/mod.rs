//! The language server: protocol, open documents, diagnostics and actions.

use std::process::ExitCode;

use crate::config::Env;

/// Serves one editor on stdin and stdout, on a runtime of its own, until the editor leaves.
pub fn serve(env: Env) -> ExitCode {
    todo!()
}
