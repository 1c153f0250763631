//! The pipeline: lenses, the gate, the refuter, ranking, caps and coverage.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::sample::{self, FLAWED, TITLE, bug, column, with};
use crate::support::{Model, Project, Prompt, confirmed, eventually, finding, findings, refuted};

fn count(prompts: &[Prompt], schema: &str) -> usize {
    prompts.iter().filter(|prompt| prompt.schema == schema).count()
}

fn judged_by(verdict: Value, all: Vec<Value>) -> Model {
    Model::start(move |prompt| match prompt.schema.as_str() {
        "verdict" => verdict.clone(),
        _ => findings(prompt, &all),
    })
}

#[test]
fn four_lenses_that_agree_give_one_finding_refuted_once() {
    let model = Model::finding(vec![bug()]);
    let review = sample::project(&model).review(&[]);
    let expected = json!({
        "path": "stats.py", "start_line": 7, "end_line": 7, "side": "new", "kind": "defect",
        "in_diff": true, "shown": true, "blocking": true, "standing": "verified", "title": TITLE,
    });
    assert_eq!(review["findings"], json!([with(review["findings"][0].clone(), expected)]));
    assert_eq!(
        (&review["complete"], &review["verdict"]),
        (&json!(true), &json!("request_changes"))
    );
    let prompts = model.take_prompts();
    assert_eq!((count(&prompts, "findings"), count(&prompts, "verdict")), (4, 1));
}

#[test]
fn quick_takes_two_round_trips_and_dates_its_prompts() {
    let model = Model::finding(vec![bug()]);
    sample::project(&model).review(&["--depth", "quick"]);
    let prompts = model.take_prompts();
    assert_eq!(prompts.iter().map(|p| &p.schema).collect::<Vec<_>>(), ["findings", "verdict"]);
    assert!(prompts.iter().all(|prompt| prompt.text.contains("Today is 20")));
}

#[test]
fn deep_adds_independent_attempts_and_a_user_can_add_a_lens() {
    let model = Model::finding(vec![]);
    let project = sample::project(&model);
    project.write(project.home.join("units.txt"), "Are all durations in seconds?");
    project.settings("[review]\nlenses = ['~/units.txt']\nattempts = 2");
    project.review(&["--depth", "deep"]);
    let mut texts: Vec<_> = model.take_prompts().into_iter().map(|prompt| prompt.text).collect();
    assert_eq!(texts.iter().filter(|text| text.contains("durations in seconds")).count(), 1);
    texts.sort();
    texts.dedup();
    assert_eq!(texts.len(), 7);
    project.settings("[review]\nlenses = ['missing.txt']");
    project.run(&["review"]).exits(2).says("`missing.txt` is missing");
}

#[test]
fn the_gate_stops_inventions_and_claims_with_no_trigger() {
    let all = json!({ "findings": [
        finding("stats.py", "    return total // count", "Invented", None),
        finding("../outside.py", FLAWED, "Elsewhere", None),
        with(bug(), json!({ "title": "Vague", "trigger": "n/a" })),
        with(bug(), json!({ "title": "Doubtful", "confidence": 0.1 })),
        { "title": "Malformed" },
    ] });
    let model = Model::start(move |_| all.clone());
    let review = sample::project(&model).review(&["--depth", "quick"]);
    assert_eq!(review["findings"], json!([]));
    assert_eq!(
        column(&review["dropped"], "title"),
        ["Doubtful", "Elsewhere", "Invented", "Malformed", "Vague"]
    );
    assert_eq!(count(&model.take_prompts(), "verdict"), 0);
}

#[test]
fn a_finding_on_unchanged_code_is_reported_but_neither_shown_nor_blocking() {
    let old = finding("stats.py", "    return name.title()", "None has no title", None);
    let model = Model::start(move |prompt| match prompt.schema.as_str() {
        "verdict" => confirmed(),
        _ => json!({ "findings": [old] }),
    });
    let project = sample::project(&model);
    let found = &project.review(&[])["findings"][0];
    assert_eq!([&found["in_diff"], &found["shown"], &found["blocking"]], [false; 3]);
    project.run(&["review", "--fail-on", "P3"]).exits(0);
}

#[test]
fn a_broken_caller_is_anchored_on_the_change() {
    let caller = "from stats import mean\n\n\ndef report():\n    return mean([])\n";
    let claim = with(
        finding("report.py", "    return mean([])", TITLE, None),
        json!({ "also_at": [{ "path": "stats.py", "line": 7, "quote": FLAWED, "note": "" }] }),
    );
    let model = Model::finding(vec![claim]);
    let base = [("stats.py", sample::BEFORE), ("report.py", caller)];
    let project = Project::new(&base, &[("stats.py", sample::AFTER)]).with_model(&model);
    let found = &project.review(&["--depth", "quick"])["findings"][0];
    assert_eq!((&found["path"], &found["in_diff"]), (&json!("stats.py"), &json!(true)));
    assert_eq!(column(&found["also_at"], "path"), ["report.py"]);
}

#[test]
fn a_refuted_claim_is_kept_with_the_reason() {
    let model = judged_by(refuted("No caller passes an empty list."), vec![bug()]);
    let review = sample::project(&model).review(&[]);
    assert_eq!((&review["findings"], &review["verdict"]), (&json!([]), &json!("approve")));
    assert!(column(&review["dropped"], "reason")[0].contains("No caller passes an empty list."));
}

#[test]
fn the_refuter_may_downgrade_and_reword_but_not_upgrade() {
    for (claimed, said, expected) in [("P1", "P3", "P3"), ("P2", "P1", "P2")] {
        let verdict = with(
            confirmed(),
            json!({ "severity": said, "title": "Reworded", "fix_is_wrong": true }),
        );
        let model = judged_by(verdict, vec![with(bug(), json!({ "severity": claimed }))]);
        let found = &sample::project(&model).review(&["--depth", "quick"])["findings"][0];
        assert_eq!([&found["severity"], &found["title"]], [expected, "Reworded"]);
        assert_eq!(found["fix"], Value::Null);
    }
}

#[test]
fn with_no_verdict_a_finding_never_blocks_and_the_review_is_incomplete() {
    let model = judged_by(json!({ "verdict": "perhaps" }), vec![bug()]);
    let output = sample::project(&model).run(&["review", "--format", "json", "--fail-on", "P1"]);
    let review = output.exits(3).json();
    assert_eq!(column(&review["findings"], "standing"), ["unverified"]);
    assert_eq!((&review["complete"], &review["verdict"]), (&json!(false), &json!("comment")));
}

#[test]
fn the_refuter_settles_a_doubtful_pair() {
    let other = finding("stats.py", FLAWED, "Crashes the report when nobody has voted", None);
    let model = judged_by(with(confirmed(), json!({ "same_as": 1 })), vec![bug(), other]);
    let project = sample::project(&model);
    for _ in 0..3 {
        assert_eq!(column(&project.review(&["--depth", "quick"])["findings"], "title"), [TITLE]);
    }
}

#[test]
fn remarks_are_judged_together_and_never_block() {
    let remark =
        |title, kind| with(finding("stats.py", FLAWED, title, None), json!({ "kind": kind }));
    let all = vec![
        remark("No test covers an empty list", "test_gap"),
        remark("Is a float wanted?", "question"),
        remark("Poor name", "nit"),
    ];
    let model = judged_by(with(confirmed(), json!({ "refuted": [2] })), all);
    let review = sample::project(&model).review(&[]);
    assert_eq!(column(&review["findings"], "kind"), ["test_gap", "nit"]);
    assert_eq!(column(&review["findings"], "shown"), ["true", "false"]);
    assert_eq!(review["verdict"], "approve");
    assert_eq!(count(&model.take_prompts(), "verdict"), 1);
}

fn in_wide_file(index: usize, title: &str) -> Value {
    finding(
        &format!("part{index}/m{index}.py"),
        &format!("    return amount / count_{index}(count)"),
        title,
        None,
    )
}

#[test]
fn one_root_cause_in_several_packets_is_one_finding() {
    let worry = |index| {
        with(
            in_wide_file(index, &format!("Who may call price_{index}?")),
            json!({ "kind": "question", "category": "security" }),
        )
    };
    let model = Model::finding(
        (0..3)
            .flat_map(|index| [in_wide_file(index, "A zero count divides by zero"), worry(index)])
            .collect(),
    );
    let project = sample::wide_project(3, &model);
    project.settings("[limits]\npacket_tokens = 600");
    let review = project.review(&["--depth", "quick"]);
    assert_eq!(column(&review["findings"], "kind"), ["defect", "question"]);
    assert_eq!(review["findings"][0]["also_at"].as_array().unwrap().len(), 2);
    let prompts = model.take_prompts();
    assert_eq!((count(&prompts, "findings"), count(&prompts, "verdict")), (3, 2));
    assert_eq!(project.review(&["--depth", "quick"])["usage"]["calls"], 0);
}

#[test]
fn a_blocking_finding_does_not_wait_for_another_packet() {
    let (looks, judged) = (AtomicUsize::new(0), Arc::new(AtomicBool::new(false)));
    let all: Vec<_> = (0..8)
        .map(|index| in_wide_file(index, &format!("price_{index} divides by zero")))
        .collect();
    let model = Model::start(move |prompt| {
        if prompt.schema == "verdict" {
            judged.store(true, Ordering::SeqCst);
            return confirmed();
        }
        if looks.fetch_add(1, Ordering::SeqCst) > 0 {
            eventually("the first packet's verdict", || {
                judged.load(Ordering::SeqCst).then_some(())
            });
        }
        findings(prompt, &all)
    });
    let project = sample::wide_project(8, &model);
    project.settings("[limits]\npacket_tokens = 600");
    let review = project.review(&["--depth", "quick"]);
    assert_eq!(
        (review["findings"].as_array().unwrap().len(), &review["complete"]),
        (8, &json!(true))
    );
}

#[test]
fn a_cap_stops_the_review_says_what_is_left_and_the_next_goes_on() {
    let model = Model::finding(vec![]);
    let project = sample::wide_project(3, &model);
    project.settings("[limits]\npacket_tokens = 600\n[review]\nmax_calls = 2\ndepth = 'quick'");
    let review = project.review(&[]);
    assert_eq!((&review["complete"], &review["verdict"]), (&json!(false), &json!("comment")));
    let reasons = column(&review["coverage"], "reason");
    assert_eq!(reasons.iter().filter(|reason| reason.contains("cap of 2 calls")).count(), 1);
    let review = project.review(&[]);
    assert_eq!((&review["complete"], &review["usage"]["calls"]), (&json!(true), &json!(1)));
    project.settings("[review]\nmax_tokens = 1000");
    project.run(&["review", "--fresh"]).says("cap of 1000 tokens");
}

#[test]
fn a_wrong_key_stops_the_review_at_once() {
    let model =
        Model::raw(|_, reply| reply.json(401, &json!({ "error": { "message": "bad key" } })));
    let project = sample::wide_project(8, &model);
    project.settings("[limits]\npacket_tokens = 600");
    let review = project.run(&["review", "--format", "json"]).exits(3).json();
    assert_eq!(column(&review["coverage"], "status"), ["failed"; 8]);
    assert!(model.take_prompts().len() <= 4);
}

#[test]
fn a_masked_value_causes_no_finding_and_is_never_written_back() {
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let after = format!("def connect():\n    return open_api('{token}', retries=-1)\n");
    let quote = "    return open_api('<masked-secret>', retries=-1)";
    let model = Model::finding(vec![
        finding("api.py", quote, "Hard-coded credential", None),
        finding("api.py", quote, "Negative retries loop for ever", Some(&quote.replace("-1", "3"))),
    ]);
    let review =
        Project::new(&[], &[("api.py", &after)]).with_model(&model).review(&["--depth", "quick"]);
    assert_eq!(column(&review["dropped"], "title"), ["Hard-coded credential"]);
    assert!(
        column(&review["findings"], "title").contains(&"Negative retries loop for ever".into())
    );
    assert!(column(&review["findings"], "fix").iter().all(|fix| fix == "null"));
    assert!(!review.to_string().contains(&token));
}

#[test]
fn a_defect_on_the_change_is_not_swallowed_by_its_twin_on_unchanged_code() {
    let beside = finding("stats.py", "def mean(values):", TITLE, None);
    let on = finding("stats.py", "def mean(values):\n    total = sum(values)", TITLE, None);
    let model = judged_by(with(confirmed(), json!({ "same_as": 1 })), vec![beside, on]);
    assert_eq!(sample::project(&model).review(&[])["verdict"], "request_changes");
}
