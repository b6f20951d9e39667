"""Read a whole file, or write one so that it appears whole or not at all."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import BinaryIO, cast

from knugi.messages import Refusal
from knugi.storage.addresses import Remote, locate, short_address


@contextmanager
def open_for_writing(address: str, data_dir: Path, *, confined: bool = False) -> Iterator[BinaryIO]:
    """The file takes its name, replacing any other, only when the block ends without an exception."""
    place = locate(address, data_dir, confined)
    address = short_address(address, data_dir) if confined else address
    try:
        with _write_remote(place) if isinstance(place, Remote) else _write_local(place) as file:
            yield file
    except OSError as error:
        raise Refusal("%(address)s cannot be written: %(cause)s.", address=address, cause=_cause(error)) from error


def read_bytes(address: str, data_dir: Path, *, limit: int, confined: bool = False) -> bytes:
    """The file's content, of which no more than one byte past `limit` is ever read."""
    place = locate(address, data_dir, confined)
    address = short_address(address, data_dir) if confined else address
    if isinstance(place, Remote):
        with _back_end(place) as back_end:
            data: bytes = back_end.read(place, limit + 1)
    else:
        try:
            with place.open("rb") as file:
                data = file.read(limit + 1)
        except OSError as error:
            raise Refusal("%(address)s cannot be read: %(cause)s.", address=address, cause=_cause(error)) from error
    if len(data) > limit:
        raise Refusal("%(address)s is larger than %(limit)s MB.", address=address, limit=f"{limit / 2**20:g}")
    return data


def _cause(error: Exception) -> str:
    return " ".join((getattr(error, "strerror", None) or str(error) or type(error).__name__).split()).rstrip(".")


@contextmanager
def _write_local(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():  # A pipe or a device is written to, never replaced.
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".knugi-{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # not every file system has locks
                fcntl.flock(file, fcntl.LOCK_EX)
                _clear_abandoned(draft)
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _clear_abandoned(draft: Path) -> None:
    """A draft that nobody has locked is a killed process's, unless it is so new that its lock is still to come."""
    just_now = draft.stat().st_mtime - 1
    for other in draft.parent.glob(".knugi-*.part"):
        with suppress(OSError):
            if other.stat().st_mtime < just_now:
                with other.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    other.unlink()


@contextmanager
def _write_remote(place: Remote) -> Iterator[BinaryIO]:
    """The server sees nothing until the content is complete, so a slow export cannot time a connection out."""
    with tempfile.NamedTemporaryFile() as file:
        yield cast(BinaryIO, file)
        file.flush()
        with _back_end(place) as back_end:
            back_end.upload(file.name, place)


@contextmanager
def _back_end(place: Remote) -> Iterator[ModuleType]:
    """Load the back end, and word its failures. The originals are not chained: they may quote a credential."""
    connection = place.connection
    back_end = import_module(f"knugi.storage.{connection.type}")
    try:
        yield back_end
    except Refusal:
        raise
    except TimeoutError:
        raise Refusal("The server of the connection %(name)s did not answer in time.", name=connection.name) from None
    except Exception as error:  # botocore, aiohttp and paramiko share no other base.
        values = {"name": connection.name, "path": place.path, "cause": connection.redact(_cause(error))[:300]}
        if isinstance(error, FileNotFoundError):
            raise Refusal("The connection %(name)s did not find %(path)s: %(cause)s.", **values) from None
        raise Refusal("The connection %(name)s failed on %(path)s: %(cause)s.", **values) from None
