"""Sources."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code
from knugi.audit.codes.words import CORRECT_THE_SITEMAP
from knugi.messages import Message

_NOT_RETIRED = Message("%(reason)s Pages missing: %(count)s. No page is retired until the whole source is read.")

SOURCES = {
    # It lists another host's addresses in place of pages that are not gone.
    "source_other_host": Code(
        About.SOURCE,
        ERROR,
        Message("The source lists another host in place of the site"),
        Message(
            "It lists addresses at %(origin)s in place of pages such as %(url)s. They were not imported. "
            "Pages affected: %(count)s."
        ),
        Message(
            "Correct the site address in whatever writes the sitemap. If the site has moved, redirect the old pages, "
            "or confirm under Settings › URL source. Until then the old pages stay watched, also if you accept this."
        ),
        accepted_as=("origin",),
        asks_to_retire=True,
        client_title=Message("The sitemap or list of pages names another host"),
        client_advice=CORRECT_THE_SITEMAP,
        staging_advice={"": Message("Correct the site address in whatever writes the sitemap.")},
    ),
    # Many pages left it and still answer, or a sitemap of live pages came back empty or is no longer named.
    "source_lost_pages": Code(
        About.SOURCE,
        ERROR,
        Message("The source has lost pages that still answer"),
        Message("Pages that it no longer lists: %(count)s. Those that still answer, such as %(url)s, stay watched."),
        Message(
            "List the pages again. If they are meant to go, confirm under Settings › URL source, which retires them. "
            "Until then they stay watched, also if you accept this."
        ),
        asks_to_retire=True,
        client_title=Message("The sitemap or list of pages has lost pages that still exist"),
        client_advice=CORRECT_THE_SITEMAP,
        staging_advice={"": Message("List the pages again before the release, unless they are meant to go.")},
    ),
    # One of its sitemaps fails, all are empty, or a partial reading lacks many pages.
    "source_unreadable": Code(
        About.SOURCE,
        ERROR,
        Message("The source cannot be read in full"),
        _NOT_RETIRED,
        Message(
            "Mend the sitemap, or the index or robots.txt that names it. "
            "If the sitemaps have moved for good, give their new address under Settings › URL source."
        ),
        client_title=Message("The sitemap or list of pages cannot be read in full"),
        client_advice=CORRECT_THE_SITEMAP,
    ),
    # Any other partial reading, as when an entry is refused.
    "source_partial": Code(
        About.SOURCE,
        WARNING,
        Message("Part of the source was left out"),
        _NOT_RETIRED,
        Message("Correct or remove what the last sync's report names. It is under Settings › URL source."),
        about_monitoring=True,
    ),
}
