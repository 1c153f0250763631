//! From evidence to findings: lenses, built-in checks, the gate, the refuter and the ranking.

mod builtin;
