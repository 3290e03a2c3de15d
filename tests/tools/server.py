"""`rackcast serve` on a free port of this machine, and clients for it."""

import http.client
import json
import os
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any, Optional, Union

PROGRAM = Path(os.environ.get("RACKCAST_BUILD", Path(__file__).parents[2] / "build")).resolve() / "rackcast"
Body = Union[bytes, str, dict[str, Any]]


def as_bytes(body: Body) -> bytes:
    return body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()


class Server:
    def __init__(self, folder: Path, *words: str) -> None:
        self.process = subprocess.Popen(
            [PROGRAM, "serve", "--port", "0", "--no-browser", *words], cwd=folder, stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip()
        self.port = int(self.address.rpartition(":")[2])

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> int:
        """As Ctrl-C does. Returns the exit status."""
        self.process.send_signal(signal.SIGINT)
        if self.process.returncode is None:
            self.process.communicate(timeout=60)
        return self.process.returncode

    def ask(
        self, path: str, body: Optional[Body] = None, headers: Optional[dict[str, str]] = None
    ) -> tuple[int, str, http.client.HTTPMessage]:
        """A POST where there is a body, and else a GET."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=3600)
        try:
            sent = None if body is None else as_bytes(body)
            connection.request("GET" if sent is None else "POST", path, sent, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode(), response.headers
        finally:
            connection.close()

    def answer(self, command: str, body: Body) -> str:
        status, text, _ = self.ask(f"/api/{command}", body)
        assert status == 200, text
        return text

    def view(self, scenario: Body, command: str = "compare") -> Any:
        """The last line of what the page gets."""
        sent = as_bytes(scenario)
        text = self.ask("/app/view", as_bytes({"command": command, "size": len(sent)}) + b"\n" + sent)[1]
        return json.loads(text.splitlines()[-1])

    def begin(self, command: str, body: Body, share: float = 1) -> socket.socket:
        """Sends that share of a request, and leaves it open."""
        sent = as_bytes(body)
        head = f"POST /api/{command} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\nContent-Length: {len(sent)}\r\n\r\n"
        request = head.encode() + sent
        client = socket.create_connection(("127.0.0.1", self.port), timeout=120)
        client.sendall(request[: round(share * len(request))])
        return client

    def cpu_s(self) -> float:
        figures = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(figures[11]) + int(figures[12])) / os.sysconf("SC_CLK_TCK")

    def resident_mb(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def open_files(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


if __name__ == "__main__":  # for the tests of installed copies
    with Server(Path.cwd()) as server:
        assert "main.js" in server.ask("/")[1] and server.ask("/main.js")[0] == 200
        print(server.answer("compare", subprocess.check_output([PROGRAM, "examples", "node-size"])), end="")
