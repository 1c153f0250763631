//! Seeded properties of the output parsers. `PRELOOK_FUZZ_SECONDS` runs each for longer.

use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use super::{Ending, Ran, TestResult, excerpt, failure, judge, problems, template};
use crate::change::{LineRange, RepoPath};
use crate::config::Env;
use crate::finding::Place;

const CHECKOUT: &str = "/cache/my checkout";

fn for_many_seeds(seeds: u64, property: impl Fn(&mut Rng)) {
    let seconds = Env::of_process().get("PRELOOK_FUZZ_SECONDS").map(|text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds.unwrap_or(0));
    for seed in (0..).take_while(|&seed| seed < seeds || Instant::now() < end) {
        let run = std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed}");
    }
}

fn text_of(pieces: &[&str], most: usize, random: &mut Rng) -> String {
    (0..random.usize(1..most)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn path(name: &str) -> RepoPath {
    RepoPath::new(name).unwrap()
}

fn places(random: &mut Rng) -> Vec<Place> {
    let place = |index| Place {
        path: path(&format!("s{}.py", text_of(&["a", "é", "/b", " c", "%", "-"], 5, random))),
        range: LineRange::line(random.u32(1..5000)),
        note: format!("R{index} {}", text_of(&["x", "`y`", ": z", "\"", "🦀", "(1,2)"], 6, random)),
    };
    (0..4).map(place).collect()
}

/// `places` as one of the tools prints them.
fn printed(places: &[Place], format: usize) -> String {
    let one = |Place { path, range, note }: &Place| {
        let (line, (code, message)) = (range.start, note.split_once(' ').unwrap());
        match format {
            0 => format!("{path}:{line}:3: {note}\r\n"),
            1 => format!("\x1b[1m{CHECKOUT}/{path}\x1b[0m:{line}: {note}\n{path}:1: note: aside\n"),
            2 => format!("./{path}({line},7): {note}\n"),
            3 => format!("{note}\n  --> {path}:{line}:1\n   |\n\n"),
            4 => format!("{CHECKOUT}/{path}\n  {line}:5  error  {note}\n\n"),
            5 => {
                let call = json!({ "file_name": path, "line_start": line, "line_end": line });
                let span = json!({ "is_primary": true, "file_name": "/std.rs", "expansion": { "span": call } });
                let message = json!({ "level": "warning", "code": { "code": code }, "message": message, "spans": [span] });
                format!("{{\"reason\":\"compiler-artifact\"}}\n{}\n", json!({ "message": message }))
                    .repeat(2)
            }
            _ => {
                let uri =
                    url::Url::from_file_path(Path::new(CHECKOUT).join(path.as_str())).unwrap();
                let place = json!({ "artifactLocation": { "uri": uri.as_str() }, "region": { "startLine": line } });
                let locations = json!([{ "physicalLocation": place }]);
                format!(
                    "{:#},",
                    json!({ "ruleId": code, "message": { "text": message }, "locations": locations })
                )
            }
        }
    };
    let all: String = places.iter().map(one).collect();
    match format {
        0..6 => format!("Checking\n{all}Found some errors.\n"),
        _ => format!(
            "> lint\n{{\"runs\": [{{\"results\": [{}]}}]}}\nDone",
            all.trim_end_matches(',')
        ),
    }
}

fn ran(code: i32, output: &str) -> Ran {
    let failed_tests = failure::failed_tests(output);
    Ran {
        ending: Ending::Code(code),
        output: output.into(),
        problems: Vec::new(),
        failed_tests,
        millis: 0,
    }
}

#[test]
#[cfg(unix)]
fn every_format_gives_back_the_problems_that_were_printed() {
    for_many_seeds(300, |random| {
        let places = places(random);
        let text = printed(&places, random.usize(..7));
        assert_eq!(problems::parse(&problems::clean(&text, Path::new(CHECKOUT))), places, "{text}");
    });
}

#[test]
#[cfg(unix)]
fn damaged_output_gives_only_real_lines() {
    let noise = [
        "\n",
        ":",
        "0",
        "99999999999",
        "{",
        "\"runs\"",
        "[",
        "../",
        "é",
        " --> ",
        "not ok 1 - ",
        "null",
    ];
    for_many_seeds(300, |random| {
        let mut text = printed(&places(random), random.usize(..7));
        for _ in 0..random.usize(1..6) {
            let start = text.floor_char_boundary(random.usize(..=text.len()));
            let end = text.floor_char_boundary(start + random.usize(..4));
            text.replace_range(start..end, &text_of(&noise, 4, random));
        }
        for place in problems::parse(&problems::clean(&text, Path::new(CHECKOUT))) {
            assert!(
                0 < place.range.start
                    && place.range.start <= place.range.end
                    && !place.note.is_empty()
            );
        }
        assert!(failure::failed_tests(&text).is_sorted());
        let most = random.usize(..200);
        assert!(excerpt(&text, most).len() <= most + 12);
    });
}

#[test]
#[cfg(unix)]
fn the_shell_reads_each_file_name_as_one_word_and_no_option() {
    for_many_seeds(300, |random| {
        let name =
            text_of(&["a", " ", "'", "\"", "$(x)", "`", ";", "-", "\n", "*", "é"], 6, random)
                + ".py";
        let command = ["lint {files}", "lint \"{files}\"", "ruff {files}"][random.usize(..3)];
        let line = template::with_files(command, &[&path(&name)]).unwrap();
        let words = shlex::split(&line).unwrap();
        assert_eq!((words.len(), words[1].trim_start_matches("./")), (2, name.as_str()));
        assert!(!words[1].starts_with('-'));
    });
}

#[test]
fn a_linter_gets_only_the_files_of_its_language() {
    let files = [&path("README.md"), &path("a.py")];
    assert_eq!(template::with_files("ruff check {files}", &files).unwrap(), "ruff check a.py");
    assert_eq!(template::with_files("spell {files:md}", &files).unwrap(), "spell README.md");
    assert_eq!(template::with_files("npx eslint {files}", &files), None);
}

/// The suite `proofs` holds these rules to the real programs. Here are the other forms.
#[test]
fn only_a_test_that_ran_has_failed() {
    let cases = [
        (
            "t.py",
            1,
            "Traceback (most recent call last):\n  File \"t.py\", line 2, in x\nNameError: y",
            false,
        ),
        (
            "t.py",
            1,
            "Traceback (most recent call last):\n  File \"t.py\", line 2, in x\n  File \"a.py\", line 1, in f\nNameError: y",
            true,
        ),
        (
            "t.py",
            1,
            "t.py:3: in test_mine\n    f()\na.py:1: in f\nE   NameError: y\n1 failed",
            true,
        ),
        ("t.py", 1, "FAILED other.py::test_mine_too - assert 0\n1 failed, 1 passed", false),
        ("t.js", 1, "  ● Test suite failed to run\nTests:       0 total", false),
        ("t.js", 1, "  ● sums › test_mine\nTests:       1 failed, 1 total", true),
        ("t.js", 1, "✖ t.js (40ms)\n  'test failed'\nℹ fail 1", false),
        (
            "t.js",
            1,
            "✖ test_mine (1.5ms)\nℹ fail 1\n✖ failing tests:\n  SyntaxError: x is not valid JSON",
            true,
        ),
        ("t_test.go", 1, "--- FAIL: TestOther (0.00s)\nFAIL", false),
        ("t.rs", 101, "error: no test target named `t`", false),
        ("T.java", 1, "[ERROR] COMPILATION ERROR", false),
    ];
    for (file, code, output, has_failed) in cases {
        let result = judge(&ran(code, output), &path(file), "test_mine()");
        assert_eq!(result == TestResult::Failed, has_failed, "{result:?} for {output}");
    }
    assert!(matches!(
        judge(&ran(0, "1 skipped in 0.1s"), &path("t.py"), ""),
        TestResult::Broken(_)
    ));
}
