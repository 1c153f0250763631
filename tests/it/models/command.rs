//! Programs as models. Shell scripts stand in for the agent programs.

#![cfg(unix)]

use super::*;

fn with_script(script: &str) -> Project {
    let mut project = project();
    let file = project.home.join("stand in.sh");
    project.write(&file, script);
    let command = format!("sh '{}' {{model}} {{schema_file}} {{schema}}", file.display());
    configure(
        &project,
        &format!("first_token_seconds = 20\nproviders.command.command = {command:?}"),
    );
    project.set_env("PRELOOK_MODEL", "command/large");
    project
}

fn printing(output: &str) -> Project {
    with_script(&format!("cat <<'END'\n{output}\nEND"))
}

#[test]
fn a_program_gets_the_prompt_and_the_schema_in_an_empty_folder() {
    let project = with_script(&format!(
        "cat > ~/prompt; {{ ls -A; echo \"$1 $PRELOOK_SCHEMA_NAME\"; }} > ~/seen\n\
         [ \"$(cat \"$2\")\" = \"$3\" ] && echo '{CLEAN}'"
    ));
    completes(&project);
    assert_eq!(project.read(project.home.join("seen")), "large findings\n");
    let prompt = project.read(project.home.join("prompt"));
    assert!(prompt.contains(FLAWED) && prompt.contains("additionalProperties"));
}

#[test]
fn the_agent_programs_envelopes_are_opened() {
    let usage = json!({ "input_tokens": 70, "cache_read_input_tokens": 7, "output_tokens": 5 });
    let claude = json!({ "type": "result", "result": "", "structured_output": { "findings": [] }, "usage": usage });
    assert_eq!(completes(&printing(&claude.to_string()))["usage"]["input_tokens"], 77);
    let message =
        json!({ "type": "item.completed", "item": { "type": "agent_message", "text": CLEAN } });
    let codex = format!("{message}\n{}", json!({ "type": "turn.completed", "usage": usage }));
    assert_eq!(completes(&printing(&codex))["usage"]["input_tokens"], 70);
    completes(&printing(&format!(
        "{:#}",
        json!({ "response": format!("```json\n{CLEAN}\n```"), "stats": {} })
    )));
}

#[test]
fn a_program_that_fails_is_a_failed_step() {
    for output in [
        json!({ "type": "result", "subtype": "success", "is_error": true, "result": "Log in first" }),
        json!({ "type": "turn.failed", "error": { "message": "Log in first" } }),
        json!({ "error": { "message": "Log in first" } }),
    ] {
        fails(&printing(&output.to_string()), "Log in first");
    }
    fails(&with_script(&format!("echo '{CLEAN}'; echo Crashed >&2; exit 4")), "Crashed");
    fails(&with_script("true"), "sent an empty reply");
    fails(&with_script("yes"), "did not end");
    let project = with_script("");
    configure(&project, "first_token_seconds = 0.2\nproviders.command.command = 'sleep 600'");
    fails(&project, "was silent");
    configure(&project, "providers.command.command = 'no-such-program'");
    fails(&project, "`no-such-program` is neither on the PATH");
}
