"""Proxies on loopback, with a login: Debian's tinyproxy, and a stand-in for Squid."""

import re
import shutil
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import trustme

from knugi import config
from tests.support.needs import need
from tests.support.tls import server_context

PASSWORD = "pr0xy-s3cret"


class Tinyproxy:
    def __init__(self, folder, *rules):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://knugi:{PASSWORD}@127.0.0.1:{self.port}"
        self._log, self._file = folder / f"{self.port}.log", folder / f"{self.port}.conf"
        lines = ["Listen 127.0.0.1", f"Port {self.port}", f"BasicAuth knugi {PASSWORD}", f'LogFile "{self._log}"']
        (barred := folder / "barred").write_text("\\.invalid$\n")  # so that it asks no DNS server
        lines.append(f'Filter "{barred}"')
        self._file.write_text("\n".join([*lines, "LogLevel Connect", *rules, ""]))
        self.start()

    def start(self):
        self._process = subprocess.Popen([need(shutil.which("tinyproxy"), "tinyproxy"), "-d", "-c", self._file])
        while self._process.poll() is None:
            with socket.socket() as visitor:
                if visitor.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.01)
        raise RuntimeError("tinyproxy did not start")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def use(self, settings):
        settings.KNUGI_PROXY_SERVER = config.proxy_server(self.url)

    def requests(self):
        return re.findall(r"Request \(file descriptor \d+\): (\S+ \S+)", self._log.read_text())


@pytest.fixture
def proxies(tmp_path):
    started = []

    def start(*rules):
        started.append(Tinyproxy(tmp_path, *rules))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def proxy(proxies):
    return proxies()


class _BarringSquid(BaseHTTPRequestHandler):
    """Answers as Squid 5.7 does with `ssl_bump bump all`, a login, and a rule that bars every host."""

    protocol_version = "HTTP/1.1"

    def do_OPTIONS(self):
        self._refuse(501, "ERR_UNSUP_REQ")

    def do_CONNECT(self):
        self.close_connection = True
        if self.headers["Proxy-Authorization"] != "Basic " + b64encode(f"knugi:{PASSWORD}".encode()).decode():
            self._refuse(407, "ERR_CACHE_ACCESS_DENIED")
            return
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        with suppress(OSError), self.server.tls.wrap_socket(self.connection, server_side=True) as opened:
            _BarringSquid(opened, self.client_address, self.server)

    def do_GET(self):
        self._refuse(403, "ERR_ACCESS_DENIED")

    def _refuse(self, status, error):
        self.send_response_only(status)
        for header in {"Server": "squid/5.7", "X-Squid-Error": f"{error} 0", "Connection": "close"}.items():
            self.send_header(*header)
        self.end_headers()


@pytest.fixture
def squid(tmp_path):
    """The proxy's address, and the bundle that trusts its authority."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "squid.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), _BarringSquid) as server:
        server.tls = server_context(authority, "127.0.0.1")
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://knugi:{PASSWORD}@127.0.0.1:{server.server_port}", str(tmp_path / "squid.pem")
        server.shutdown()
