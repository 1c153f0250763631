//! Fixes from the model's reply to the bytes on disk.

use serde_json::{Value, json};

use crate::support::sample::{self, AFTER, BEFORE, FLAWED, MENDED, TITLE, bug, with};
use crate::support::{Model, Output, Project, finding};

fn first_id(project: &Project) -> String {
    project.review(&["--depth", "quick"])["findings"][0]["id"].as_str().unwrap().to_owned()
}

fn apply(project: &Project) -> Output {
    project.run(&["apply", &first_id(project)])
}

#[test]
fn applying_a_fix_settles_its_finding() {
    let model = Model::finding(vec![bug()]);
    let project = sample::project(&model);
    let id = first_id(&project);
    project.write("stats.py", format!("# typed since\n{AFTER}"));
    project.run(&["apply", &id[..4]]).exits(0);
    assert_eq!(
        project.read("stats.py"),
        format!("# typed since\n{}", AFTER.replace(FLAWED, MENDED))
    );
    assert_eq!(project.run(&["show", "--format", "json"]).json()["findings"], json!([]));
    project.run(&["apply", &id]).exits(2).says("already applied");
}

#[test]
fn a_fix_keeps_the_files_line_ends_and_encoding() {
    type Encode = fn(&str) -> Vec<u8>;
    let formats: [Encode; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.trim_end().into(),
        |text| text.chars().map(|character| character as u8).collect(),
        |text| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
    ];
    let model = Model::finding(vec![bug()]);
    for encode in formats {
        let project = Project::empty().with_model(&model);
        project.write("stats.py", encode(&format!("# café\n{BEFORE}")));
        project.commit("Start", &[]);
        project.write("stats.py", encode(&format!("# café\n{AFTER}")));
        apply(&project).exits(0);
        let expected = encode(&format!("# café\n{}", AFTER.replace(FLAWED, MENDED)));
        assert_eq!(std::fs::read(project.root.join("stats.py")).unwrap(), expected);
    }
}

#[test]
fn a_fix_of_several_files_is_applied_whole_or_not_at_all() {
    let edit =
        json!({ "path": "limits.py", "line": 1, "quote": "LEAST = 0", "replacement": "LEAST = 1" });
    let model = Model::finding(vec![with(bug(), json!({ "more_edits": [edit] }))]);
    let base = [("stats.py", BEFORE), ("limits.py", "LEAST = 0\n")];
    let project = Project::new(&base, &[("stats.py", AFTER)]).with_model(&model);
    let id = first_id(&project);
    project.write("stats.py", AFTER.replace("total /", "total //"));
    project.run(&["apply", &id]).exits(2).says("nothing was edited");
    assert_eq!(project.read("limits.py"), "LEAST = 0\n");
    project.write("stats.py", AFTER);
    project.run(&["apply", &id]).exits(0);
    assert_eq!(project.read("limits.py"), "LEAST = 1\n");
    assert_eq!(project.read("stats.py"), AFTER.replace(FLAWED, MENDED));
}

#[test]
fn a_fix_that_fails_a_check_is_withheld_and_its_finding_stays() {
    let model = Model::finding(vec![finding("stats.py", FLAWED, TITLE, Some("    return (total"))]);
    let project = sample::project(&model);
    let found = &project.review(&[])["findings"][0];
    assert_eq!((&found["title"], &found["fix"]), (&json!(TITLE), &Value::Null));
    apply(&project).exits(2).says("break the file's syntax");
}

#[test]
fn a_finding_on_removed_lines_can_put_them_back() {
    let guard = "    if not values:\n        return 0";
    let model = Model::finding(vec![finding("stats.py", guard, TITLE, Some(guard))]);
    let after = BEFORE.replace(&format!("{guard}\n"), "");
    let project = Project::new(&[("stats.py", BEFORE)], &[("stats.py", &after)]).with_model(&model);
    let found = &project.review(&["--depth", "quick"])["findings"][0];
    assert_eq!((&found["side"], &found["start_line"]), (&json!("old"), &json!(6)));
    apply(&project).exits(0);
    assert_eq!(project.read("stats.py"), BEFORE);
}
