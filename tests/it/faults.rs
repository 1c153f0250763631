//! Bad weather: a model that misbehaves, kills, and many processes at once. All of it is seeded.

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::http::Reply;
use crate::support::sample::{self, AFTER, TITLE, bug, column};
use crate::support::{Model, Project, Prompt, confirmed, findings};

fn good_answer(prompt: &Prompt) -> String {
    if prompt.schema == "verdict" { confirmed() } else { findings(prompt, &[bug()]) }.to_string()
}

fn misbehave(fault: usize, prompt: &Prompt, reply: &mut Reply) {
    let events = [("content-type", "text/event-stream")];
    let error = json!({ "error": { "message": "overloaded" } });
    let delta =
        json!({ "choices": [{ "index": 0, "delta": { "content": "{\"findings\": []}" } }] });
    match fault {
        0 => reply.send(429, &[("retry-after-ms", "1")], &error.to_string()),
        1 => reply.json(503, &error),
        2 => reply.json(200, &error),
        3 => reply.stall(),
        4 => reply.send(200, &events, &format!("data: {delta}\n\n")),
        5 => reply.send(200, &events, "data: \u{0}{]\n\n"),
        6 => Model::stream(prompt, "", reply),
        7 => Model::stream(prompt, "I found no problems.", reply),
        8 => Model::stream(prompt, "{\"findings\": [{\"path\": 1", reply),
        9 => Model::stream(prompt, "{\"answer\": 42}", reply),
        _ => {}
    }
}

#[test]
fn two_hundred_reviews_against_a_hostile_server() {
    #[derive(Default)]
    struct Seen {
        answered: HashSet<String>,
        asked_twice: usize,
    }
    let seen = Arc::new(Mutex::new(Seen::default()));
    let (own, random) = (seen.clone(), Mutex::new(fastrand::Rng::with_seed(9)));
    let model = Model::raw(move |prompt, reply| {
        let fault = random.lock().unwrap().usize(..26);
        let mut seen = own.lock().unwrap();
        seen.asked_twice += usize::from(seen.answered.contains(&prompt.text));
        if fault > 10 {
            seen.answered.insert(prompt.text.clone());
        }
        drop(seen);
        if fault > 10 {
            Model::stream(prompt, &good_answer(prompt), reply)
        } else {
            misbehave(fault, prompt, reply)
        }
    });
    let tally = |worker: usize| {
        let project = sample::project(&model);
        project.settings("[models]\nretries = 1\nretry_seconds = 0.001\nfirst_token_seconds = 2\nsilence_seconds = 2");
        let (mut complete, mut edition) = (0, 0);
        for _ in 0..20 {
            // Every edition has the bug, and each is reviewed until it is done.
            project.write(
                "stats.py",
                AFTER.replace("sum(values)", &format!("sum(values, {worker}.{edition})")),
            );
            let output = project.run(&["review", "--format", "json"]);
            let review = output.json();
            assert_ne!(review["verdict"], "approve");
            assert_eq!(output.code, if review["complete"] == true { 0 } else { 3 }, "{output:?}");
            if review["complete"] == true {
                assert_eq!(column(&review["findings"], "standing"), ["verified"]);
                (complete, edition) = (complete + 1, edition + 1);
            }
        }
        complete
    };
    let complete: usize = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..10).map(|worker| scope.spawn(move || tally(worker))).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    assert!((20..180).contains(&complete), "{complete} of 200 were complete");
    assert_eq!(seen.lock().unwrap().asked_twice, 0);
}

/// Reviews, and dismisses the finding.
fn with_feedback(model: &Model) -> (Project, String) {
    let project = sample::project(model);
    let id = column(&project.review(&[])["findings"], "id").remove(0);
    project.run(&["dismiss", &id, "--reason", "It is fine"]).exits(0);
    (project, id)
}

#[track_caller]
fn assert_nothing_is_lost(project: &Project) {
    project.write("stats.py", AFTER);
    let review = project.review(&[]);
    assert_eq!((&review["complete"], &review["usage"]["calls"]), (&json!(true), &json!(0)));
    assert_eq!(column(&review["dropped"], "title"), [TITLE]);
    assert!(column(&review["dropped"], "reason")[0].contains("It is fine"));
}

#[test]
fn a_hundred_kills_lose_nothing_that_was_stored() {
    let model = Model::finding(vec![bug()]);
    let (project, _) = with_feedback(&model);
    let started = std::time::Instant::now();
    project.review(&["--fresh"]);
    let (whole, mut random) = (started.elapsed(), fastrand::Rng::with_seed(10));
    let mut killed = 0;
    for edition in 0..100 {
        project.write("stats.py", AFTER.replace("sum(values)", &format!("sum(values, {edition})")));
        let mut command = project.prelook();
        let mut child =
            command.arg("review").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole.min(Duration::from_millis(400)).mul_f64(random.f64()));
        child.kill().unwrap();
        killed += usize::from(child.wait().unwrap().code().is_none());
    }
    assert!(killed > 0);
    assert_nothing_is_lost(&project);
}

#[test]
fn six_processes_share_one_store() {
    let model = Model::finding(vec![bug()]);
    let (project, id) = with_feedback(&model);
    std::thread::scope(|scope| {
        for worker in 0..6 {
            let tree = project.folder.join(format!("tree{worker}"));
            project.git(&[
                "worktree",
                "add",
                "-q",
                "-b",
                &format!("b{worker}"),
                tree.to_str().unwrap(),
            ]);
            let (project, id) = (&project, &id);
            scope.spawn(move || {
                let run = |arguments: &[&str]| {
                    crate::support::Output::of(project.prelook().current_dir(&tree).args(arguments))
                        .exits(0)
                };
                for edition in 0..3 {
                    let text =
                        AFTER.replace("sum(values)", &format!("sum(values, {worker}.{edition})"));
                    project.write(tree.join("stats.py"), text);
                    let review: Value = run(&["review", "--format", "json"]).json();
                    assert_eq!((&review["findings"], &review["notices"]), (&json!([]), &json!([])));
                    run(&["dismiss", id, "--reason", "It is fine"]);
                }
            });
        }
    });
    assert_nothing_is_lost(&project);
}
