"""A `command` runtime that does as the scripted model says, and reports the price of each reply."""

import json
import os
import socket
import sys

with open(os.environ["RECIF_TASK"]) as file:
    task = json.load(file)
task |= {"session": os.environ["RECIF_MARK"].partition("/session/")[2], "process": os.getpid()}


def ask(turn):
    """Plain sockets, since importing an HTTP client would take longer than the rest of a session."""
    body = json.dumps(task | {"model": "scripted", "turn": turn}).encode()
    head = f"POST /chat/completions HTTP/1.0\r\ncontent-length: {len(body)}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
        server.sendall(head.encode() + body)
        return json.loads(server.makefile("rb").read().partition(b"\r\n\r\n")[2])


for turn in range(3):
    reply = ask(turn)
    tokens = reply["usage"]["total_tokens"]
    print(json.dumps({"recif_usage": {"input_tokens": tokens, "cost_usd": tokens / 1e5}}), flush=True)
    action = json.loads(reply["choices"][0]["message"]["content"])
    for path, text in action.get("write", {}).items():
        with open(path, "w") as file:
            file.write(text)
print(action["say"])
