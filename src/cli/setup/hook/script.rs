//! The text of the pre-push hook. Later releases must still recognise what this one wrote.

use std::path::Path;

use crate::finding::Severity;

const START: &str = "# >>> prelook >>>\n";
const END: &str = "# <<< prelook <<<\n";

/// The new name of a hook that cannot take the block.
pub const KEPT: &str = "pre-push.before-prelook";

/// The script that holds the block when no other does.
pub const FRAME: &str = r#"#!/bin/sh
earlier="$(dirname "$0")/pre-push.before-prelook"
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
"#;

/// Shell lines that review the push, and leave stdin for the lines after them to read again.
pub fn block(program: &Path, fail_on: Option<Severity>) -> String {
    let program = program.display().to_string().replace('\'', r"'\''");
    let (flag, ending) = match fail_on {
        None => (String::new(), "true"),
        // A program that cannot start may exit with 1 too, and that must not stop a push.
        Some(severity) => (
            format!(" --fail-on {}", severity.as_str()),
            r#"if [ "$?" -eq 1 ] && "$prelook" --version >/dev/null 2>&1; then exit 1; fi"#,
        ),
    };
    format!(
        r#"{START}# Reviews what is being pushed. `prelook setup hook --undo` removes these lines.
prelook_refs=$(cat)
prelook='{program}'
[ -x "$prelook" ] || prelook=prelook
if command -v "$prelook" >/dev/null; then
    printf '%s\n' "$prelook_refs" | "$prelook" hook{flag} ||
        {ending}
else
    echo "prelook is not installed, so this push is not reviewed." >&2
fi
if [ -n "$prelook_refs" ]; then exec <<PRELOOK_REFS
$prelook_refs
PRELOOK_REFS
fi
{END}"#
    )
}

/// The script with the block after its first line, if a shell runs it.
pub fn with_block(script: &str, block: &str) -> Option<String> {
    let (first, rest) = script.split_once('\n')?;
    let mut words = first.strip_prefix("#!")?.split([' ', '/']);
    let is_shell = words.any(|word| matches!(word, "sh" | "bash" | "dash" | "ksh" | "zsh"));
    is_shell.then(|| format!("{first}\n{block}{rest}"))
}

/// `None` when the script holds no block.
pub fn without_block(script: &str) -> Option<String> {
    let (before, rest) = script.split_once(START)?;
    Some(format!("{before}{}", rest.split_once(END)?.1))
}
