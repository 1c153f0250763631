"""Each API's stream for one reply. `sdks.py` holds every event to the SDK's own types."""

import json
from dataclasses import dataclass

SIGNATURE = "c2lnbmF0dXJl"


@dataclass(frozen=True)
class Reply:
    """What a stream says, and what a reader makes of one."""

    text: str = ""
    # The arguments of a call of the tool `read`, as JSON.
    call: str | None = None
    # One of: finished, cut, refused.
    ending: str = "finished"
    # In, cached, out.
    tokens: tuple[int, int, int] = (900, 600, 70)


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def anthropic(reply: Reply) -> list[dict]:
    given, cached, written = reply.tokens
    usage = {"input_tokens": given - cached - 100, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": 100}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": []}
    thinking = [
        {"type": "thinking_delta", "thinking": 'Is it {"findings": 1}?'},
        {"type": "signature_delta", "signature": SIGNATURE},
    ]
    blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)]
    if reply.call:
        deltas = [{"type": "input_json_delta", "partial_json": part} for part in halves(reply.call)]
        blocks += [({"type": "tool_use", "id": "call_1", "name": "read", "input": {}}, deltas)]
    else:
        deltas = [{"type": "text_delta", "text": part} for part in halves(reply.text)]
        blocks += [({"type": "text", "text": ""}, deltas)]
    events = [{"type": "message_start", "message": message | {"usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        events += [{"type": "content_block_start", "index": index, "content_block": block}]
        events += [{"type": "content_block_delta", "index": index, "delta": it} for it in deltas]
        events += [{"type": "content_block_stop", "index": index}]
    finished = "tool_use" if reply.call else "end_turn"
    reason = {"cut": "max_tokens", "refused": "refusal"}.get(reply.ending, finished)
    last = {"delta": {"stop_reason": reason}, "usage": {"output_tokens": written}}
    return [*events, {"type": "message_delta", **last}, {"type": "message_stop"}]


def chat(reply: Reply) -> list[dict]:
    given, cached, written = reply.tokens
    deltas = [{"role": "assistant"}]
    if reply.call:
        first, rest = halves(reply.call)
        call = {
            "id": "call_1",
            "type": "function",
            "function": {"name": "read", "arguments": first},
        }
        fragments = [call, {"function": {"arguments": rest}}]
        deltas += [{"tool_calls": [{"index": 0, **fragment}]} for fragment in fragments]
    else:
        field = "refusal" if reply.ending == "refused" else "content"
        deltas += [{field: part} for part in halves(reply.text)]
    reason = "length" if reply.ending == "cut" else "tool_calls" if reply.call else "stop"
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": reason}]
    usage = {"prompt_tokens": given, "completion_tokens": written, "total_tokens": given + written}
    usage["prompt_tokens_details"] = {"cached_tokens": cached}
    chunk = {"id": "chat_1", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    events = [chunk | {"choices": [{"index": 0, **choice}]} for choice in choices]
    return [*events, chunk | {"choices": [], "usage": usage}]


def responses(reply: Reply) -> list[dict]:
    given, cached, written = reply.tokens
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    place = {"item_id": "item_1", "output_index": 1}
    item = {"id": "item_1", "status": "completed"}
    if reply.call:
        item |= {"type": "function_call", "call_id": "call_1", "name": "read"}
        empty, item["arguments"] = item | {"arguments": ""}, reply.call
        kind = "response.function_call_arguments.delta"
        deltas = [{"type": kind, **place, "delta": part} for part in halves(reply.call)]
    else:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        delta = {"type": "response.output_text.delta", "logprobs": []}
        if reply.ending == "refused":
            part = {"type": "refusal", "refusal": reply.text}
            delta = {"type": "response.refusal.delta"}
        item |= {"type": "message", "role": "assistant"}
        empty, item["content"] = item | {"content": []}, [part]
        deltas = [{**delta, **place, "content_index": 0, "delta": it} for it in halves(reply.text)]
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    usage = {"input_tokens": given, "output_tokens": written, "total_tokens": given + written}
    usage["input_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": 100}
    usage["output_tokens_details"] = {"reasoning_tokens": 20}
    final = response | {"status": "completed", "output": [reasoning, item], "usage": usage}
    if reply.ending == "cut":
        final |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    events = [
        {"type": "response.created", "response": response | {"status": "in_progress"}},
        {"type": "response.output_item.added", "output_index": 0, "item": reasoning},
        {"type": "response.output_item.done", "output_index": 0, "item": reasoning},
        {"type": "response.output_item.added", "output_index": 1, "item": empty},
        *deltas,
        {"type": "response.output_item.done", "output_index": 1, "item": item},
        {"type": f"response.{final['status']}", "response": final},
    ]
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def gemini(reply: Reply) -> list[dict]:
    given, cached, written = reply.tokens
    parts = [{"text": 'Is it {"findings": 1}?', "thought": True}]
    if reply.call:
        call = {"id": "call_1", "name": "read", "args": json.loads(reply.call)}
        parts += [{"functionCall": call, "thoughtSignature": SIGNATURE}]
    else:
        parts += [{"text": part} for part in halves(reply.text)]
    events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    reason = {"cut": "MAX_TOKENS", "refused": "SAFETY"}.get(reply.ending, "STOP")
    events[-1]["candidates"][0]["finishReason"] = reason
    usage = {"promptTokenCount": given, "cachedContentTokenCount": cached}
    usage |= {"candidatesTokenCount": written - 20, "thoughtsTokenCount": 20}
    events[-1]["usageMetadata"] = usage
    return events


def ollama(reply: Reply) -> list[dict]:
    messages = [{"content": "", "thinking": 'Is it {"findings": 1}?'}]
    if reply.call:
        call = {"function": {"name": "read", "arguments": json.loads(reply.call)}}
        messages += [{"content": "", "tool_calls": [call]}]
    else:
        messages += [{"content": part} for part in halves(reply.text)]
    events = [{"done": False, "message": {"role": "assistant", **it}} for it in messages]
    last = {"done": True, "done_reason": "length" if reply.ending == "cut" else "stop"}
    last |= {"prompt_eval_count": reply.tokens[0], "eval_count": reply.tokens[2]}
    return [*events, last | {"message": {"role": "assistant", "content": ""}}]
