"""Asking for an import. The command, the console and the shell all start here."""

import zlib
from pathlib import Path
from typing import Any, BinaryIO

from django.conf import settings
from django.utils import timezone

from knugi.db.locking import exclusive
from knugi.messages import Message, Refusal
from knugi.models import Product, Task
from knugi.models.sources import Upload
from knugi.sources.addresses import check_source, is_path, is_web
from knugi.sources.formats import MAX_BYTES
from knugi.sources.formats.encodings import check_encoding
from knugi.sources.syncing import clear_uploads
from knugi.storage import read_bytes


class ImportRequest:
    """`source` is an address or an open file. Only the operator may name `files` by their paths.

    Making one does the slow part and refuses what could never work, so that `start` fits in a short transaction.
    """

    def __init__(
        self,
        product: Product,
        source: str | BinaryIO,
        *,
        files: bool = False,
        folder: str = "",
        name: str = "",
        column: str = "",
        encoding: str = "",
        follow_links: bool = False,
        keep: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._product = product
        self._data: bytes | None = None
        self._options: dict[str, Any] = {"column": column, "follow_links": follow_links}
        self._options |= {"encoding": check_encoding(encoding), "keep": keep, "dry_run": dry_run}
        if not isinstance(source, str):
            self._hold(name, source.read(MAX_BYTES + 1))
        elif files and is_path(source) and not keep:
            data = read_bytes(source, settings.DATA_DIR, limit=MAX_BYTES)
            self._hold(str(Path(source).expanduser().absolute()), data)
        else:
            self._options |= {"source": check_source(source, files=files, folder=folder), "confined": not files}
        if keep and self._data is not None:
            raise Refusal("Only an address or a path can be kept as the source, since it must be read again.")
        if follow_links and not is_web(self._options.get("source", "")):
            raise Refusal("Links can be followed only from a web address.")

    def start(self, owner: Any = None) -> Task:
        clear_uploads(timezone.now())
        with exclusive():
            task = Task.objects.create(kind=Task.Kind.IMPORT, product=self._product, owner=owner, options=self._options)
            if self._data is not None:
                Upload.objects.create(task=task, data=self._data)
        return task

    def _hold(self, name: str, data: bytes) -> None:
        if len(data) > MAX_BYTES:
            raise Refusal("The file is larger than %(limit)s MB. Split it up.", limit=MAX_BYTES // 2**20)
        self._options["file"] = name.encode(errors="replace").decode().replace("\0", "")
        self._data = zlib.compress(data, 1)


def awaits_confirmation(task: Task) -> bool:
    is_preview = task.state == Task.State.SUCCEEDED and task.options.get("dry_run")
    return bool(is_preview and Upload.objects.filter(task=task).exists())


def preview_again(task: Task, encoding: str) -> Task:
    """A new preview of the same file or address, read in another encoding."""
    upload = Upload.objects.filter(task=task).first() if awaits_confirmation(task) else None
    if upload is None or ("file" in task.options and upload.original is None):
        raise Refusal("This preview is no longer kept. Start the import again.")
    options = task.options | {"encoding": check_encoding(encoding)}
    with exclusive():
        again = Task.objects.create(kind=task.kind, product=task.product, owner=task.owner, options=options)
        if upload.original is not None:
            Upload.objects.create(task=again, data=upload.original)
    return again


def confirm(task: Task) -> None:
    """Add exactly what a preview found, without reading its source again. A second click changes nothing."""
    with exclusive():
        task.refresh_from_db()
        if task.options.get("confirmed"):
            return
        if not awaits_confirmation(task):
            raise Refusal("This preview is no longer kept. Start the import again.")
        task.options |= {"dry_run": False, "confirmed": True}
        task.output |= {"concluded": False}
        task.state, task.done, task.started_at, task.finished_at = Task.State.QUEUED, 0, None, None
        task.save()
        task.log(Message("The preview was confirmed."))
