"""Matching text against a pattern in which `*` stands for anything."""


def matches_wildcards(parts: list[str], text: str, *, to_end: bool) -> bool:
    """Whether the text starts with the pattern, or with `to_end` is all of it. `parts` is the pattern split at `*`.

    Taking each part at its first place is enough, so no pattern can make this backtrack.
    """
    if not text.startswith(parts[0]):
        return False
    position = len(parts[0])
    for part in parts[1:]:
        if (found := text.find(part, position)) < 0:
            return False
        position = found + len(part)
    return not to_end or (text.endswith(parts[-1]) if len(parts) > 1 else position == len(text))
