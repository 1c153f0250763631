//! Checks that need no model. When in doubt they are silent.

use crate::evidence::Evidence;
use crate::finding::Finding;

/// Runs every check. Blocks, for less than a second. The findings have no ids yet.
pub fn check(evidence: &Evidence) -> Vec<Finding> {
    todo!()
}
