"""A 200 that is not the page."""

from knugi.audit.codes.code import ERROR, About, Code, Harm
from knugi.messages import Message

_TEXT = Message("Page text")

WRONG_PAGE = {
    # The answer is empty, or a shell with next to no text.
    "page_empty": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page is empty"),
        Message("The page answers 200 with next to no text."),
        Message(
            "Look for a failure in the server’s log. Where the server should draw the page, it may have left "
            "that to the browser."
        ),
        harm=Harm.PAGE,
        headline=Message("%(pages)s are now empty"),
        compares=_TEXT,
    ),
    # The menus remain and its own text is gone, or a page of links has lost them all.
    "text_lost": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page has lost its text"),
        Message("The menus are still there, but the page’s own text is gone."),
        Message("Check the template and the data that fills it."),
        may_be_intended=True,
        harm=Harm.PAGE,
        headline=Message("%(pages)s lost their text"),
        compares=_TEXT,
    ),
    # It says "not found".
    "soft_404": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page says “not found”, with status 200"),
        Message("A notice that the page was not found stands in its place: “%(after)s”"),
        Message("Restore the page. If it is meant to be gone, answer 404 or redirect to its successor."),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now say “not found”, with status 200"),
        compares=_TEXT,
    ),
    # It shows a maintenance notice.
    "maintenance_page": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page shows a maintenance notice, with status 200"),
        Message("A maintenance notice stands in the page’s place: “%(after)s”"),
        Message("End the maintenance mode. While it lasts, answer 503, or search engines will index the notice."),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now show a maintenance notice"),
        compares=_TEXT,
        unseen=True,
    ),
    # It asks for a password.
    "login_page": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page asks for a login"),
        Message("A login form stands in the page’s place: “%(after)s”"),
        Message("Make the page public again. Search engines do not log in."),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now ask for a login"),
        compares=_TEXT,
    ),
    # It shows a server's error message.
    "server_error_page": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page shows a server’s error, with status 200"),
        Message("An error message stands in the page’s place: “%(after)s”"),
        Message(
            "Mend the error that the message names. A failed page should answer 500, and keep its details to the log."
        ),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now show a server’s error"),
        compares=_TEXT,
        unseen=True,
    ),
    # It has the content of another page of the product.
    "other_page": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page shows another page’s content"),
        Message("The page’s own content is gone, and it shows that of %(url)s."),
        Message(
            "Check the routes, the rewrite rules and the cache’s keys. If the pages were merged, redirect this one."
        ),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now show another page’s content"),
        compares=_TEXT,
    ),
    # Its text, its title and the site's menus have all given way to something else.
    "page_replaced": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("Something else stands in the page’s place"),
        Message("The page’s text, its title and the site’s menus are all gone. It now says: “%(after)s”"),
        Message("Check that the domain still leads to the right server and site."),
        may_be_intended=True,
        harm=Harm.PAGE,
        compares=_TEXT,
    ),
    # It was HTML, and is sent as another type.
    "page_not_html": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page is no longer HTML"),
        Message("The page was HTML, and is now sent as %(type)s."),
        Message("Send it with the Content-Type text/html."),
        may_be_intended=True,
        harm=Harm.PAGE,
        compares=_TEXT,
    ),
    # Its text is not in the encoding that it declares, or has turned into question marks.
    "text_garbled": Code(
        About.WRONG_PAGE,
        ERROR,
        Message("The page’s text is garbled"),
        Message("The text is not in the encoding that the page declares: “%(after)s”"),
        Message("Make the charset of the Content-Type header, that of the meta tag and that of the database agree."),
        harm=Harm.PAGE,
        headline=Message("%(pages)s are now garbled"),
        compares=_TEXT,
    ),
}
