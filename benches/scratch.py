"""A throwaway clone in which prelook runs with an empty home and no model."""

import json
import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


class NoModels(BaseHTTPRequestHandler):
    """An Ollama that has no models, so that prelook does not find a real one."""

    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"models": []}')

    def log_message(self, format: str, *args: Any) -> None:
        pass


@dataclass
class Clone:
    root: Path
    program: Path
    env: dict[str, str]

    def run(self, *command: str) -> str:
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True)
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)}: {done.stderr.decode(errors='replace')}")
        return done.stdout.decode(errors="replace")

    def git(self, *arguments: str) -> str:
        return self.run("git", *arguments)

    def prelook(self, *arguments: str) -> Any:
        return json.loads(self.run(str(self.program), *arguments, "--format", "json"))


@contextmanager
def scratch_clone(source: Path, program: Path) -> Iterator[Clone]:
    """Shares the objects of `source`, checks nothing out, and never writes to it."""
    with tempfile.TemporaryDirectory() as home, HTTPServer(("127.0.0.1", 0), NoModels) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": f"http://127.0.0.1:{server.server_port}",
        }
        clone = Clone(Path(home) / "clone", program.resolve(), env)
        clone.root.mkdir()
        try:
            clone.git("clone", "--quiet", "--shared", "--no-checkout", str(source.resolve()), ".")
            yield clone
        finally:
            server.shutdown()
