"""SFTP, only ever to a server whose host key the operator has given."""

import posixpath
import re
import secrets
import stat
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import paramiko
from fsspec.implementations.sftp import SFTPFileSystem
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from knugi.messages import Refusal
from knugi.storage.addresses import Remote
from knugi.storage.connections import Connection


class _Files(SFTPFileSystem):
    """fsspec's own `_connect` loads no known hosts, and waits for ever on a silent server."""

    cachable = False

    def _connect(self) -> None:
        self.client = self.ssh_kwargs["client"]
        timeout = self.ssh_kwargs["timeout"]
        watchdog = threading.Timer(timeout, self.client.close)
        watchdog.start()
        try:
            self.ftp = self.client.open_sftp()
        finally:
            watchdog.cancel()
        self.ftp.get_channel().settimeout(timeout)


class _RefuseUnknown(paramiko.MissingHostKeyPolicy):
    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        raise Refusal(
            "The host key of %(host)s is not known. Check that it is %(fingerprint)s, then set host_key.",
            host=hostname,
            fingerprint=key.fingerprint,
        )


def read(place: Remote, size: int) -> bytes:
    with _connect(place.connection) as files:
        _check_inside(files, place)
        with files.ftp.open(place.path, "rb") as file:
            # Asking ahead spares a round trip for every 32 KB.
            file.prefetch(min(size, file.stat().st_size), max_concurrent_requests=64)
            return file.read(size)


def upload(source: str, place: Remote) -> None:
    folder = posixpath.dirname(place.path)
    draft = posixpath.join(folder, f".knugi-{secrets.token_hex(8)}.part")
    with _connect(place.connection) as files:
        _check_inside(files, place)
        if not files.exists(folder or "."):
            files.makedirs(folder, exist_ok=True)
        try:
            files.ftp.put(source, draft)
            _replace(files, draft, place.path)
        except BaseException:
            with suppress(OSError, EOFError, paramiko.SSHException):
                files.ftp.remove(draft)
            raise


def _replace(files: _Files, draft: str, path: str) -> None:
    try:
        files.ftp.posix_rename(draft, path)
    except OSError:
        # Without OpenSSH's extension a rename cannot overwrite, so the old file steps aside until the new is in place.
        if not files.exists(path) or not stat.S_ISREG(files.ftp.stat(path).st_mode):
            files.ftp.rename(draft, path)
            return
        files.ftp.rename(path, f"{draft}.old")
        try:
            files.ftp.rename(draft, path)
        except OSError:
            files.ftp.rename(f"{draft}.old", path)
            raise
        files.ftp.remove(f"{draft}.old")


def _check_inside(files: _Files, place: Remote) -> None:
    """Have the server resolve symbolic links in as much of the path as exists."""
    root, path = place.connection.root, place.path
    while root and path.startswith(root) and path != root:
        with suppress(FileNotFoundError):
            if f"{files.ftp.normalize(path)}/".startswith(files.ftp.normalize(root).rstrip("/") + "/"):
                return
            raise Refusal(
                "The connection %(name)s reaches only what is under %(root)s.", name=place.connection.name, root=root
            )
        path = posixpath.dirname(path)


@contextmanager
def _connect(connection: Connection) -> Iterator[_Files]:
    settings, name = connection.settings, connection.name
    for key in ("private_key", "known_hosts"):
        if settings[key] and not connection.path(key).is_file():
            raise Refusal("In the connection %(name)s, %(key)s is not the path of a file.", name=name, key=key)
    with closing(paramiko.SSHClient()) as client:
        _trust(client, connection)
        try:
            client.connect(
                settings["host"],
                settings["port"],
                settings["username"],
                password=settings["password"] or None,
                key_filename=str(connection.path("private_key")) if settings["private_key"] else None,
                passphrase=settings["passphrase"] or None,
                allow_agent=False,
                look_for_keys=False,
                timeout=settings["timeout"],
                banner_timeout=settings["timeout"],
                auth_timeout=settings["timeout"],
                channel_timeout=settings["timeout"],
            )
        except paramiko.BadHostKeyException as error:
            raise Refusal(
                "The server of the connection %(name)s showed a different host key, %(fingerprint)s.",
                name=name,
                fingerprint=error.key.fingerprint,
            ) from None
        except paramiko.AuthenticationException:
            raise Refusal("The server refused the credentials of the connection %(name)s.", name=name) from None
        except paramiko.SSHException as error:
            if re.search("No existing session|protocol banner", str(error)):
                raise Refusal("The server of the connection %(name)s did not answer as SSH.", name=name) from None
            raise
        yield _Files(settings["host"], client=client, timeout=settings["timeout"])


def _trust(client: paramiko.SSHClient, connection: Connection) -> None:
    settings = connection.settings
    client.set_missing_host_key_policy(_RefuseUnknown())
    if settings["host_key"]:
        host = settings["host"] if settings["port"] == 22 else f"[{settings['host']}]:{settings['port']}"
        entry = None
        with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
            entry = HostKeyEntry.from_line(f"{host} {settings['host_key'].strip()}")
        if entry is None:
            raise Refusal(
                'The host_key of the connection %(name)s must look like "ssh-ed25519 AAAA...".', name=connection.name
            )
        client.get_host_keys().add(host, entry.key.get_name(), entry.key)
    elif settings["known_hosts"]:
        client.load_system_host_keys(str(connection.path("known_hosts")))
    else:
        client.load_system_host_keys()
