//! What `doctor` says of the project's checks, and of confining them.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::support::{Model, Project};

/// With git and the shell's tools on the PATH, and no bubblewrap.
fn project(model: &Model) -> Project {
    let mut project = super::project().with_model(model);
    let bin = project.folder.join("bin");
    std::fs::create_dir(&bin).unwrap();
    for name in ["git", "sh", "env", "true"] {
        let mut places = std::env::split_paths(&project.env["PATH"]).map(|place| place.join(name));
        symlink(places.find(|file| file.is_file()).unwrap(), bin.join(name)).unwrap();
    }
    project.set_env("PATH", bin.to_str().unwrap());
    project
}

#[test]
fn checks_are_listed_and_not_run() {
    let model = Model::start(|_| json!({ "ok": true }));
    let project = project(&model);
    project.run(&["doctor"]).exits(0).says("note  checks      None is set");
    project.settings("checks.test = ['echo > ~/ran']");
    project.run(&["doctor"]).exits(0).says("ok    checks      test: echo > ~/ran");
    assert!(!project.home.join("ran").exists());
}

#[test]
fn a_sandbox_is_tried_and_its_lack_is_noted() {
    let model = Model::start(|_| json!({ "ok": true }));
    let project = project(&model);
    for (checks, line) in [
        ("", "note  sandbox     Proofs, and checks under --pr, cannot run"),
        ("prove = 'sh {file}'", "note  sandbox"),
        ("prove = 'sh {file}'\nallow_unconfined = true", "runs with your own rights"),
        ("wrapper = 'env'", "ok    sandbox     `checks.wrapper` ran a command"),
        ("wrapper = 'true'", "did not run the command"),
        ("wrapper = 'absent'", "`absent` is not on the PATH"),
    ] {
        project.settings(format!("[checks]\n{checks}"));
        project.run(&["doctor"]).exits(0).says(line);
    }
    if cfg!(target_os = "linux") {
        let stand_in = project.folder.join("bin/bwrap");
        project.write(&stand_in, "#!/bin/sh\necho 'No namespaces here' >&2\nexit 1\n");
        std::fs::set_permissions(stand_in, PermissionsExt::from_mode(0o755)).unwrap();
        project.settings("");
        project.run(&["doctor"]).exits(0).says("bubblewrap does not work here");
    }
}
