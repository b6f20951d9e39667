"""A throwaway Redis server on loopback, which forgets everything when it stops."""

import subprocess
from contextlib import suppress

import redis

from tests.support.installation import eventually, free_port


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()
        return False

    def listeners(self):
        """The Celery workers that wait for a message."""
        return sum(client["cmd"] == "brpop" for client in self.client.client_list())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()
