from collections.abc import Mapping, Sequence

from wcwidth import wcswidth


def format_table(rows: Sequence[Mapping[str, object]]) -> str:
    """Columns that line up on a terminal, Japanese included."""
    if not rows:
        return "(none)"
    lines = [[name.upper() for name in rows[0]]]
    lines += [["-" if value in (None, "") else " ".join(str(value).split()) for value in row.values()] for row in rows]
    widths = [max(map(wcswidth, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(cell + " " * (width - wcswidth(cell)) for cell, width in zip(line, widths, strict=True)).rstrip()
        for line in lines
    )
