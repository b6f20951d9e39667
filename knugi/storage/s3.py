"""Amazon S3 and compatible stores. An object appears only once its upload is complete."""

import mimetypes

from s3fs import S3FileSystem

from knugi.storage.addresses import Remote
from knugi.storage.connections import Connection

PART_BYTES = 8 * 2**20


def read(place: Remote, size: int) -> bytes:
    try:
        return _connect(place.connection).cat_file(_key(place), start=0, end=size)
    except OSError as error:
        if "InvalidRange" in str(error.__cause__):  # The object is empty.
            return b""
        raise


def upload(source: str, place: Remote) -> None:
    content_type = mimetypes.guess_type(place.path)[0] or "application/octet-stream"
    files = _connect(place.connection)
    files.put_file(source, _key(place), chunksize=PART_BYTES, max_concurrency=2, ContentType=content_type)


def _key(place: Remote) -> str:
    return f"{place.connection.server}/{place.path}"


def _connect(connection: Connection) -> S3FileSystem:
    settings = connection.settings
    files = S3FileSystem(
        key=settings["access_key_id"] or None,
        secret=settings["secret_access_key"] or None,
        token=settings["session_token"] or None,
        endpoint_url=settings["endpoint_url"] or None,
        client_kwargs={"region_name": settings["region"] or None},
        config_kwargs={
            "connect_timeout": settings["timeout"],
            "read_timeout": settings["timeout"],
            "retries": {"mode": "standard", "total_max_attempts": 2},
        },
        skip_instance_cache=True,
    )
    files.retries = 1  # Its own attempts would multiply botocore's.
    return files
