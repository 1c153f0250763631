//! Hostile text through every format.
