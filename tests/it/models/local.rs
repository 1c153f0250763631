//! Ollama and other local servers: finding a model, and keeping to its context.

use super::*;
use crate::support::http::Server;

/// An Ollama with these models, each of which holds 6000 tokens and finds nothing.
pub fn ollama(names: &[&str]) -> Server {
    let models: Value = names.iter().map(|name| json!({ "name": name })).collect();
    Server::start(move |request, reply| match request.path() {
        "/api/tags" => reply.json(200, &json!({ "models": models })),
        "/api/show" => reply.json(200, &json!({ "model_info": { "llama.context_length": 6000 } })),
        "/api/pull" if request.json()["model"] == "absent" => {
            reply.send(200, &[], "{\"error\":\"file does not exist\"}\n");
        }
        "/api/pull" => {
            let part = |done| json!({ "status": "pulling 1a2b", "total": 100, "completed": done });
            reply.send(
                200,
                &[],
                &format!("{}\n{}\n{{\"status\":\"success\"}}\n", part(55), part(100)),
            );
        }
        _ => reply.json(
            200,
            &json!({ "message": { "content": CLEAN }, "done": true, "done_reason": "stop" }),
        ),
    })
}

/// Adds far more code than one small context holds.
fn enlarge(project: &Project) {
    let function = |index| {
        format!("def step_{index}(value):\n    return value * {index} + offset(value)\n\n\n")
    };
    project.write("steps.py", (0..400).map(function).collect::<String>());
}

#[test]
fn ollama_is_found_and_told_the_size_that_packets_fit() {
    let server = ollama(&["nomic-embed-text:latest", "big:120b-cloud", "chat:8b", "some-coder:7b"]);
    let mut project = project();
    project.set_env("OLLAMA_HOST", &server.address.to_string());
    enlarge(&project);
    assert_eq!(completes(&project)["models"], json!(["ollama/some-coder:7b"]));
    let (chats, others): (Vec<_>, Vec<_>) =
        server.requests().into_iter().partition(|request| request.path() == "/api/chat");
    assert!(chats.len() > 2 && others.len() == 2);
    for request in chats {
        let body = request.json();
        assert_eq!(
            (&body["truncate"], &body["options"]),
            (&json!(false), &json!({ "num_ctx": 6000, "num_predict": 1500 }))
        );
        assert_eq!(body["format"]["required"][0], "findings");
        assert!(Prompt::of(&request).text.len() / 3 < 4500);
    }
}

#[test]
fn a_compatible_server_is_asked_for_its_size() {
    let server = Server::start(|request, reply| match (request.path(), Prompt::of(request)) {
        ("/v1/models", _) => {
            reply.json(200, &json!({ "data": [{ "id": "any", "meta": { "n_ctx": 5000 } }] }))
        }
        (_, prompt) if prompt.text.len() / 3 > 3750 => {
            error(400, "exceeds the available context size", reply)
        }
        (_, prompt) => answer(&prompt, CLEAN, reply),
    });
    let model = Model { server };
    let project = project().with_model(&model);
    enlarge(&project);
    completes(&project);
    configure(&project, "providers.openai.context = 100000");
    project.run(&["review", "--fresh"]).exits(3).says("Set the model's true `context`");
}

#[test]
fn a_prompt_that_was_silently_cut_is_a_failed_step() {
    let usage =
        json!({ "choices": [], "usage": { "prompt_tokens": 2048, "completion_tokens": 5 } });
    let stream = [chunk(json!({ "content": CLEAN }), Some("stop")), usage];
    let model = Model::raw(move |_, reply| events(&stream, reply));
    let project = project().with_model(&model);
    enlarge(&project);
    project.run(&["review"]).exits(3).says("the server read only 2048 tokens");
}
