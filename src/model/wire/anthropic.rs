//! Anthropic's Messages API.

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::{Ending, Exchange, Quirk, Tokens, ToolCall, Turn, Wire, count, items, text};

pub struct Anthropic;

impl Wire for Anthropic {
    fn path(&self, _: &Exchange<'_>) -> String {
        "v1/messages".to_owned()
    }

    fn prepare(&self, exchange: &Exchange<'_>, request: RequestBuilder) -> RequestBuilder {
        let version = if exchange.has(Quirk::OlderVersion) { "2023-06-01" } else { "2026-10-21" };
        request.header("anthropic-version", version)
    }

    fn body(&self, exchange: &Exchange<'_>) -> Value {
        let mut body = json!({
            "model": exchange.model,
            "max_tokens": exchange.sizes.output,
            "system": [text_block(&exchange.request.system, !exchange.has(Quirk::NoCacheMarks))],
            "messages": messages(exchange),
            "stream": !exchange.has(Quirk::NoStream),
        });
        if let Some(schema) = exchange.schema {
            body["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
        }
        if let Some(effort) = exchange.effort {
            body["output_config"]["effort"] = effort.into();
        }
        if !exchange.tools.is_empty() {
            let tools = exchange.tools.iter().map(|tool| {
                json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters })
            });
            body["tools"] = tools.collect();
            if exchange.is_last {
                body["tool_choice"] = json!({ "type": "none" });
            }
        }
        body
    }

    fn read(&self, event: &Value, turn: &mut Turn) {
        match text(&event["type"]) {
            "message_start" => turn.tokens = Some(Tokens::of_anthropic(&event["message"]["usage"])),
            "content_block_start" => start_block(&event["content_block"], turn),
            "content_block_delta" => extend_block(&event["delta"], turn),
            "message_delta" => finish(&event["delta"], &event["usage"], turn),
            "message_stop" => turn.is_closed = true,
            "message" => {
                items(&event["content"]).iter().for_each(|block| start_block(block, turn));
                finish(event, &event["usage"], turn);
            }
            _ => {}
        }
    }
}

pub fn text_block(text: &str, is_cached: bool) -> Value {
    let mut block = json!({ "type": "text", "text": text });
    if is_cached {
        block["cache_control"] = json!({ "type": "ephemeral" });
    }
    block
}

pub fn user_blocks(exchange: &Exchange<'_>) -> Value {
    let parts = exchange.parts.iter().enumerate();
    parts.map(|(index, part)| text_block(part, exchange.is_cached_through(index))).collect()
}

fn messages(exchange: &Exchange<'_>) -> Vec<Value> {
    let mut messages = vec![json!({ "role": "user", "content": user_blocks(exchange) })];
    for (index, step) in exchange.steps.iter().enumerate() {
        let mut calls = step.turn.calls.iter();
        let blocks = step.turn.native.iter().cloned().filter_map(|mut block| {
            if block["type"] == "tool_use" {
                block["input"] = calls.next()?.parsed_arguments();
            }
            // The API sends empty blocks of text, but does not take them.
            (block["text"] != "").then_some(block)
        });
        messages.push(json!({ "role": "assistant", "content": blocks.collect::<Value>() }));
        let results = step.answered().map(|(call, result)| {
            json!({ "type": "tool_result", "tool_use_id": call.id, "content": result })
        });
        let mut results: Vec<Value> = results.collect();
        if let Some(last) = results.last_mut()
            && index + 1 == exchange.steps.len()
            && !exchange.has(Quirk::NoCacheMarks)
        {
            last["cache_control"] = json!({ "type": "ephemeral" });
        }
        messages.push(json!({ "role": "user", "content": results }));
    }
    messages
}

fn start_block(block: &Value, turn: &mut Turn) {
    match text(&block["type"]) {
        "" => return,
        "text" => turn.text.push_str(text(&block["text"])),
        "tool_use" => {
            // In a stream, the input starts as an empty object and then comes in pieces.
            let input = if block["input"] == json!({}) { &Value::Null } else { &block["input"] };
            turn.calls.push(ToolCall::new(&block["id"], &block["name"], input));
        }
        _ => {}
    }
    turn.native.push(block.clone());
}

fn extend_block(delta: &Value, turn: &mut Turn) {
    turn.text.push_str(text(&delta["text"]));
    turn.reasoning.push_str(text(&delta["thinking"]));
    if let Some(call) = turn.calls.last_mut() {
        call.arguments.push_str(text(&delta["partial_json"]));
    }
    let Some(block) = turn.native.last_mut() else { return };
    for field in ["text", "thinking", "signature"] {
        if let Some(more) = delta[field].as_str() {
            match &mut block[field] {
                Value::String(whole) => whole.push_str(more),
                unset => *unset = more.into(),
            }
        }
    }
}

fn finish(message: &Value, usage: &Value, turn: &mut Turn) {
    // Each count is the total so far, and the last event may leave some out.
    let (start, end) = (turn.tokens.unwrap_or_default(), Tokens::of_anthropic(usage));
    if usage.is_object() {
        let output = count(&usage["output_tokens"]);
        turn.tokens = Some(Tokens { output, ..if end.input >= start.input { end } else { start } });
    }
    match text(&message["stop_reason"]) {
        "" => {}
        "end_turn" | "stop_sequence" | "tool_use" => turn.end(Ending::Finished),
        "max_tokens" | "model_context_window_exceeded" => turn.end(Ending::Cut),
        "refusal" => turn.end(Ending::Refused),
        other => turn.end(Ending::Other(other.to_owned())),
    }
}
