"""Finding out whether the browser works on this machine."""

from knugi.messages import Message
from knugi.rendering.installation import CANNOT_START, what_to_install


def try_browser() -> Message | None:
    """What to do about it, if it opens no page."""
    if advice := what_to_install():
        return advice
    from knugi.rendering.browser import browser

    try:
        browser.run(lambda context: context.new_page())
    except Exception:  # Playwright raises a bare Exception when its own process dies
        return CANNOT_START
    return None
