"""Clicks from search."""

from knugi.audit.codes.code import WARNING, About, Code, Harm
from knugi.messages import Message

SEARCH_CONSOLE = {
    # Three final days in a row have at most half the usual clicks of their weekdays, unlike the year before.
    "clicks_fell": Code(
        About.SITE,
        WARNING,
        Message("Clicks from search have fallen"),
        Message(
            "From %(start)s to %(end)s the site had %(clicks)s clicks, where %(usual)s were usual on those weekdays."
        ),
        Message(
            "See in Search Console which pages and queries lost clicks, and look at the incidents and site changes of "
            "those days. Holidays and changes at Google can also cause a fall."
        ),
        harm=Harm.SITE,
    ),
}
