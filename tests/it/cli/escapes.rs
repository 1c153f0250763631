//! Escapes, links and HTML in a path, a diff and a reply, through the real program to each output.

use serde_json::{Value, json};

use crate::lsp::client::Client;
use crate::support::sample::with;
use crate::support::{Model, Project, finding, findings};

const ODD: &str = "\x1b[2J\x1b]0;title\x07\u{9b}1m\u{202e} [go](command:quit) <img src=x> MARK";

fn project() -> (Project, Model, String) {
    let (path, line) = (format!("a {ODD}.txt"), format!("first {ODD}"));
    let bug = finding(&path, &line, &format!("Title {ODD}"), Some(&format!("mended {ODD}")));
    let bug = with(bug, json!({ "body": ODD, "trigger": ODD, "category": ODD }));
    let model = Model::start(move |prompt| match prompt.schema.as_str() {
        "verdict" => json!({ "reason": ODD, "verdict": "confirmed" }),
        _ => with(findings(prompt, std::slice::from_ref(&bug)), json!({ "summary": ODD })),
    });
    let mut project = Project::new(&[], &[(&path, &format!("{line}\n"))]).with_model(&model);
    project.set_env("PRELOOK_MODEL", "openai/<img>MARK");
    (project, model, path)
}

#[track_caller]
fn assert_prints_as_text(shown: &str) {
    assert!(shown.contains("MARK"), "{shown}");
    assert!(!shown.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']), "{shown:?}");
}

/// No text here holds a backtick, so every second piece between fences or ticks is code.
#[track_caller]
fn assert_renders_as_text(markdown: &str) {
    assert_prints_as_text(markdown);
    let prose: String = markdown.replace("```", "`").split('`').step_by(2).collect();
    assert!(prose.contains("MARK"), "{markdown}");
    assert!(!prose.contains('<') && !prose.contains("](command"), "{markdown}");
}

#[test]
fn each_command_prints_them_as_text() {
    let (project, _model, path) = project();
    let review = project.review(&[]);
    assert_eq!(review["findings"][0]["path"], path);
    let id = review["findings"][0]["id"].as_str().unwrap();
    assert_renders_as_text(&project.run(&["show", "--format", "markdown"]).exits(0).stdout);
    let page = project.run(&["stats", "--format", "html"]).exits(0).stdout;
    assert!(page.contains("&lt;img&gt;MARK") && !page.contains("<img"), "{page}");
    let commands: [&[&str]; 13] = [
        &["review", "--all"],
        &["review", "--format", "json"],
        &["review", "--format", "sarif"],
        &["review", "--base", ODD],
        &["evidence"],
        &["evidence", "--format", "json"],
        &["show", id],
        &["dismiss", id, "--reason", ODD],
        &["show", "--all"],
        &["stats"],
        &["stats", "--export"],
        &["restore", id],
        &["apply", id],
    ];
    for arguments in commands {
        let output = project.run(arguments);
        assert_prints_as_text(&(output.stdout + &output.stderr));
    }
    assert_eq!(project.read(&path), format!("mended {ODD}\n"));
}

#[test]
fn the_editor_is_sent_them_as_text() {
    let (project, _model, path) = project();
    let mut client = Client::start(&project);
    client.open(&path);
    client.review();
    let diagnostic = client.diagnostic(&path);
    let document = json!({ "uri": client.buffer(&path).uri });
    let params = json!({ "textDocument": document, "position": diagnostic["range"]["start"] });
    let hover = client.request("textDocument/hover", params);
    assert_renders_as_text(hover["contents"]["value"].as_str().unwrap());
    client.command("showReport", json!([]));
    assert_renders_as_text(&client.page());

    let fix = client.action(&path, &diagnostic["range"], "Fix: ").unwrap();
    client.command("dismiss", json!([diagnostic["data"]["id"]]));
    let message = client.message("Dismissed");
    assert_prints_as_text(diagnostic["message"].as_str().unwrap());
    for line in [&diagnostic["message"], &fix["title"], &message["message"]].map(Value::as_str) {
        let line = line.unwrap();
        assert!(line.contains("[go] (command") && !line.contains('\x1b'), "{line:?}");
    }
}
