"""A model server on loopback whose replies are scripted, for driving real agents offline.

It speaks Anthropic Messages, OpenAI Responses, OpenAI chat completions and Gemini, streamed or not.
A script has one step for each request, and its last step repeats for ever:

    {"text": "..."}                                     a final answer
    {"tool": NAME, "args": {...}}                       a function call
    {"tool": NAME, "input": "..."}                      a free-form call (Responses only)
    {"status": 429, "body": {...}, "headers": {...}}    an HTTP error; body and headers are optional

Any step may add "sleep": seconds, and "usage": (fresh input, cache reads, cache writes, output).
A reply may add:

    "stop": "length" | "refusal" | "malformed"          why it ended, in each provider's own words
    "cut": "drop" | "close" | "overloaded"              the stream breaks, just ends, or reports an error
    "drip": seconds                                     its text comes word by word, at this interval
    "whole": True                                       it is not streamed, whatever was asked

A step may also be a function from the request's body to such a dict.
"""

import json
import re
import sys
import threading
import time
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from recif.core.session import Usage

USAGE = (100, 1000, 200, 50)
ERROR_NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    404: ("not_found_error", "NOT_FOUND"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
    503: ("overloaded_error", "UNAVAILABLE"),
    529: ("overloaded_error", "UNAVAILABLE"),
}


STOPS = {
    "length": {
        "anthropic": "max_tokens",
        "responses": "max_output_tokens",
        "chat": "length",
        "gemini": "MAX_TOKENS",
    },
    "refusal": {
        "anthropic": "refusal",
        "responses": "content_filter",
        "chat": "content_filter",
        "gemini": "SAFETY",
    },
    "malformed": {"gemini": "MALFORMED_FUNCTION_CALL"},
}


def stop_reason(step, wire, usual):
    return STOPS[step["stop"]][wire] if "stop" in step else usual


def pieces(step):
    return re.findall(r"\s*\S+", step["text"]) if "drip" in step else [step["text"]]


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:12]


def anthropic(step, model, streamed):
    fresh, read, write, output = step.get("usage", USAGE)
    if "tool" in step:
        block = {"type": "tool_use", "id": new_id("toolu_"), "name": step["tool"], "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(step["args"])}]
        whole, stop = block | {"input": step["args"]}, "tool_use"
    else:
        block, deltas = (
            {"type": "text", "text": ""},
            [{"type": "text_delta", "text": text} for text in pieces(step)],
        )
        whole, stop = block | {"text": step["text"]}, "end_turn"
    stop = stop_reason(step, "anthropic", stop)
    usage = {"input_tokens": fresh, "cache_read_input_tokens": read, "cache_creation_input_tokens": write}
    message = {"id": new_id("msg_"), "type": "message", "role": "assistant", "model": model}
    if not streamed:
        return message | {"content": [whole], "stop_reason": stop, "usage": usage | {"output_tokens": output}}
    message |= {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": output}},
        {"type": "message_stop"},
    ]


def responses(step, model, streamed):
    fresh, read, write, output = step.get("usage", USAGE)
    if "tool" in step:
        item = {"id": new_id("fc_"), "call_id": new_id("call_"), "name": step["tool"]}
        if "input" in step:
            item |= {"type": "custom_tool_call", "input": step["input"]}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step["args"])}
    else:
        content = [{"type": "output_text", "text": step["text"], "annotations": []}]
        item = {"type": "message", "id": new_id("msg_"), "role": "assistant", "content": content}
    usage = {
        "input_tokens": fresh + read + write,
        "output_tokens": output,
        "total_tokens": fresh + read + write + output,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": write},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    opened = {"id": new_id("resp_"), "object": "response", "created_at": int(time.time()), "model": model}
    completed = opened | {"status": "completed", "output": [item], "usage": usage}
    if "stop" in step:
        completed |= {
            "status": "incomplete",
            "incomplete_details": {"reason": stop_reason(step, "responses", "")},
        }
    if not streamed:
        return completed
    delta = {
        "type": "response.output_text.delta",
        "item_id": item["id"],
        "output_index": 0,
        "content_index": 0,
    }
    return [
        {"type": "response.created", "response": opened},
        {
            "type": "response.output_item.added",
            "output_index": 0,
            "item": item | ({"content": []} if "text" in step else {}),
        },
        *(delta | {"delta": text} for text in (pieces(step) if "drip" in step else ())),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": f"response.{completed['status']}", "response": completed},
    ]


def chat(step, model, streamed):
    fresh, read, write, output = step.get("usage", USAGE)
    message = {"role": "assistant", "content": step.get("text")}
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["args"])}
        message["tool_calls"] = [
            {"index": 0, "id": new_id("call_"), "type": "function", "function": function}
        ]
    usage = {
        "prompt_tokens": fresh + read + write,
        "completion_tokens": output,
        "total_tokens": fresh + read + write + output,
        "prompt_tokens_details": {"cached_tokens": read},
    }
    choice = {
        "index": 0,
        "finish_reason": stop_reason(step, "chat", "tool_calls" if "tool" in step else "stop"),
    }
    reply = {"id": new_id("chatcmpl-"), "created": int(time.time()), "model": model}
    if not streamed:
        return reply | {
            "object": "chat.completion",
            "choices": [choice | {"message": message}],
            "usage": usage,
        }
    chunk = reply | {"object": "chat.completion.chunk"}
    deltas = [message] if "tool" in step else [message | {"content": text} for text in pieces(step)]
    return [
        *(chunk | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        chunk | {"choices": [choice | {"delta": {}}], "usage": usage},
    ]


def gemini(step, model, streamed):
    fresh, read, write, output = step.get("usage", USAGE)
    if "tool" in step:
        part = {"functionCall": {"name": step["tool"], "args": step["args"]}}
    else:
        part = {"text": step["text"]}
    reply = {
        "candidates": [
            {
                "content": {"role": "model", "parts": [part]},
                "finishReason": stop_reason(step, "gemini", "STOP"),
            }
        ],
        "modelVersion": model,
        "usageMetadata": {
            "promptTokenCount": fresh + read + write,
            "cachedContentTokenCount": read,
            "candidatesTokenCount": output,
            "totalTokenCount": fresh + read + write + output,
        },
    }
    return [reply] if streamed else reply


WIRES = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":streamGenerateContent": gemini,
    ":generateContent": gemini,
}


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict
    """With names in lower case."""
    text: str
    at: float = field(default_factory=time.monotonic)

    @property
    def body(self):
        return json.loads(self.text)

    @property
    def model(self):
        return self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.others.append(f"{self.command} {self.path}")
        self.send({}, 404)

    def do_HEAD(self):
        self.do_GET()

    def do_POST(self):
        text = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        path = self.path.partition("?")[0]
        wire = next((wire for ending, wire in WIRES.items() if path.endswith(ending)), None)
        if wire is None:
            self.server.others.append(f"POST {self.path}")
            return self.send({"input_tokens": len(text) // 4, "totalTokens": len(text) // 4})
        request = Request(path, {name.lower(): value for name, value in self.headers.items()}, text)
        step = self.server.take(request)
        time.sleep(step.get("sleep", 0))
        if "status" in step:
            return self.fail(step, wire)
        self.server.bill(step)
        streamed = (request.body.get("stream") or ":stream" in path) and not step.get("whole")
        payload = wire(step, request.model, streamed)
        return self.stream(payload, step, wire) if streamed else self.send(payload)

    def stream(self, events, step, wire):
        if "cut" in step:
            events = events[: -2 if wire is anthropic else -1]
        if step.get("cut") == "overloaded":
            events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        chunks = [
            f"{name}data: {json.dumps(event)}\n\n".encode() for name, event in zip(names, events, strict=True)
        ]
        self.close_connection = dropped = step.get("cut") == "drop"
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(sum(map(len, chunks)) + dropped))
        self.end_headers()
        for chunk in chunks if "drip" in step else [b"".join(chunks)]:
            self.wfile.write(chunk)
            time.sleep(step.get("drip", 0.3 if dropped else 0))

    def fail(self, step, wire):
        status = step["status"]
        kind, google_kind = ERROR_NAMES.get(status, ("api_error", "INTERNAL"))
        error = {"type": kind, "message": f"scripted {status}"}
        if wire is gemini:
            error |= {"code": status, "status": google_kind}
        self.send(step.get("body", {"type": "error", "error": error}), status, step.get("headers"))

    def send(self, payload, status=200, headers=None):
        kind, data = "application/json", json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"content-type": kind, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)


class ScriptedModel(ThreadingHTTPServer):
    """Serves inside a `with` block at `url`; OpenAI clients want `url + "/v1"`."""

    daemon_threads = True

    def __init__(self, script=()):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.others = []
        """Requests that were not for a model's reply."""
        self._lock = threading.Lock()
        self.play(script)

    def play(self, script):
        """Starts afresh with another script."""
        self.script = list(script)
        self.requests = []
        self.billed = Usage()
        """The tokens and turns of every successful reply."""

    def take(self, request):
        with self._lock:
            self.requests.append(request)
            step = self.script[min(len(self.requests), len(self.script)) - 1]
        return step(request.body) if callable(step) else step

    def bill(self, step):
        fresh, read, write, output = step.get("usage", USAGE)
        with self._lock:
            self.billed += Usage(fresh + write, read, output, turns=1)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A killed agent just hangs up.
            super().handle_error(request, client_address)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
