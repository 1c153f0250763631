//! Recognising and masking secrets.

use std::borrow::Cow;

use crate::change::RepoPath;

/// What stands in place of a secret.
pub const MASK: &str = "<masked-secret>";

/// `text` with each secret replaced by [`MASK`]. The lines keep their numbers.
pub fn mask(text: &str) -> Cow<'_, str> {
    todo!()
}

/// Whether the file holds nothing but secrets, as `.env` and key files do.
pub fn is_secret_file(path: &RepoPath) -> bool {
    todo!()
}
