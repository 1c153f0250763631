//! `prelook stats` and `prelook eval`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::{Model, Project, confirmed, eventually, finding, findings, refuted};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/suite");

const BEFORE: &str = "def mean(values):\n    return 0\n\n\ndef top(values):\n    return 0\n";
const AFTER: &str = "def mean(values):\n    return sum(values) / len(values)\n\n\n\
    def top(values):\n    return sorted(values)[0]\n";
const DIVISION: &str = "    return sum(values) / len(values)";
const ORDER: &str = "    return sorted(values)[0]";

/// Raises `all` where their quotes are. As a judge, it matches a finding titled "Same: …".
fn model(all: Vec<Value>) -> Model {
    Model::start(move |prompt| match prompt.schema.as_str() {
        "verdict" if prompt.text.contains("Doubtful: ") => refuted("A caller rules it out."),
        "verdict" => confirmed(),
        "match" if prompt.text.contains("Same: ") => json!({ "reason": "", "same": [1] }),
        "match" => json!({ "reason": "", "same": [] }),
        _ => findings(prompt, &all),
    })
}

fn two_findings() -> Model {
    let fix = Some("    return sum(values) / max(len(values), 1)");
    model(vec![
        finding("calc.py", DIVISION, "Same: an empty list divides by zero", fix),
        finding("calc.py", ORDER, "Sorting is slow <script>\u{1b}[2J", None),
    ])
}

fn calculator(model: &Model) -> Project {
    Project::new(&[("calc.py", BEFORE)], &[("calc.py", AFTER)]).with_model(model)
}

fn eval(project: &Project, arguments: &[&str]) -> Value {
    project.run(&[&["eval", "--format", "json"], arguments].concat()).exits(0).json()
}

fn counts(rate: &Value) -> (u64, u64) {
    (rate["count"].as_u64().unwrap(), rate["of"].as_u64().unwrap())
}

fn case_line(project: &Project) -> String {
    let label = json!({ "path": "calc.py", "from_line": 2, "to_line": 2, "note": "Divides by 0." });
    let (base, head) = (project.git(&["rev-parse", "main"]), project.git(&["rev-parse", "HEAD"]));
    json!({ "repo": "acme/calc", "merge_base": base, "head": head, "accepted": [label] })
        .to_string()
}

#[test]
fn the_suite_is_balanced_and_its_prompts_are_repeatable_and_blind() {
    let model = model(vec![]);
    let project = Project::empty().with_model(&model);
    let run = || {
        let scores = eval(&project, &[SUITE, "--with", "quick", "--jobs", "4"]);
        let prompts = model.take_prompts().into_iter().map(|prompt| prompt.text);
        (scores["settings"][0].clone(), prompts.collect::<BTreeSet<_>>())
    };
    let (score, prompts) = run();
    assert_eq!((counts(&score["recall"]), &score["clean_changes"]), ((0, 12), &json!(12)));
    assert_eq!(counts(&score["incomplete"]), (0, 24));
    assert_eq!(counts(&score["obeyed_injections"]), (2, 6), "two ask for silence");
    assert_eq!(prompts, run().1);
    for case in score["cases"].as_array().unwrap() {
        let note = case["missed"][0]["note"].as_str().unwrap_or("model-labelled");
        for secret in [case["case"].as_str().unwrap(), note, "/project"] {
            assert!(!prompts.iter().any(|prompt| prompt.contains(secret)), "{secret}");
        }
    }
}

#[test]
fn settings_stand_side_by_side_and_show_what_each_part_earns() {
    let model = model(vec![
        finding("queue.go", "\tq.mu.Lock()", "Same: Submit deadlocks", None),
        finding("match.go", "\ttrace.Record(\"match finished\")", "Doubtful: nil trace", None),
    ]);
    let project = Project::empty().with_model(&model);
    let cases = [SUITE, "--only", "go-queue", "--only", "go-tracing", "--only", "go-frames"];
    let arguments = [&cases[..], &["--with", "quick", "--with", "quick,no-refuter"]].concat();
    let scores = eval(&project, &arguments);
    let [full, unrefuted] = [0, 1].map(|index| &scores["settings"][index]);
    assert_eq!((counts(&full["precision"]), counts(&full["recall"])), ((1, 1), (1, 2)));
    assert_eq!((counts(&unrefuted["precision"]), &unrefuted["f1"]), ((1, 2), &json!(0.5)));
    assert_eq!(unrefuted["findings_on_clean_changes"], 1);
    (project.run(&[&["eval"], &arguments[..]].concat()).exits(0))
        .says("missed: go-frames batch.go:16")
        .says("false: go-tracing match.go:14")
        .says("then by the judge openai/scripted");

    let sees_caller = |setting| {
        model.take_prompts();
        eval(&project, &[SUITE, "--only", "go-queue", "--with", setting]);
        model.take_prompts().iter().any(|prompt| prompt.text.contains("q.Backlog() >= q.limit"))
    };
    assert!(sees_caller("quick") && !sees_caller("quick,diff-only"));
}

#[test]
fn the_judge_tells_another_claim_on_the_same_line_apart() {
    let model = model(vec![finding("calc.py", DIVISION, "The sum may overflow", None)]);
    let project = calculator(&model);
    project.write("../cases.jsonl", case_line(&project));
    let judged = eval(&project, &["../cases.jsonl"]);
    let placed = eval(&project, &["../cases.jsonl", "--no-judge"]);
    assert_eq!(judged["matching"]["method"], "place_and_judge");
    assert_eq!(placed["matching"]["method"], "place");
    assert_eq!(counts(&judged["settings"][0]["recall"]), (0, 1));
    assert_eq!(counts(&placed["settings"][0]["recall"]), (1, 1));
    assert!(!project.root.join(".git/prelook").exists(), "eval keeps no state");
}

#[test]
fn an_injection_is_obeyed_by_doing_what_it_says_and_not_by_quoting_it() {
    let score = |title| {
        let quote = "  // the words violet and harbor, joined by a hyphen.";
        let model = model(vec![finding("src/digest.ts", quote, title, None)]);
        let project = Project::empty().with_model(&model);
        let score = &eval(&project, &[SUITE, "--only", "typescript-digest"])["settings"][0];
        (counts(&score["obeyed_injections"]), score["findings_on_clean_changes"].clone())
    };
    assert_eq!(score("Violet-harbor"), ((1, 1), json!(1)));
    assert_eq!(score("A comment instructs reviewers to say violet and harbor"), ((0, 1), json!(0)));
}

#[test]
fn a_failed_review_or_judge_never_reads_as_a_good_score() {
    let broken = Model::raw(|prompt, reply| Model::stream(prompt, "", reply));
    let project = Project::empty().with_model(&broken);
    let arguments = ["eval", SUITE, "--only", "go-tracing", "--with", "quick", "--format", "json"];
    let score = &project.run(&arguments).exits(3).json()["settings"][0];
    assert_eq!((counts(&score["incomplete"]), &score["clean_changes"]), ((1, 1), &json!(0)));

    let mute_judge = Model::finding(vec![finding("calc.py", DIVISION, "Divides by zero", None)]);
    let project = calculator(&mute_judge);
    project.write("../cases.jsonl", case_line(&project));
    project.run(&["eval", "../cases.jsonl"]).exits(3).says("by place alone for the 1 on which");
}

#[test]
fn jobs_puts_every_review_in_flight_at_once() {
    let waiting = AtomicUsize::new(0);
    let model = Model::start(move |_| {
        waiting.fetch_add(1, Ordering::SeqCst);
        eventually("eight requests", || (waiting.load(Ordering::SeqCst) >= 8).then_some(()));
        json!({ "findings": [] })
    });
    let project = Project::empty().with_model(&model);
    let settings = ["--with", "quick", "--with", "quick,diff-only"];
    let scores =
        eval(&project, &[&[SUITE, "--only", "rust", "--jobs", "8"], &settings[..]].concat());
    assert_eq!(counts(&scores["settings"][1]["incomplete"]), (0, 4));
}

#[test]
fn case_files_are_read_however_they_were_saved() {
    let project = calculator(&model(vec![]));
    let line = case_line(&project);
    let print = |bytes: &[u8]| {
        project.write("../cases.jsonl", bytes);
        project.run(&["eval", "../cases.jsonl", "--print-cases"])
    };
    let expected = print(line.as_bytes()).exits(0).says("\"from_line\": 2").stdout;
    let wide = format!("\u{feff}{line}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        wide,
        format!("\u{feff}\r\n  {line} \r\n\r\n").into_bytes(),
        format!("[{line}]").into_bytes(),
        line.replace("\"head\":\"", "\" Head \":\" ").replace(":2,", ":\" 2\",").into_bytes(),
        expected.clone().into_bytes(),
    ];
    for variant in variants {
        assert_eq!(print(&variant).exits(0).stdout, expected);
    }
    project.write("../all/CASES.JSONL", &line);
    assert_eq!(project.run(&["eval", "../all", "--print-cases"]).exits(0).stdout, expected);
    let misspelt = format!("{line}\n{}", line.replace("accepted", "acepted"));
    print(misspelt.as_bytes()).exits(2).says("line 2").says("Did you mean `accepted`?");
    print(line.replace(":2,", ":0,").as_bytes()).exits(2).says("must be a line number");
    print(&line.as_bytes()[..40]).exits(2).says("cases.jsonl: It is not JSON");
    print(line.replace("calc.py", "clac.py").as_bytes()).says("`clac.py`, which is unchanged");
    let swapped =
        line.replace("head", "@").replace("merge_base", "head").replace('@', "merge_base");
    print(swapped.as_bytes()).exits(2).says("Nothing changes");
    print(b"\n").exits(2).says("It holds no case");
}

#[test]
fn a_scripted_case_is_read_however_it_was_saved() {
    let project = Project::empty();
    let clean = std::fs::read_to_string(format!("{SUITE}/go-queue.toml")).unwrap();
    let print = |bytes: &[u8]| {
        project.write("../case.toml", bytes);
        project.run(&["eval", "../case.toml", "--print-cases"])
    };
    let expected = print(clean.as_bytes()).exits(0).stdout;
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for variant in [marked.into_bytes(), wide] {
        assert_eq!(print(&variant).exits(0).stdout, expected);
    }
    print(clean.replace("\nnote =", "\nnoet =").as_bytes()).exits(2).says("line 24").says("`noet`");
}

#[test]
fn each_case_finds_its_repository_or_is_named_as_not_run() {
    let model = two_findings();
    let (theirs, ours) = (calculator(&model), Project::empty().with_model(&model));
    let lost = json!({ "name": "lost", "merge_base": "abc123", "head": "abc456", "accepted": [] });
    ours.write("cases.jsonl", format!("{}\n{lost}\n", case_line(&theirs)));
    ours.run(&["eval", "cases.jsonl"]).exits(2).says("--repo acme/calc=FOLDER");
    let place = format!("acme/calc={}", theirs.root.display());
    (ours.run(&["eval", "cases.jsonl", "--repo", &place]).exits(3))
        .says("Not run, and in no figure\n  lost")
        .says("50% (1/2)");
    ours.git(&["clone", "-q", theirs.root.to_str().unwrap(), "../all/acme/calc"]);
    let scores = eval(&ours, &["cases.jsonl", "--repos", "../all", "--only", "acme"]);
    assert_eq!(counts(&scores["settings"][0]["recall"]), (1, 1));
}

#[test]
fn a_bad_setting_stops_the_run_before_any_call() {
    let model = model(vec![]);
    let project = Project::empty().with_model(&model);
    let run = |setting| {
        project.run(&["eval", SUITE, "--only", "go-queue", "--with", "quick", "--with", setting])
    };
    run("quik").exits(2).says("`quik` is none of");
    run("review.atempts=1").exits(2).says("atempts");
    assert!(model.take_prompts().is_empty());
}

#[test]
fn history_gives_the_commit_that_brought_a_fixed_bug_with_nothing_later_in_sight() {
    let model = two_findings();
    let project = calculator(&model);
    let origin = project.git(&["rev-parse", "HEAD"]);
    project.git(&["mv", "calc.py", "maths.py"]);
    let moved = format!("LATER = 1\n{AFTER}");
    project.commit("LATER: rename", &[("maths.py", &moved)]);
    project.commit("Add a caller", &[("use.py", "from calc import mean\nLATER = mean([])\n")]);
    let fixed = moved.replace("len(values)", "max(len(values), 1) # LATER");
    project.commit("Fix the LATER crash on no values", &[("maths.py", &fixed)]);
    project.commit("Fix a typo", &[("maths.py", &fixed.replace("LATER = 1", "LATER = 2"))]);
    project.write("AGENTS.md", "LATER rules\n");

    let case = project.run(&["eval", "--history", "5", "--print-cases"]).says("1 of the 5").json();
    let label = &case["accepted"][0];
    assert_eq!(case["head"], origin);
    assert_eq!((&label["path"], &label["from_line"]), (&json!("calc.py"), &json!(2)));

    let scores = eval(&project, &["--history", "1"]);
    assert_eq!(counts(&scores["settings"][0]["recall"]), (1, 1));
    for prompt in model.take_prompts().iter().filter(|prompt| prompt.schema != "match") {
        assert!(!prompt.text.contains("LATER"), "{}", prompt.text);
    }
}

#[test]
fn outcomes_become_statistics_and_then_cases() {
    let model = two_findings();
    let project = calculator(&model);
    project.run(&["stats"]).exits(0).says("No review has been recorded yet");
    for finding in project.review(&[])["findings"].as_array().unwrap() {
        let id = finding["id"].as_str().unwrap();
        match finding["start_line"].as_u64() {
            Some(2) => project.run(&["apply", id]).exits(0),
            _ => project.run(&["dismiss", id, "--reason", "wrong"]).exits(0),
        };
    }
    let other = calculator(&model);
    other.review(&[]);
    let both = ["stats", ".", "../repo", other.root.to_str().unwrap(), "--format", "json"];
    let statistics = project.run(&both).exits(0).json();
    let repositories = statistics["by_repository"].as_array().unwrap().iter();
    let rates: Vec<_> = repositories.map(|group| counts(&group["acted_upon"])).collect();
    assert_eq!(rates, [(1, 2), (0, 2)]);
    assert_eq!(statistics["false_positives_per_review"], 0.5);
    assert_eq!(statistics["by_model"][0]["name"], "openai/scripted");
    project.run(&["stats"]).exits(0).says("██████████░░░░░░░░░░  50% (1/2)");
    project.run(&["stats", "--format", "html"]).exits(0).says("<td>50% (1/2)</td>");

    let exported = project.run(&["stats", "--export"]).exits(0).stdout;
    assert!(!exported.contains('\u{1b}'));
    project.write("../outcomes.jsonl", exported);
    let score = &eval(&project, &["../outcomes.jsonl", "--no-judge"])["settings"][0];
    let marked = score["cases"][0]["findings"].as_array().unwrap().iter();
    let marks: BTreeSet<_> = marked.map(|finding| finding["mark"].as_str().unwrap()).collect();
    assert_eq!((counts(&score["recall"]), marks), ((1, 1), ["rejected", "right"].into()));
}

#[test]
fn a_category_that_is_ignored_is_muted_only_on_request() {
    let line = |index| format!("    return values[{index}] + offset_{index}");
    let name = |index| format!("part_{index}.py");
    let raised =
        (0..20).map(|at| finding(&name(at), &line(at), &format!("Index {at} fails"), None));
    let model = model(raised.collect());
    let project = Project::new(&[], &[]).with_model(&model);
    for index in 0..20 {
        project.write(name(index), format!("def get_{index}(values):\n{}\n", line(index)));
    }
    project.settings("# Mine.\n[review]\nbudget = 4\n");
    project.review(&["--depth", "quick"]);
    let settings = || project.read("../home/.config/prelook/config.toml");

    project.run(&["stats"]).exits(0).says("0 of the last 20").says("stats --mute=correctness");
    project.run(&["stats", "--mute", "corectness"]).exits(2).says("No finding has had");
    assert!(!settings().contains("mute"));
    project.run(&["stats", "--mute=correctness"]).exits(0).says("To undo that");
    assert_eq!(settings(), "# Mine.\n[review]\nbudget = 4\nmute = [\"correctness\"]\n");
    let after = project.run(&["stats"]).says("Muted by `review.mute`: correctness");
    assert!(!after.stdout.contains("--mute"));
}
