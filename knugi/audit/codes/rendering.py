"""Rendering."""

from knugi.audit.codes.code import WARNING, About, Code, Confirmed
from knugi.audit.codes.words import FIELDS, cause_words
from knugi.messages import Message

RENDERING = {
    # Rendering the page passed a limit or crashed, or one of its requests was answered with 429, `Retry-After` or a
    # challenge.
    "render_failed": Code(
        About.RENDERING,
        WARNING,
        Message("The page cannot be rendered"),
        Message("%(failure)s Its content is not checked meanwhile."),
        Message("Open the page in a browser and look for a script that never ends. Search engines may give up too."),
        confirmed=Confirmed.ALWAYS,
        spreads=True,
        unseen=True,
    ),
    # A rendered page runs a script of over 2 MB uncompressed, which Googlebot would cut.
    "script_too_long": Code(
        About.RENDERING,
        WARNING,
        Message("Google reads only part of a script"),
        Message("%(url)s is larger than 2 MB uncompressed. Googlebot fetches no more than that, so it cannot run it."),
        Message("Split the script into smaller files. Until then Google may not see what it adds to the page."),
    ),
    # The product is to be rendered, and there is no browser.
    "render_unavailable": Code(
        About.SITE,
        WARNING,
        Message("Pages are not being rendered"),
        Message("%(advice)s"),
        Message("Until then pages are read as they are sent, and what their scripts add is not checked."),
        about_monitoring=True,
        unseen=True,
    ),
}

FAILURES = {
    "timeout": Message("Its scripts or requests did not finish in time."),
    "crashed": Message("It crashed the browser."),
    "memory": Message("It takes more memory than a rendering may."),
    "too_much": Message("It asks for more requests or bytes than a rendering may take."),
    "proxy": Message("Knugi’s proxy cannot be used."),
    "refused": Message("One of its requests was answered with a request to pause or a firewall’s challenge."),
}

PARTS = {name: FIELDS[name] for name in ("title", "description", "h1", "canonical", "robots", "refresh")} | {
    "hreflang": Message("hreflang"),
    "structured": Message("Structured data"),
    "watch": Message("Watched fields"),
    "text": Message("Text (bytes)"),
    "links": Message("Links within the site"),
}


def request_words(why: str) -> Message:
    """`why` is a status, or a fetch's cause or outcome."""
    if why.isdigit():
        return Message("It answered with status %(status)s.", status=why)
    return Message("robots.txt bars it.") if why == "robots_blocked" else cause_words(why, "")


def with_diagnosis(sentence: Message, error: str, request: list[str]) -> Message:
    if error:
        sentence = Message("%(sentence)s Script error: “%(error)s”.", sentence=sentence, error=error)
    if request:
        values = {"sentence": sentence, "url": request[0], "why": request_words(request[1])}
        sentence = Message("%(sentence)s Failed request: %(url)s (%(why)s)", **values)
    return sentence
