//! Seeded properties of the stream and reply parsers. `PRELOOK_FUZZ_SECONDS` runs each for longer.

use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use super::extract;
use super::failure::Failure;
use super::stream::Decoder;
use super::wire::{self, Ending, Turn};
use crate::config::{Api, Env};

const APIS: [Api; 5] = [Api::Chat, Api::Responses, Api::Anthropic, Api::Gemini, Api::Ollama];

fn for_many_seeds(property: impl Fn(&mut Rng)) {
    let seconds = Env::of_process().get("PRELOOK_FUZZ_SECONDS").map(|text| text.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds.unwrap_or(0));
    for seed in (0..).take_while(|&seed| seed < 400 || Instant::now() < end) {
        let run = std::panic::AssertUnwindSafe(|| property(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed}");
    }
}

fn awkward_text(random: &mut Rng) -> String {
    let pieces = [
        "a", " ", "\n", "\"", "\\", "{", "}", "]", ",", "é", "🦀", "data: ", "</think>", "```",
        "\u{2028}",
    ];
    (0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

/// A whole reply that says `pieces`, as the API streams it.
fn stream_of(api: Api, pieces: &[String], random: &mut Rng) -> Vec<u8> {
    let delta = |text: &String| match api {
        Api::Chat => json!({ "choices": [{ "delta": { "content": text } }] }),
        Api::Responses => json!({ "type": "response.output_text.delta", "delta": text }),
        Api::Anthropic => json!({ "type": "content_block_delta", "delta": { "text": text } }),
        Api::Gemini => json!({ "candidates": [{ "content": { "parts": [{ "text": text }] } }] }),
        Api::Ollama => json!({ "message": { "content": text }, "done": false }),
    };
    let last = match api {
        Api::Chat => json!({ "choices": [{ "delta": {}, "finish_reason": "stop" }] }),
        Api::Responses => {
            json!({ "type": "response.completed", "response": { "status": "completed" } })
        }
        Api::Anthropic => {
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } })
        }
        Api::Gemini => json!({ "candidates": [{ "finishReason": "STOP" }] }),
        Api::Ollama => json!({ "done": true, "done_reason": "stop" }),
    };
    let frame = |event: Value| match random.u8(..4) {
        _ if api == Api::Ollama => format!("{event}\n"),
        0 => format!("data: {event}\n\n"),
        1 => format!(": waiting\r\n\r\nevent: x\r\ndata:{event}\r\n\r\n"),
        2 => format!("data: {event}\n"),
        _ => format!("data: {}\n\n", format!("{event:#}").replace('\n', "\ndata: ")),
    };
    pieces.iter().map(delta).chain([last]).map(frame).collect::<String>().into_bytes()
}

fn read(api: Api, mut bytes: &[u8], random: &mut Rng) -> Result<Turn, Failure> {
    let (mut decoder, mut events, mut turn) = (Decoder::default(), Vec::new(), Turn::default());
    while !bytes.is_empty() {
        let (chunk, rest) = bytes.split_at(random.usize(1..=bytes.len().min(40)));
        events.extend(decoder.push(chunk));
        bytes = rest;
    }
    for event in events.into_iter().chain(decoder.finish()) {
        let event = event?;
        Failure::in_event(&event, None).map_or(Ok(()), Err)?;
        wire::of(api).read(&event, &mut turn);
    }
    Ok(turn)
}

#[test]
fn a_stream_reads_the_same_in_any_chunks_and_is_never_finished_when_cut() {
    for_many_seeds(|random| {
        let api = APIS[random.usize(..APIS.len())];
        let pieces: Vec<String> = (0..random.usize(1..5)).map(|_| awkward_text(random)).collect();
        let bytes = stream_of(api, &pieces, random);
        let turn = read(api, &bytes, random).unwrap();
        assert_eq!((turn.text, turn.ending), (pieces.concat(), Some(Ending::Finished)));
        let cut = &bytes[..random.usize(..bytes.trim_ascii_end().len())];
        assert_eq!(read(api, cut, random).ok().and_then(|turn| turn.ending), None);
    });
}

fn odd_value(random: &mut Rng, depth: u32) -> Value {
    const WORDS: &str = "type choices delta message content tool_calls index function arguments \
        id name usage prompt_tokens input_tokens output_tokens response output item content_block \
        text thinking candidates parts functionCall usageMetadata done error code content_block_start \
        content_block_delta message_delta response.completed tool_use function_call";
    let word = |random: &mut Rng| random.choice(WORDS.split(' ').collect::<Vec<_>>()).unwrap();
    match random.u8(if depth == 0 { 0..4 } else { 0..9 }) {
        0 => json!(random.choice([json!(null), json!(true), json!(-1), json!(u64::MAX)])),
        1..=3 => word(random).into(),
        4 => (0..random.u8(..3)).map(|_| odd_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..7)).map(|_| (word(random), odd_value(random, depth - 1))).collect(),
    }
}

#[test]
fn damaged_streams_and_odd_events_cause_no_panic() {
    for_many_seeds(|random| {
        for api in APIS {
            let mut bytes = stream_of(api, &[awkward_text(random)], random);
            for _ in 0..random.usize(1..4) {
                let index = random.usize(..bytes.len());
                bytes[index] = random.u8(..);
            }
            read(api, &bytes, random).ok();
            let mut turn = Turn::default();
            for _ in 0..4 {
                let event = odd_value(random, 3);
                let failure = Failure::in_event(&event, None);
                assert!(failure.is_none_or(|failure| failure.message.len() < 1200));
                wire::of(api).read(&event, &mut turn);
            }
        }
    });
}

fn schema() -> Value {
    let item = json!({ "required": ["path", "title"] });
    json!({ "required": ["findings"], "properties": { "findings": { "type": "array", "items": item } } })
}

#[test]
fn a_wrapped_answer_is_found_and_a_cut_one_is_not() {
    let wrappings = [
        ("", ""),
        ("```json\n", "\n```"),
        ("I looked at `fn a() { b }` and {\"x\": 1}. Result:\n", "\nHope that helps {"),
        ("<think>Perhaps {\"findings\": []} or {\"findings\": [1]}.</think>\n", ""),
        ("So {\"findings\": [2]}?</think>", ""),
        ("With none I would say {\"findings\": []}, but: ", ""),
        ("", " With none I would have said {\"findings\": []}."),
    ];
    for_many_seeds(|random| {
        let finding = |_| json!({ "path": awkward_text(random), "title": awkward_text(random) });
        let answer = json!({ "findings": (0..2).map(finding).collect::<Value>() });
        let text = if random.bool() { format!("{answer}") } else { format!("{answer:#}") };
        let (before, after) = wrappings[random.usize(..wrappings.len())];
        assert_eq!(extract::object(&format!("{before}{text}{after}"), &schema()), Some(answer));
        let cut = &text[..text.floor_char_boundary(random.usize(1..text.len()))];
        // A cut can look like a broken item, but never like a whole answer.
        let found = extract::object(&format!("{before}{cut}"), &schema());
        assert!(found.is_none_or(|found| found["findings"][1].is_string()), "{before}{cut}");
    });
}

#[test]
fn slips_of_syntax_are_mended_or_cost_only_their_own_item() {
    let read = |text| extract::object(text, &schema()).map(|answer| answer["findings"].clone());
    let good = json!({ "path": "a", "title": "b" });
    assert_eq!(
        read("{\"findings\": [{\"path\": \"a\nb\", \"title\": \"\\d,]\",},]}"),
        Some(json!([{ "path": "a\nb", "title": "\\d,]" }]))
    );
    assert_eq!(read(r#"[{"path": "a", "title": "b"}]"#), Some(json!([good])));
    let mixed =
        r#"{"findings": [{"path": "x", "title": "say "hi""}, {"path": "a", "title": "b"}]}"#;
    assert_eq!(read(mixed), Some(json!([good, "an item that is not valid JSON"])));
    for rubbish in ["[]", "No problems.", "<think>{\"findings\": []}", "{\"findings\": [oops]}"] {
        assert_eq!(read(rubbish), None, "{rubbish}");
    }
    assert_eq!(read(&"{\"a\":".repeat(20_000)), None);
}
