//! What a command finds in the scratch checkout, and what becomes of what it leaves.

use super::*;
use crate::support::eventually;

/// Runs `script` as the only check, and gives what it printed.
fn printed(project: &Project, script: &str, arguments: &[&str]) -> String {
    project.write(project.home.join("script"), script);
    project.settings("[checks]\ntest = ['sh ~/script > ~/printed; true']");
    let review = project.review(&[&["--fresh"], arguments].concat());
    assert_eq!(column(&review["checks"], "outcome"), ["passed"], "{review:#}");
    project.read(project.home.join("printed"))
}

#[test]
fn it_holds_the_reviewed_end_of_the_change_and_no_loose_secret() {
    let project =
        Project::new(&[(".gitignore", "ignored\n"), ("gone", "1\n")], &[("a", "committed\n")]);
    project.write("a", "staged\n");
    project.git(&["add", "a"]);
    for name in ["a", "untracked", "ignored", ".env"] {
        project.write(name, "on disk\n");
    }
    std::fs::remove_file(project.root.join("gone")).unwrap();
    let script = "cat a; echo $(ls -A)";
    assert_eq!(printed(&project, script, &[]), "on disk\n.gitignore a untracked\n");
    assert_eq!(printed(&project, script, &["--staged"]), "staged\n.gitignore a gone\n");
    assert_eq!(printed(&project, script, &["--committed"]), "committed\n.gitignore a gone\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
}

#[test]
fn leftovers_go_and_build_caches_stay_and_no_link_is_followed() {
    let project =
        Project::new(&[("src/a", "1\n"), ("b", "1\n"), ("c", "1\n")], &[("src/a", "2\n")]);
    project.write(project.home.join("outside/keep"), "kept\n");
    let mess = "mkdir -p target junk/deep; echo x > target/built; chmod 500 junk; echo spoilt > b
        rm -r src c; ln -s ~/outside src; ln -s ~/outside/keep c";
    printed(&project, mess, &[]);
    assert_eq!(
        printed(&project, "echo $(ls) $(cat src/a b c target/built)", &[]),
        "b c src target 2 1 1 x\n"
    );
    assert_eq!(std::fs::read_dir(project.home.join("outside")).unwrap().count(), 1);
    assert_eq!(project.read(project.home.join("outside/keep")), "kept\n");
}

#[test]
#[cfg(unix)]
fn it_sees_installed_packages_and_its_own_copy_of_a_workspaces() {
    let base = [(".gitignore", "node_modules\n.venv\n"), ("packages/own/index.js", "old\n")];
    let project = Project::new(&base, &[("packages/own/index.js", "committed\n")]);
    project.write("packages/own/index.js", "on disk\n");
    project.write("node_modules/@scope/other/index.js", "installed\n");
    std::os::unix::fs::symlink("../packages/own", project.root.join("node_modules/own")).unwrap();
    project.write(".venv/pyvenv.cfg", "");
    project.write(".venv/bin/tool", "echo from the environment\n");
    let script = "cat node_modules/@scope/other/index.js node_modules/own/index.js; . tool; mkdir node_modules/.cache";
    assert_eq!(
        printed(&project, script, &["--committed"]),
        "installed\ncommitted\nfrom the environment\n"
    );
    assert!(!project.root.join("node_modules/.cache").exists());
}

#[test]
#[cfg(unix)]
fn an_interrupt_ends_the_command_and_its_children_and_the_next_review_starts_clean() {
    for has_bubblewrap in [true, false] {
        let mut project = Project::new(&[("a", "1\n")], &[("a", "2\n")]);
        if !has_bubblewrap {
            remove_bubblewrap(&mut project);
        }
        // The pipe ends when the last process that holds it does.
        let pipe = project.home.join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        project.settings("[checks]\nlint = ['echo spoilt > a; (sleep 600 & sleep 600) > ~/pipe']");
        let mut command = project.prelook();
        let mut review = command
            .arg("review")
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        let mut held = std::fs::File::open(&pipe).unwrap();
        let reader = std::thread::spawn(move || std::io::read_to_string(&mut held));
        let interrupt = format!("kill -INT {}", review.id());
        assert!(project.command("sh").args(["-c", &interrupt]).status().unwrap().success());
        review.wait().unwrap();
        eventually("the children to end", || reader.is_finished().then_some(()));
        project.run(&["show"]).says("it was cancelled");
        assert_eq!(printed(&project, "grep . a", &[]), "2\n");
    }
}
