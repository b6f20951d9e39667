"""Many hosts on loopback, in a process of their own that does next to nothing per request."""

import asyncio
import json
import resource
import subprocess
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from benchmarks import pages

_ANSWER = b"HTTP/1.1 %d -\r\nContent-Type: %b; charset=utf-8\r\nContent-Length: %d\r\n\r\n"
_ROBOTS = b"User-agent: *\nDisallow: /cart/\nDisallow: /*?sort=\nAllow: /\n"


class Hosts:
    """`content` is "generated", "tiny", "linked" or a folder of pages. `latency` delays every answer."""

    def __init__(self, count: int, content: str = "generated", latency: float = 0) -> None:
        command = [sys.executable, "-m", __name__, str(count), content, str(latency)]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.origins: list[str] = self._read()

    def urls(self, total: int) -> list[str]:
        return [f"{self.origins[number % len(self.origins)]}/p/{number}" for number in range(total)]

    def figures(self) -> dict[str, float]:
        """Since the last call: pages served, the smallest gap on a host, first to last request, connections."""
        print(file=self._process.stdin, flush=True)
        return dict(self._read())

    def _read(self) -> Any:
        assert self._process.stdout
        return json.loads(self._process.stdout.readline())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.communicate()


class _Farm:
    def __init__(self, make_page: pages.PageMaker, latency: float) -> None:
        self._make_page, self._latency = make_page, latency
        self._times: defaultdict[str, list[float]] = defaultdict(list)
        self._open = self._most_open = 0

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._open += 1
        self._most_open = max(self._most_open, self._open)
        try:
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split(b" ", 2)[1]
                status, kind, body = 200, b"text/plain", _ROBOTS
                if path == b"/gone":
                    status = 404
                elif path != b"/robots.txt":
                    self._times[writer.get_extra_info("sockname")[0]].append(time.monotonic())
                    kind, body = b"text/html", self._make_page(int(path.rpartition(b"/")[2] or 0))
                if self._latency:
                    await asyncio.sleep(self._latency)
                writer.write(_ANSWER % (status, kind, len(body)) + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()
        finally:
            self._open -= 1

    def figures(self) -> dict[str, float]:
        hosts, self._times = list(self._times.values()), defaultdict(list)
        most_open, self._most_open = self._most_open, 0
        return {
            "pages": sum(map(len, hosts)),
            "gap": min((b - a for times in hosts for a, b in pairwise(times)), default=0),
            "span": max(times[-1] for times in hosts) - min(times[0] for times in hosts) if hosts else 0,
            "connections": most_open,
        }


async def _serve(count: int, content: str, latency: float) -> None:
    makers = {"generated": pages.generated, "tiny": pages.tiny, "linked": pages.linked}
    farm = _Farm(makers[content]() if content in makers else pages.from_folder(Path(content)), latency)
    servers = [await asyncio.start_server(farm.answer, f"127.0.{n // 250}.{n % 250 + 1}", 0) for n in range(count)]
    print(json.dumps(["http://{}:{}".format(*server.sockets[0].getsockname()) for server in servers]), flush=True)
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps(farm.figures()), flush=True)


if __name__ == "__main__":
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    asyncio.run(_serve(int(sys.argv[1]), sys.argv[2], float(sys.argv[3])))
