//! Chat Completions, as OpenAI, Azure, OpenRouter and the compatible servers speak it.

use serde_json::{Value, json};

use super::{Ending, Exchange, Quirk, Tokens, ToolCall, Turn, Wire, items, json_text, text};
use crate::model::server::Vendor;
use crate::model::stream::DONE;

pub struct Chat;

impl Wire for Chat {
    fn path(&self, _: &Exchange<'_>) -> String {
        "chat/completions".to_owned()
    }

    fn body(&self, exchange: &Exchange<'_>) -> Value {
        let mut body = json!({ "model": exchange.model, "messages": messages(exchange) });
        // Other servers may ignore the newer name without a word, and then never stop.
        let is_openai = matches!(exchange.vendor, Vendor::OpenAi | Vendor::Azure);
        let is_newer = is_openai != exchange.has(Quirk::OtherLimitName);
        body[if is_newer { "max_completion_tokens" } else { "max_tokens" }] =
            exchange.sizes.output.into();
        if !exchange.has(Quirk::NoStream) {
            body["stream"] = true.into();
            if !exchange.has(Quirk::NoUsageOption) {
                body["stream_options"] = json!({ "include_usage": true });
            }
        }
        if let Some(schema) = exchange.schema {
            let format =
                json!({ "name": exchange.request.schema_name, "strict": true, "schema": schema });
            body["response_format"] = json!({ "type": "json_schema", "json_schema": format });
            if exchange.vendor == Vendor::OpenRouter {
                body["provider"] = json!({ "require_parameters": true });
            }
        }
        match exchange.effort {
            Some(effort) if exchange.vendor == Vendor::OpenRouter => {
                body["reasoning"] = json!({ "effort": effort });
            }
            Some(effort) => body["reasoning_effort"] = effort.into(),
            None => {}
        }
        if let Some(key) = exchange.cache_key() {
            body["prompt_cache_key"] = key.into();
        }
        if !exchange.tools.is_empty() {
            body["tools"] = tools(exchange);
            if exchange.is_last {
                body["tool_choice"] = "none".into();
            }
        }
        body
    }

    fn read(&self, event: &Value, turn: &mut Turn) {
        let usage = Tokens::of_openai(&event["usage"], "prompt_tokens", "completion_tokens");
        turn.tokens = usage.or(turn.tokens);
        let choice = &event["choices"][0];
        let delta = choice.get("delta").filter(|delta| delta.is_object());
        let message = delta.unwrap_or(&choice["message"]);
        turn.text.push_str(text(&message["content"]));
        turn.text.extend(items(&message["content"]).iter().map(|part| text(&part["text"])));
        let reasoning = message["reasoning_content"].as_str().or(message["reasoning"].as_str());
        turn.reasoning.push_str(reasoning.unwrap_or_default());
        if !text(&message["refusal"]).is_empty() {
            turn.text.push_str(text(&message["refusal"]));
            turn.end(Ending::Refused);
        }
        for fragment in items(&message["tool_calls"]) {
            add_call(fragment, turn);
        }
        match text(&choice["finish_reason"]) {
            "" => {}
            "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn" => {
                turn.end(Ending::Finished);
            }
            "length" | "model_length" | "max_tokens" => turn.end(Ending::Cut),
            "content_filter" => turn.end(Ending::Refused),
            other => turn.end(Ending::Other(other.to_owned())),
        }
        // Some servers name no reason, but still close the reply in good order.
        if *event == DONE || (delta.is_none() && message.is_object()) {
            turn.end(Ending::Finished);
            turn.is_closed = true;
        }
    }
}

fn messages(exchange: &Exchange<'_>) -> Vec<Value> {
    let system = &exchange.request.system;
    let marks_cache = exchange.vendor == Vendor::OpenRouter
        && exchange.model.contains("anthropic/")
        && !exchange.has(Quirk::NoCacheMarks);
    let mut messages = if exchange.has(Quirk::NoSystem) {
        vec![json!({ "role": "user", "content": format!("{system}\n\n{}", exchange.user_text()) })]
    } else if marks_cache {
        vec![
            json!({ "role": "system", "content": [super::anthropic::text_block(system, true)] }),
            json!({ "role": "user", "content": super::anthropic::user_blocks(exchange) }),
        ]
    } else {
        vec![
            json!({ "role": "system", "content": system }),
            json!({ "role": "user", "content": exchange.user_text() }),
        ]
    };
    for step in exchange.steps {
        let calls = step.turn.calls.iter().map(|call| {
            let function =
                json!({ "name": call.name, "arguments": call.parsed_arguments().to_string() });
            json!({ "id": call.id, "type": "function", "function": function })
        });
        let calls: Value = calls.collect();
        messages
            .push(json!({ "role": "assistant", "content": step.turn.text, "tool_calls": calls }));
        messages.extend(step.answered().map(
            |(call, result)| json!({ "role": "tool", "tool_call_id": call.id, "content": result }),
        ));
    }
    messages
}

pub fn tools(exchange: &Exchange<'_>) -> Value {
    let tools = exchange.tools.iter().map(|tool| {
        let function =
            json!({ "name": tool.name, "description": tool.description, "parameters": tool.parameters });
        json!({ "type": "function", "function": function })
    });
    tools.collect()
}

/// Fragments of one call share an index. Some servers give every call the same index, or none.
fn add_call(fragment: &Value, turn: &mut Turn) {
    let (id, function) = (text(&fragment["id"]), &fragment["function"]);
    let known = match fragment["index"].as_u64() {
        _ if !id.is_empty() => turn.calls.iter().position(|call| call.id == id),
        _ if !text(&function["name"]).is_empty() => None,
        Some(index) if index < turn.calls.len() as u64 => Some(index as usize),
        _ => turn.calls.len().checked_sub(1),
    };
    if let Some(call) = known.and_then(|index| turn.calls.get_mut(index)) {
        call.arguments.push_str(&json_text(&function["arguments"]));
        return;
    }
    let mut call = ToolCall::new(&fragment["id"], &function["name"], &function["arguments"]);
    if call.id.is_empty() {
        call.id = format!("call_{}", turn.calls.len());
    }
    turn.calls.push(call);
}
