//! Outcomes into statistics, and cases into scores.
