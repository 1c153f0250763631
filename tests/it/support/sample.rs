//! One small flawed change, and ways to look at a review of it.

use serde_json::Value;

use super::{Model, Project, finding};

pub const BEFORE: &str = "def label(name):\n    return name.title()\n\n\ndef mean(values):\n    if not values:\n        return 0\n    return sum(values) / len(values)\n";
pub const AFTER: &str = "def label(name):\n    return name.title()\n\n\ndef mean(values):\n    total = sum(values)\n    return total / len(values)\n";
/// Line 7 of `stats.py`.
pub const FLAWED: &str = "    return total / len(values)";
pub const MENDED: &str = "    return total / len(values) if values else 0";
pub const TITLE: &str = "An empty list divides by zero";

pub fn project(model: &Model) -> Project {
    Project::new(&[("stats.py", BEFORE)], &[("stats.py", AFTER)]).with_model(model)
}

pub fn bug() -> Value {
    finding("stats.py", FLAWED, TITLE, Some(MENDED))
}

/// `base` with the fields of `changes`.
pub fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// One field of each entry of a list, as text.
pub fn column(list: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    list.as_array().unwrap().iter().map(|entry| text(&entry[field])).collect()
}

/// A branch that changes one function in each of `count` unrelated files.
pub fn wide_project(count: usize, model: &Model) -> Project {
    let project = Project::empty().with_model(model);
    for (message, operator) in [("Start", "+"), ("Change", "/")] {
        for index in 0..count {
            project.write(format!("part{index}/m{index}.py"), wide_file(index, operator));
        }
        project.commit(message, &[]);
        project.git(&["switch", "-q", "-C", "feature"]);
    }
    project
}

pub fn wide_file(index: usize, operator: &str) -> String {
    let steps: String = (0..12)
        .map(|step| {
            format!("    amount = round(amount * rates[{step}], 2) - discounts.get({step}, 0)\n")
        })
        .collect();
    format!(
        "def price_{index}(amount, rates, discounts, count):\n{steps}    return amount {operator} count_{index}(count)\n"
    )
}
