"""The packed links of release 0.2.0, moved to other ports and days. They hold addresses compressed and hashed.

The format is written out here because it is the release's, whatever today's code does with links.
"""

import struct
import sys
from hashlib import blake2b
from itertools import pairwise
from zlib import crc32

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GAIN = struct.Struct("<4sI")


def repack_links(tables, reword, seconds):
    """Change the rows of `page_links` and `link_blocks`: `reword` each line, and put each gain `seconds` later."""
    old_blocks = {row["digest"]: zstd.decompress(row["data"]).decode() for row in tables["link_blocks"]}
    new_blocks = {}
    for row in tables["page_links"]:
        old = [line for (digest,) in struct.iter_unpack("<q", row["blocks"]) for line in old_blocks[digest].split("\n")]
        new = [reword(line) for line in old]
        blocks = _blocks(new)
        new_blocks |= {(row["product_id"], digest): data for digest, data in blocks.items()}
        targets = dict(zip(map(_target, old), map(_target, new), strict=True))
        gains = _GAIN.iter_unpack(row["gained"])
        row["blocks"] = struct.pack(f"<{len(blocks)}q", *blocks)
        row["targets"] = b"".join(targets.values())
        row["gained"] = b"".join(_GAIN.pack(targets[target], at + seconds) for target, at in gains)
    tables["link_blocks"] = [
        {"id": number, "product_id": product, "digest": digest, "data": data}
        for number, ((product, digest), data) in enumerate(new_blocks.items(), 1)
    ]


def _target(line):
    return crc32(line.split("\t")[1].encode()).to_bytes(4)


def _blocks(lines):
    """By digest. A block ends after a line whose target's hash says so."""
    ends = [end for end, line in enumerate(lines[:-1], 1) if _target(line)[0] % 16 == 0]
    texts = ["\n".join(lines[start:end]).encode() for start, end in pairwise([0, *ends, len(lines)]) if end]
    return {int.from_bytes(blake2b(text, digest_size=8).digest(), signed=True): zstd.compress(text) for text in texts}
