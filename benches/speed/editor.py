"""Just enough of an editor to time the language server."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scratch import Clone


class Editor:
    def __init__(self, clone: Clone) -> None:
        started = time.perf_counter()
        self.server = subprocess.Popen(
            [clone.program, "lsp"],
            cwd=clone.root,
            env=clone.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.count = 0
        capabilities = {"experimental": {"prelook": True}}
        self.request("initialize", {"rootUri": clone.root.as_uri(), "capabilities": capabilities})
        self.until(lambda message: message.get("id") == 1)
        self.startup = time.perf_counter() - started
        self.notify("initialized", {})

    def send(self, message: dict[str, Any]) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def notify(self, method: str, params: Any) -> None:
        self.send({"method": method, "params": params})

    def request(self, method: str, params: Any) -> None:
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})

    def read(self) -> bytes:
        assert self.server.stdout
        length = 0
        while line := self.server.stdout.readline().strip():
            if line.lower().startswith(b"content-length"):
                length = int(line.split(b":")[1])
        if length == 0:
            raise SystemExit("the server ended")
        return self.server.stdout.read(length)

    def until(self, wanted: Callable[[dict[str, Any]], bool]) -> float:
        """Reads up to the wanted message, and gives the time at which it had arrived."""
        while True:
            body = self.read()
            arrived = time.perf_counter()
            message = json.loads(body)
            if "method" in message and "id" in message:
                self.send({"id": message["id"], "result": None})
            elif wanted(message):
                return arrived

    def until_running(self, running: bool) -> None:
        self.until(
            lambda m: m.get("method") == "prelook/status" and m["params"]["running"] == running
        )

    def start_review(self, **options: Any) -> None:
        self.request(
            "workspace/executeCommand", {"command": "prelook.review", "arguments": [options]}
        )
        self.until_running(True)

    def review(self) -> None:
        self.start_review()
        self.until_running(False)

    def open(self, file: Path) -> None:
        document = {"uri": file.as_uri(), "languageId": "", "version": 0, "text": file.read_text()}
        self.notify("textDocument/didOpen", {"textDocument": document})

    def insert(self, file: Path, line: int, text: str) -> None:
        self.count += 1
        at = {"line": line, "character": 0}
        change = {"range": {"start": at, "end": at}, "text": text}
        document = {"uri": file.as_uri(), "version": self.count}
        self.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
        )

    def resident_megabytes(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0]) / 1024

    def cpu_seconds(self) -> float:
        tasks = Path(f"/proc/{self.server.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def close(self) -> None:
        self.server.kill()
        self.server.wait()
