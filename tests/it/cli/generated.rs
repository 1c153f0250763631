//! Completions and the man page. The suite `generated` gives them to real programs.

use regex::Regex;

use crate::support::Project;

#[test]
fn completions_and_the_man_page_know_every_flag() {
    let project = Project::empty();
    let print = |arguments: &[&str]| project.run(arguments).exits(0).stdout;
    let man = print(&["generate", "man"]).replace("\\-", "-");
    assert!(man.contains(".TH prelook 1"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| print(&["generate", "completions", shell]));
    let flag = Regex::new(r"(?m)^ +(?:-\w, )?--([a-z-]+)").unwrap();
    for command in ["review", "publish", "eval", "setup model"] {
        let help = print(&Vec::from_iter(command.split(' ').chain(["--help"])));
        let flags: Vec<_> = flag.captures_iter(&help).map(|found| found[1].to_owned()).collect();
        assert!(flags.len() > 3, "{help}");
        for text in scripts.iter().chain([&man]) {
            assert_eq!(flags.iter().find(|flag| !text.contains(*flag)), None, "{command}");
        }
    }
}
