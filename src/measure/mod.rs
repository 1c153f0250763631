//! Outcomes into statistics, and cases into scores.

pub mod eval;
pub mod export;
mod rate;
pub mod stats;
mod table;
