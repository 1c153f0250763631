//! More scenarios.
