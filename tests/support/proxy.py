"""Debian's tinyproxy on loopback, with a login."""

import re
import shutil
import socket
import subprocess
import time

import pytest

from knugi import config
from tests.support.needs import need

PASSWORD = "pr0xy-s3cret"


class Tinyproxy:
    def __init__(self, folder, *rules):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://knugi:{PASSWORD}@127.0.0.1:{self.port}"
        self._log, self._file = folder / f"{self.port}.log", folder / f"{self.port}.conf"
        lines = ["Listen 127.0.0.1", f"Port {self.port}", f"BasicAuth knugi {PASSWORD}", f'LogFile "{self._log}"']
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
