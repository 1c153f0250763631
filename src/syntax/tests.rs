//! Each language as data: a source, and the outline that it gives.

use super::language::TABLE;
use super::rules::Rules;
use super::*;

#[test]
fn every_rule_fits_its_grammar() {
    let mut complaints = Vec::new();
    for (index, row) in TABLE.iter().enumerate() {
        assert_eq!(row.language as usize, index, "{} is out of order", row.name);
        complaints.extend(Rules::new(row).1.into_iter().map(|complaint| (row.name, complaint)));
    }
    assert_eq!(complaints, []);
}
