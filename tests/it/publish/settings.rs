//! The settings that decide whether, and in what shape, a review is published.

use super::mock::github::KIND;
use super::stage::*;
use crate::support::Model;

fn with_a_mild_finding() -> Stage {
    let stage = Stage::new(&KIND);
    let mut script = bugs();
    script[1]["severity"] = "P2".into();
    stage.script(script);
    stage
}

#[test]
fn only_trusted_settings_or_a_flag_publish_unasked() {
    let stage = Stage::new(&KIND);
    stage.project.write(".prelook.toml", "publish.auto = true\n");
    stage.project.run(&["review"]).exits(0);
    std::fs::remove_file(stage.project.root.join(".prelook.toml")).unwrap();
    stage.settings("publish.auto = \"yes\"");
    stage.project.run(&["review"]).exits(2);
    stage.settings("publish.auto = true");
    stage.project.run(&["review", "--no-publish"]).exits(0);
    assert!(stage.forge.take_writes().is_empty());

    stage.project.run(&["review"]).exits(0).says("3 comments posted");
    stage.assert_all_posted_once();
}

#[test]
fn automatic_publishing_passes_over_a_branch_with_no_pull_request() {
    let stage = Stage::without_pull_request(&KIND);
    stage.settings("publish.auto = true");
    stage.project.run(&["review"]).exits(0);
    stage.project.run(&["review", "--publish"]).exits(3).says("no open pull request");
}

#[test]
fn an_incomplete_review_is_published_only_on_request_and_says_so_first() {
    let mut stage = Stage::new(&KIND);
    let broken = Model::raw(|prompt, reply| Model::stream(prompt, "No JSON here.", reply));
    stage.project.set_env("OPENAI_BASE_URL", &format!("{}/v1", broken.server.url()));
    stage.settings("publish.auto = true\npublish.when_empty = true");
    stage.project.run(&["review"]).exits(3);
    assert!(stage.forge.take_writes().is_empty());
    stage.publish().exits(0);
    let summary = stage.summary().body;
    assert!(summary.contains("**This review is incomplete.** No open findings"), "{summary}");
    assert!(
        summary.contains("`src/cart.py`: its review failed") && !summary.contains("complete=1")
    );
}

#[test]
fn nothing_is_posted_for_nothing_unless_set_otherwise() {
    let stage = Stage::new(&KIND);
    stage.script(Vec::new());
    stage.review();
    stage.assert_settled();
    stage.settings("publish.when_empty = true");
    stage.publish().exits(0);
    assert!(stage.summary().body.contains("No open findings"));
}

#[test]
fn the_style_puts_findings_on_their_lines_in_the_summary_or_both() {
    let stage = with_a_mild_finding();
    stage.review();
    let explained = || stage.summary().body.matches("Explanation of").count();
    for (style, inline, in_summary) in [("table", 0, 3), ("both", 2, 3), ("inline", 3, 0)] {
        stage.settings(&format!("publish.style = \"{style}\""));
        stage.publish().exits(0);
        assert_eq!((stage.inline().len(), explained()), (inline, in_summary), "{style}");
    }
}

#[test]
fn a_finding_past_the_budget_goes_in_the_summary() {
    let stage = with_a_mild_finding();
    stage.settings("review.budget = 2");
    stage.review();
    stage.publish().exits(0).says("it is past the budget");
    assert_eq!(stage.inline().len(), 2);
    assert!(stage.summary().body.contains(&format!("Explanation of: {EMPTY}")));
}

#[test]
fn the_checkbox_keeps_its_tick_until_the_next_push() {
    let stage = Stage::reviewed(&KIND);
    stage.settings("publish.self_review = true\npublish.heading = \"Second look\"");
    stage.publish().exits(0);
    let summary = stage.summary();
    assert!(summary.body.starts_with("### Second look\n") && summary.body.contains("- [ ] "));
    // A browser sends its text back with these line ends.
    let ticked = summary.body.replace("- [ ] ", "- [x] ").replace('\n', "\r\n");
    stage.forge.state().comment_mut(&summary.id.to_string()).unwrap().body = ticked;
    stage.assert_settled();
    stage.push();
    stage.publish().exits(0);
    assert!(stage.summary().body.contains("- [ ] "));
}
