//! One repository among many processes, and one editor among many repositories.

use std::path::Path;

use serde_json::json;

use super::client::uri;
use super::*;

#[test]
fn findings_return_after_a_restart_with_no_model_call() {
    let (project, model) = flawed();
    reviewed(&project).quit();
    model.take_prompts();
    Client::start(&project).diagnostic("a.py");
    assert!(model.take_prompts().is_empty());
}

#[test]
fn the_editor_follows_the_command_line_and_the_branch() {
    let (project, _model) = flawed();
    let mut client = Client::start(&project);
    client.until("a status", |client| client.statuses.values().next().cloned());
    assert!(!project.root.join(".git/prelook").exists());
    project.review(&[]);
    let id = client.diagnostic("a.py")["data"]["id"].clone();
    for _ in 0..2 {
        project.git(&["switch", "-q", "main"]);
        client.diagnostics("a.py", 0);
        project.git(&["switch", "-q", "feature"]);
        client.until("the finding", |client| {
            (client.diagnostic("a.py")["data"]["outdated"] == false).then_some(())
        });
    }
    project.run(&["dismiss", id.as_str().unwrap()]).exits(0);
    client.diagnostics("a.py", 0);
}

#[test]
fn servers_of_one_editor_show_each_finding_once_with_its_actions() {
    let model = Model::finding(vec![
        finding("p/a.py", QUOTE, TITLE, Some(REPLACEMENT)),
        finding("c.txt", "typo here", "A typo", None),
    ]);
    let project =
        Project::new(&[], &[("p/a.py", FLAWED), ("c.txt", "typo here\n")]).with_model(&model);
    let start = |root: &str, editor: u32| {
        let mut client = Client::start_with(&project, &project.root.join(root), |params| {
            params["processId"] = json!(editor)
        });
        client.root = project.root.clone();
        client
    };
    let mut servers = [start("", 1), start("p", 1)];
    servers.sort_by_key(|client| client.server.id());
    let [mut first, mut second] = servers;
    second.open("p/a.py");
    second.review();
    let range = second.diagnostic("p/a.py")["range"].clone();
    assert!(second.action("p/a.py", &range, "Fix: ").is_some());
    first.diagnostic("c.txt");
    first.diagnostics("p/a.py", 0);
    second.diagnostics("c.txt", 0);

    let mut other_editor = start("", 2);
    other_editor.diagnostic("c.txt");
    other_editor.diagnostic("p/a.py");

    second.close("p/a.py");
    second.diagnostics("p/a.py", 0);
    first.diagnostic("p/a.py");
    // Killed, with no chance to tidy up.
    drop(first);
    second.diagnostic("c.txt");
    second.diagnostic("p/a.py");
}

#[test]
#[cfg(unix)]
fn any_spelling_of_a_uri_is_one_document() {
    let name = "o d+é[1]#.py";
    let model = Model::finding(vec![finding(name, QUOTE, TITLE, Some(REPLACEMENT))]);
    let project = Project::new(&[], &[(name, FLAWED)]).with_model(&model);
    let link = project.folder.join("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let mut client = Client::start_with(&project, &link, |_| {});
    client.review();
    client.diagnostic(name);

    client.open_as(&link.join(name), &format!("{}/o%20d+%c3%a9[1]%23.py", uri(&link)));
    client.buffers.get_mut(&link.join(name)).unwrap().uri =
        format!("{}/o%20d%2B%C3%A9%5B1%5D%23.py", uri(&link));
    client.edit(name, 0..0, "\n");
    assert_eq!(client.diagnostic(name)["range"]["start"]["line"], 3);
    assert_eq!(client.published.len(), 1);

    // A second buffer, past the link, has its own text, and the diagnostic goes with the user.
    let real = project.root.join(name);
    client.open_as(&real, &uri(&real));
    assert_eq!(client.diagnostic(real.to_str().unwrap())["range"]["start"]["line"], 2);
    client.diagnostics(name, 0);
    client.edit(name, 0..0, "\n");
    assert_eq!(client.diagnostic(name)["range"]["start"]["line"], 4);
}

#[test]
fn each_repository_in_a_window_is_by_itself_and_other_buffers_are_no_error() {
    let (project, _model) = flawed();
    project.git(&["clone", "-q", ".", "../second"]);
    project.write("../loose.txt", "in no repository\n");
    let mut client = Client::start_with(&project, &project.folder, |_| {});
    let start = json!({ "line": 0, "character": 0 });
    for (name, uri) in [
        ("new", "untitled:Untitled-1"),
        ("diff", "git:/repo/a.py?%7B%7D"),
        ("loose.txt", &uri(&project.folder.join("loose.txt"))),
    ] {
        client.open_as(&project.folder.join(name), uri);
        client.edit(name, 0..0, "x");
        assert!(client.actions(name, &json!({ "start": start, "end": start })).is_empty());
    }
    client.open("second/a.py");
    client.open("repo/a.py");
    client.review();
    client.diagnostic("repo/a.py");
    client.until("both", |client| (client.statuses.len() == 2).then_some(()));
    assert_eq!(client.statuses[&project.folder.join("second")]["reviewed"], false);
    assert_eq!(client.published.len(), 1);
    assert!(client.received.iter().all(|message| message["params"]["type"] != 1));
}

#[test]
fn a_removed_folder_shows_nothing_unless_a_file_of_it_is_open() {
    let (project, _model) = flawed();
    project.write("part/note.txt", "In the same repository.\n");
    let (whole, part) = (project.root.clone(), project.root.join("part"));
    let change = |client: &mut Client, how: &str, folder: &Path| {
        let mut event = json!({ "added": [], "removed": [] });
        event[how] = json!([{ "uri": uri(folder), "name": "" }]);
        client.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
        let listing = client.request("prelook/findings", json!({}));
        listing["repositories"].as_array().unwrap().len()
    };
    let mut client = Client::start(&project);
    client.review();
    client.diagnostic("a.py");
    change(&mut client, "added", &part);
    assert_eq!(change(&mut client, "removed", &whole), 1);
    assert_eq!(change(&mut client, "removed", &part), 0);
    client.diagnostics("a.py", 0);
    client.until("no count", |client| (client.status()["counts"]["shown"] == 0).then_some(()));

    client.open("a.py");
    client.diagnostic("a.py");
    client.close("a.py");
    client.diagnostics("a.py", 0);
    assert_eq!(change(&mut client, "added", &whole), 1);
    client.diagnostic("a.py");
}
