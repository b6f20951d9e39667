"""Check an address and find the place that it means. Nothing here touches the network."""

import os
import re
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from knugi.messages import Refusal
from knugi.storage.connections import Connection, read_connections

LIBRARIES = {"s3": "s3fs", "sftp": "paramiko"}
REMOTE = re.compile(r"(?P<type>[a-z][a-z0-9+.-]+):/+(?P<server>[^/]*)/?(?P<path>.*)", re.IGNORECASE)
PLACEHOLDER = re.compile(r"\{[^{}]*\}|[{}]")


@dataclass(frozen=True)
class Remote:
    connection: Connection
    path: str  # The whole key in the bucket, or the path on the server.


def check_address(address: str, data_dir: Path, *, confined: bool = False, folder: str = "") -> str:
    """Refuse an address that could never work, and return the form to store: a path is made absolute.

    `confined` is for whatever comes from the console: only connections and the data folder's `exports/`, or just
    one `folder` in each.
    """
    place = locate(address, data_dir, confined, folder)
    _check_placeholders(address)
    return address.strip() if isinstance(place, Remote) else str(place)


def short_address(address: str, data_dir: Path, folder: str | None = None) -> str:
    """For showing a file in `exports/`: its path from the data folder, or from a `folder` in which paths start."""
    exports = data_dir.absolute() / "exports"
    if not address.startswith(f"{exports}/"):
        return address
    if folder is not None and address.startswith(f"{exports / folder}/"):
        return address.removeprefix(f"{exports / folder}/")
    return address.removeprefix(f"{exports.parent}/")


def fill_address(address: str, *, day: date, task: int) -> str:
    _check_placeholders(address)
    return address.replace("{date}", f"{day:%Y-%m-%d}").replace("{task}", str(task))


def _check_placeholders(address: str) -> None:
    for found in PLACEHOLDER.findall(address):
        if found not in ("{date}", "{task}"):
            raise Refusal("%(found)s is not a placeholder. Use {date} or {task}.", found=found)


def locate(address: str, data_dir: Path, confined: bool, folder: str = "") -> Path | Remote:
    address = address.strip()
    if address.lower().startswith("file:///"):
        address = unquote(address[len("file://") :])
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", address):
        raise Refusal("The address holds a control character.")
    if match := REMOTE.fullmatch(address):
        remote = _remote(match["type"].lower(), match["server"], match["path"], data_dir)
        if confined and folder and not remote.path.startswith(f"{remote.connection.root}{folder}/"):
            start = f"{remote.connection.type}://{remote.connection.name}/{folder}/"
            raise Refusal("Other teams use this connection too, so the address must start with %(start)s", start=start)
        return remote
    _check_file_name(address)
    if not confined:
        return Path(os.path.expanduser(address)).absolute()  # noqa: PTH111 (Path's raises on an unknown user)
    bounds = Path("exports", folder)
    root = data_dir.absolute() / bounds
    path = root / address.removeprefix(f"{bounds}/").removeprefix("exports/")
    if Path(os.path.realpath(root)) not in Path(os.path.realpath(path)).parents or ".." in Path(address).parts:
        raise Refusal("From the console, a path must lie inside the data folder's exports/%(folder)s.", folder=folder)
    return path


def _check_file_name(path: str) -> None:
    if path.rpartition("/")[2] in ("", ".", ".."):
        raise Refusal("The address must end in the name of a file.")


def _remote(kind: str, server: str, path: str, data_dir: Path) -> Remote:
    if kind not in LIBRARIES:
        raise Refusal("The address must be a path, or start with s3:// or sftp://.")
    named = re.fullmatch(r"([\w.-]+)(?::(\d{1,5}))?", server)
    if not named or "?" in path or (named[2] and "@" in path):
        raise Refusal("An address holds only a connection's name and a path. Credentials go in connections.toml.")
    _check_file_name(path)
    if "\\" in path or {"", ".", ".."} & set(path.split("/")):
        raise Refusal('A remote path must not hold "..", ".", "//" or a backslash.')
    if find_spec(LIBRARIES[kind]) is None:
        raise Refusal(
            "%(type)s:// addresses need a library: pip install %(library)s", type=kind, library=LIBRARIES[kind]
        )

    name, port = named.groups()
    connections = [connection for connection in read_connections(data_dir) if connection.type == kind]
    if on_server := [c for c in connections if c.server == name and (not port or c.settings.get("port") == int(port))]:
        return _by_server(on_server, path if kind == "s3" else f"/{path}")
    for connection in connections:
        if connection.name == server:
            return Remote(connection, connection.root + path)
    raise Refusal("connections.toml has no %(type)s connection for %(name)s.", type=kind, name=name)


def _by_server(connections: list[Connection], path: str) -> Remote:
    """An address as other programs write it has the whole path, and takes the narrowest connection that covers it."""
    covering = [connection for connection in connections if path.startswith(connection.root)]
    if not covering:
        raise Refusal(
            "The connection %(name)s reaches only what is under %(root)s.",
            name=connections[0].name,
            root=connections[0].root,
        )
    root = max((connection.root for connection in covering), key=len)
    narrowest = [connection for connection in covering if connection.root == root]
    if len(narrowest) > 1:
        names = ", ".join(connection.name for connection in narrowest)
        raise Refusal("Several connections fit this address: %(names)s. Put one's name in the address.", names=names)
    return Remote(narrowest[0], path)
