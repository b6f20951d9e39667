"""The browser check."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code, Confirmed, Harm
from knugi.messages import Message

_READ_THE_CONSOLE = Message(
    "Open the page in a browser and read its console. Look for a script that fails, or a style that hides the page."
)

BROWSER = {
    # The browser refuses a stylesheet or script that it used to run, for its integrity, its type, its origin or a
    # Content-Security-Policy, or no longer lets any analytics tag report.
    "browser_refuses": Code(
        About.VISIT,
        ERROR,
        Message("Browsers refuse a stylesheet or script"),
        Message("The browser refuses what it used to run. It says: “%(message)s”"),
        Message("Correct what the message names: the integrity attribute, the file’s headers or the page’s policy."),
        harm=Harm.PAGE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("Browsers refuse a stylesheet or script on %(pages)s"),
    ),
    # Next to no text is to be seen, or a loading screen stays in front of it.
    "browser_blank": Code(
        About.VISIT,
        ERROR,
        Message("The page is blank in a browser"),
        Message("The page is sent, but a visitor sees next to nothing."),
        _READ_THE_CONSOLE,
        harm=Harm.PAGE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("%(pages)s are blank in a browser"),
    ),
    # Its own text can no longer be seen or unfolded, though it has not left the HTML.
    "browser_text_lost": Code(
        About.VISIT,
        ERROR,
        Message("The page has lost its text in a browser"),
        Message("The page is sent as before, but a visitor no longer sees its own text."),
        _READ_THE_CONSOLE,
        may_be_intended=True,
        harm=Harm.PAGE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("%(pages)s lost their text in a browser"),
    ),
    # Most of its styles no longer apply, and no others have taken their place.
    "browser_styles_lost": Code(
        About.VISIT,
        ERROR,
        Message("The page has lost its styles"),
        Message("The browser draws the page without most of its styles."),
        Message("Check that the page still names its stylesheets, that they are whole, and that they fit its markup."),
        may_be_intended=True,
        harm=Harm.PAGE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("%(pages)s lost their styles"),
    ),
    # A script has come to send the visitor to a host that is not the site's.
    "script_sends_away": Code(
        About.VISIT,
        ERROR,
        Message("A script sends visitors to another site"),
        Message("A script sends the visitor to %(url)s."),
        Message(
            "Unless you added the script, the site may have been tampered with. Do not open that address. Find the "
            "script, restore the site from a clean copy, and change its passwords."
        ),
        may_be_intended=True,
        harm=Harm.SITE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("A script sends the visitors of %(pages)s to another site"),
    ),
    # A script has come to send the visitors of two pages of a group to other pages of the site.
    "script_moves_on": Code(
        About.VISIT,
        ERROR,
        Message("A script sends visitors to other pages"),
        Message("A script sends the visitor to %(url)s."),
        Message("Search engines follow it too, and drop these pages. Offer a link in its place."),
        may_be_intended=True,
        harm=Harm.PAGE,
        confirmed=Confirmed.ALWAYS,
        headline=Message("A script sends the visitors of %(pages)s to other pages"),
    ),
    # A page that the browser used to open passes a limit of rendering, or crashes it.
    "browser_failed": Code(
        About.VISIT,
        WARNING,
        Message("The browser cannot open the page"),
        Message("%(failure)s What visitors see is not checked meanwhile."),
        Message("Open the page in a browser and look for a script that never ends. Search engines may give up too."),
        confirmed=Confirmed.ALWAYS,
        is_doubtful=lambda values: True,  # a busy machine can cause it
        unseen=True,
    ),
}
