"""Origins in which a `*` stands for one label of the host name, as in https://*.preview.example.com."""

from knugi.messages import Refusal
from knugi.net.urls import host_of, normalise, origin_of, target_of

# Takes the place of a `*` while the rest is checked as a URL.
_ANY = "any--label"


def parse_origin_pattern(text: str) -> str:
    """The form to store. Without a scheme it is https."""
    text = text.strip()
    url = normalise((text if "://" in text else f"https://{text}").replace("*", _ANY))
    if target_of(url) != "/":
        raise Refusal("Give a host without a path, such as staging.example.com.")
    labels = host_of(url).replace(_ANY, "*").rstrip(".").split(".")
    if any("*" in label and label != "*" for label in labels) or "*" in labels[-2:]:
        raise Refusal("A * stands for one whole label in front of your domain, as in *.preview.example.com.")
    return origin_of(url).replace(_ANY, "*")


def matches_origin(pattern: str, url: str) -> bool:
    """The scheme and the port of the normalised URL must be the pattern's too."""
    (scheme, wanted), (its_scheme, given) = (origin_of(each).split("://") for each in (pattern, url))
    labels, its_labels = wanted.split("."), given.split(".")
    is_alike = scheme == its_scheme and len(labels) == len(its_labels)
    return is_alike and all(label in ("*", its) for label, its in zip(labels, its_labels, strict=True))
