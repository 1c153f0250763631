//! Which host is asked, and with which token.

use super::mock::github::KIND;
use super::mock::{Fault, Response, TOKEN, gitea};
use super::stage::*;
use crate::support::http::Server;

/// Puts a stand-in for a program first on the path.
#[cfg(unix)]
fn install(stage: &mut Stage, name: &str, script: &str) {
    let file = stage.project.folder.join("bin").join(name);
    stage.project.write(&file, format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", file.parent().unwrap().display(), stage.project.env["PATH"]);
    stage.project.set_env("PATH", &path);
}

#[test]
fn an_unknown_host_gets_no_request_and_the_user_gets_its_declaration() {
    let mut stage = Stage::new(&KIND);
    stage.project.settings("");
    for name in ["GH_TOKEN", "GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"] {
        stage.project.set_env(name, TOKEN);
    }
    // Nor may the repository declare it.
    let host = stage.forge.server.address;
    stage
        .project
        .write(".prelook.toml", format!("[[forge]]\nhost = \"{host}\"\nkind = \"github\"\n"));
    stage.review();
    stage
        .publish()
        .exits(3)
        .says("not a known forge")
        .says(&format!("[[forge]]\nhost = \"{host}\""));
    assert!(stage.forge.server.requests().is_empty());
}

#[test]
fn an_unknown_host_is_declared_only_with_its_kind_and_a_yes() {
    let stage = Stage::reviewed(&KIND);
    let own = "# Mine\nreview.depth = \"quick\"\n";
    stage.project.settings(own);
    let settings = || stage.project.read(stage.project.home.join(".config/prelook/config.toml"));
    let setup = |more: &[&str]| stage.project.run(&[&["setup", "forge"], more].concat());
    stage.forge.server.take_requests();
    stage.publish().exits(3).says("Run `prelook setup forge`");
    setup(&[]).exits(2).says("Pass --kind and --yes");
    setup(&["--yes"]).exits(2).says("--kind");
    setup(&["--kind", "github"]).exits(2).says("Pass --yes");
    setup(&["--kind", "azure", "--yes"]).exits(2).says("names no project");
    assert_eq!(settings(), own);

    let host = stage.forge.server.address;
    setup(&["--kind", "GitHub", "--yes"]).exits(0).says(&format!("{host} is now declared"));
    setup(&["--kind", "gitea", "--yes"]).exits(0).says("No remote");
    assert_eq!(settings(), format!("{own}\n[[forge]]\nhost = \"{host}\"\nkind = \"github\"\n"));
    assert!(stage.forge.server.requests().is_empty());
    stage.publish().exits(0);
}

#[cfg(unix)]
#[test]
fn an_ssh_remote_is_declared_by_its_real_host_and_without_its_port() {
    let mut stage = Stage::new(&KIND);
    stage.project.settings("");
    stage
        .project
        .write(stage.project.home.join(".ssh/config"), "Host work\n  HostName 127.0.0.1\n");
    install(&mut stage, "ssh", "[ \"$3 $4\" = '-G work' ] && echo 'hostname 127.0.0.1'");
    stage.project.git(&["remote", "set-url", "origin", "ssh://git@work:2222/team/shop"]);
    let output = stage.project.run(&["setup", "forge", "--kind", "forgejo", "--yes"]);
    output.exits(0).says("127.0.0.1 is now declared");
}

#[test]
fn neither_a_redirect_nor_a_link_takes_the_token_elsewhere() {
    let stage = Stage::reviewed(&KIND);
    let other = Server::start(|_, reply| reply.json(200, &serde_json::json!([])));
    let redirect = Response::error(302, "Found").with("location", format!("{}/login", other.url()));
    stage.forge.fail_request(0, |_| true, Fault::Answer { lands: false, response: redirect });
    stage.publish().exits(3).says("which gets no token");

    let link = format!("<{}/list?page=1>; rel=\"next\"", other.url());
    let response = Response::json(200, serde_json::json!([])).with("link", link);
    let is_list = |request: &crate::support::http::Request| request.path().ends_with("/comments");
    stage.forge.fail_request(0, is_list, Fault::Answer { lands: false, response });
    stage.publish().exits(0);
    assert!(other.requests().is_empty());
}

#[test]
fn a_variable_that_is_meant_for_another_host_is_not_used() {
    let mut stage = Stage::reviewed(&gitea::KIND);
    stage.forge.server.take_requests();
    stage.project.set_env("GITEA_SERVER_URL", "https://other.example.invalid");
    stage.publish().exits(3).says("There is no token");
    assert!(stage.forge.server.requests().is_empty());

    let settings = ".config/prelook/config.toml";
    let own =
        stage.project.read(stage.project.home.join(settings)) + "token_env = \"WORK_TOKEN\"\n";
    stage.project.settings(own);
    stage.publish().exits(3).says("Set WORK_TOKEN");
    stage.project.set_env("WORK_TOKEN", TOKEN);
    stage.publish().exits(0);
}

#[test]
fn a_pipelines_own_forge_needs_no_declaration() {
    let mut stage = Stage::reviewed(&KIND);
    stage.project.settings("");
    let url = stage.forge.server.url();
    stage.project.set_env(KIND.token_variable, "");
    stage.project.set_env("GITHUB_ACTIONS", "true");
    stage.project.set_env("GITHUB_SERVER_URL", &url);
    stage.project.set_env("GITHUB_API_URL", &format!("{url}/api/v3"));
    stage.project.set_env("GITHUB_TOKEN", TOKEN);
    stage.publish().exits(0);
    stage.assert_all_posted_once();
}

#[cfg(unix)]
#[test]
fn the_token_comes_from_gh_or_else_from_gits_credential_helper() {
    let mut stage = Stage::reviewed(&KIND);
    let host = stage.forge.server.address;
    stage.project.set_env(KIND.token_variable, "");
    // This one is github.com's, so anything kept for the host itself comes first.
    stage.project.set_env("GH_TOKEN", "token-of-github.com");
    install(
        &mut stage,
        "gh",
        &format!("[ \"$*\" = 'auth token --hostname {host}' ] && echo {TOKEN}"),
    );
    stage.project.run(&["publish", "--dry-run"]).exits(0);

    install(&mut stage, "gh", "exit 1");
    let file = stage.project.home.join(".git-credentials");
    stage
        .project
        .write(file, format!("https://al:wrong@other.example.invalid\nhttp://al:{TOKEN}@{host}\n"));
    stage.project.git(&["config", "credential.helper", "store"]);
    stage.publish().exits(0);
    assert!(!format!("{:?}", stage.forge.server.requests()).contains("token-of-github.com"));
}

#[cfg(unix)]
#[test]
fn an_ssh_alias_a_port_and_insteadof_lead_to_the_real_host() {
    let mut stage = Stage::reviewed(&gitea::KIND);
    stage
        .project
        .write(stage.project.home.join(".ssh/config"), "Host work\n  HostName 127.0.0.1\n");
    install(&mut stage, "ssh", "[ \"$3 $4\" = '-G work' ] && echo 'hostname 127.0.0.1'");
    stage.project.git(&["config", "url.git@work:.insteadOf", "w:"]);
    for address in ["git@work:team/shop.git", "ssh://git@127.0.0.1:2222/team/shop", "w:team/shop"] {
        stage.project.git(&["remote", "set-url", "origin", address]);
        stage.project.run(&["publish", "--dry-run"]).exits(0).says("team/shop #7");
    }
}

#[test]
fn a_branch_that_tracks_the_one_it_started_from_does_not_take_its_pull_request() {
    let stage = Stage::new(&KIND);
    stage.project.git(&["switch", "-q", "-c", "next", "--track", "origin/feature"]);
    stage.review();
    stage.publish().exits(3).says("next has no open pull request");
}

#[test]
fn the_doctor_names_the_account_and_the_pull_request() {
    let stage = Stage::new(&KIND);
    stage
        .project
        .run(&["doctor"])
        .says("as al (token from GH_ENTERPRISE_TOKEN)")
        .says("#7 into main");
}
