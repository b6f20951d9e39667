"""Places that jobs and commands read and write: a path, or `s3://` or `sftp://` with a named connection."""

from knugi.storage.addresses import check_address, fill_address, short_address
from knugi.storage.files import open_for_writing, read_bytes

__all__ = ["check_address", "fill_address", "open_for_writing", "read_bytes", "short_address"]
