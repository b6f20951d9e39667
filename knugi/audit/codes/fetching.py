"""Hosts and answers."""

from collections.abc import Mapping
from typing import Any

from knugi.audit.codes.code import ERROR, NOTICE, WARNING, About, Code, Explains, Harm
from knugi.audit.codes.words import CORRECT_THE_SITEMAP
from knugi.messages import Message

PASSWORD_ADVICE = Message(
    "The page asks for a password. For a staging site, enter it as the product’s access secret. If the page should be "
    "public, take the password off."
)
_RESTORE_OR_REDIRECT = Message(
    "Restore the page. If it is meant to be gone, redirect it to its successor and update its links."
)


def _keeps_its_address(values: Mapping[str, Any]) -> bool:
    """The page has only gained https, www or a final slash."""
    return values.get("towards") == ""


FETCHING = {
    # robots.txt gives no answer, 429 or 5xx for long enough, or the host has kept Knugi away for 45 minutes.
    "host_down": Code(
        About.OUTAGE,
        ERROR,
        Message("%(key)s is down"),
        Message("%(key)s is down, so its pages are not being crawled. %(cause)s"),
        Message("Check that the site is up and that no firewall blocks Knugi. Its pages stay due for the next pass."),
        harm=Harm.SITE,
        client_advice=Message("Check that the site is up, and that no firewall turns crawlers away."),
    ),
    # robots.txt redirects to another address, and that one fails for long enough.
    "host_redirect_failing": Code(
        About.OUTAGE,
        ERROR,
        Message("%(key)s redirects to a host that fails"),
        Message("%(key)s redirects to %(target)s, which fails, so its pages are not being crawled. %(cause)s"),
        Message("Correct or remove the redirect, or bring its target up. The pages stay due for the next pass."),
        harm=Harm.SITE,
        client_advice=Message("Correct or remove the redirect, or bring its target up."),
    ),
    # The host failed too briefly to be told. It is stored as resolved, with its times.
    "short_outage": Code(
        About.HOST,
        NOTICE,
        Message("%(key)s was down for a moment"),
        Message("%(key)s stopped answering, and answered again within %(seconds)s seconds."),
        Message("Nothing need be done if it was restarted or deployed at that time."),
    ),
    # Three short outages in seven days.
    "host_unsteady": Code(
        About.HOST,
        WARNING,
        Message("%(key)s keeps going down"),
        Message("Short outages of %(key)s in the last seven days: %(count)s."),
        Message("Look in the server’s log for restarts and overload at those times."),
    ),
    # The host's certificate is refused.
    "host_certificate": Code(
        About.OUTAGE,
        ERROR,
        Message("The certificate of %(key)s is not valid"),
        Message("The certificate of %(key)s was refused, so none of its pages was crawled. %(cause)s"),
        Message("Install a current certificate for this host name, with its intermediate certificates."),
        harm=Harm.SITE,
    ),
    # The TLS handshake with the host fails, as when it offers only RSA key exchange.
    "host_tls": Code(
        About.OUTAGE,
        ERROR,
        Message("No secure connection to %(key)s can be set up"),
        Message("The TLS handshake with %(key)s failed, so none of its pages was crawled. %(cause)s"),
        Message("Browsers may still open the site. Have its server offer TLS 1.2 or later with ECDHE key exchange."),
        harm=Harm.SITE,
    ),
    # Knugi's proxy is down, refuses the login or bars the host.
    "proxy_failed": Code(
        About.OUTAGE,
        ERROR,
        Message("Knugi cannot get through its proxy"),
        Message("%(origin)s was not crawled, though it may well be up. %(cause)s"),
        Message("Check the proxy, its rules and the login in KNUGI_PROXY_URL. The pages stay due for the next pass."),
        about_monitoring=True,
    ),
    # The certificate expires within 14 days.
    "certificate_expiring": Code(
        About.HOST,
        WARNING,
        Message("The certificate of %(key)s expires soon"),
        Message("The certificate of %(key)s expires on %(expires)s."),
        Message("Renew the certificate, and check why automatic renewal has not done so."),
        accepted_as=("expires",),
    ),
    # DNS, connection, TLS, a timeout or a damaged answer, after retries.
    "unreachable": Code(
        About.FAILURE,
        ERROR,
        Message("The page cannot be fetched"),
        Message("%(url)s could not be fetched. %(cause)s"),
        Message("Open the page in a browser, and look for this request in the server’s log."),
        accepted_as=("cause",),
        harm=Harm.PAGE,
        headline=Message("%(pages)s can no longer be fetched"),
        unseen=True,
    ),
    # A certificate is refused on the way to the page.
    "certificate_invalid": Code(
        About.FAILURE,
        ERROR,
        Message("The certificate is not valid"),
        Message("The certificate at %(url)s was refused. %(cause)s"),
        Message("Install a current certificate for this host name, with its intermediate certificates."),
        harm=Harm.PAGE,
    ),
    # A loop, more than 10 redirects, or a target that is no web address.
    "redirect_broken": Code(
        About.FAILURE,
        ERROR,
        Message("The redirect leads nowhere"),
        Message("The redirects were given up at %(url)s. %(cause)s"),
        Message("Make the page redirect straight to an address that answers."),
        harm=Harm.PAGE,
        fields=("status", "redirect"),
    ),
    # The body of an HTML page is over 15 MiB.
    "too_large": Code(
        About.FAILURE,
        ERROR,
        Message("The page is too large"),
        Message("%(url)s is larger than the 15 MB that Knugi reads."),
        Message("Make the page smaller, or remove it from the product if it is a download."),
        harm=Harm.PAGE,
        client_advice=Message("Make the page smaller."),
        staging_advice={"": Message("Make the page smaller before the release.")},
    ),
    # The page or its target is at an address that Knugi may not fetch.
    "address_blocked": Code(
        About.FAILURE,
        ERROR,
        Message("The address is not public"),
        Message("%(url)s is at a private or reserved address, so it was not fetched."),
        Message(
            "Correct the redirect or the DNS record. To crawl an internal site, add its network to "
            "KNUGI_ALLOW_NETWORKS."
        ),
        accepted_as=("url",),
        harm=Harm.PAGE,
        client_advice=Message("Correct the redirect or the DNS record, so that it leads to a public address."),
    ),
    # The final answer is not 2xx, or is 204. All 5xx are one cause. A page that was deleted on purpose is a change.
    "http_error": Code(
        About.FAILURE,
        ERROR,
        Message("The page answers %(key)s"),
        Message("%(url)s answered with status %(status)s."),
        Message(
            "Restore the page, or redirect it to its successor. If it is meant to be gone, remove it from the product."
        ),
        harm=Harm.PAGE,
        headline=Message("%(pages)s now answer %(key)s"),
        fields=("status", "final_status"),
        client_advice=_RESTORE_OR_REDIRECT,
        staging_advice={
            "": Message(
                "The page works on production. Find this request in staging’s log, and mend it before the release."
            ),
            **dict.fromkeys(
                ("401", "403"), Message("Staging turns visitors away from this page. Open it before the release.")
            ),
            **dict.fromkeys(
                ("404", "410"),
                Message("Staging lacks this page. Add it to the release, or redirect it to its successor."),
            ),
        },
    ),
    # robots.txt bars Knugi but not Googlebot, from the page or a redirect's target.
    "knugi_blocked": Code(
        About.ANSWER,
        WARNING,
        Message("robots.txt keeps Knugi out"),
        Message("robots.txt bars Knugi from %(url)s, so the page was not checked."),
        Message("Allow the user agent Knugi in robots.txt."),
        about_monitoring=True,
        unseen=True,
    ),
    # A page that answered itself now redirects.
    "became_redirect": Code(
        About.REDIRECT,
        WARNING,
        Message("The page now redirects"),
        Message("The page used to answer itself, and now redirects to %(url)s (status %(status)s)."),
        Message("If the move is intended, list the new address instead. Otherwise remove the redirect."),
        accepted_as=("url",),
        harm=Harm.PAGE,
        spreads=True,
        spreads_by="towards",
        is_harmless=_keeps_its_address,
        headline=Message("%(pages)s now redirect"),
        fields=("status", "redirect"),
        staging_advice={"": Message("If the move is not intended, remove the redirect before the release.")},
        explains=Explains.UNFIT_TARGET,
    ),
    # The redirects come back to an address, and end only once a cookie is sent. Googlebot keeps none.
    "cookie_required": Code(
        About.ANSWER,
        WARNING,
        Message("The page needs a cookie"),
        Message("The redirects go round until a cookie is sent. Googlebot keeps no cookies, so it may meet a loop."),
        Message("Serve the page to visitors who send no cookie."),
        reads="needs_cookie",
    ),
    # Two or more redirects.
    "redirect_chain": Code(
        About.ANSWER,
        WARNING,
        Message("The page redirects more than once"),
        Message("It takes %(hops)s redirects to reach %(url)s."),
        Message("Redirect straight to the final address."),
        accepted_as=("url",),
        fields=("status", "redirect"),
    ),
    # A firewall such as Cloudflare or AWS WAF answers with its challenge. Those pages get the outcome `challenged`, and
    # are not judged. It resolves when each of them has been read again.
    "host_challenged": Code(
        About.HOST,
        ERROR,
        Message("A firewall keeps Knugi out of %(key)s"),
        Message("%(firewall)s answered with a challenge in the place of %(url)s. Such pages are not checked."),
        Message(
            "In the firewall, let requests with a secret header pass, and enter that header as the product’s "
            "access secret. Or allow the IP address of Knugi’s server. Check that Googlebot is let in too."
        ),
        harm=Harm.SITE,
        client_title=Message("A firewall blocks the checks of %(key)s"),
        client_advice=Message("Let the checks through the firewall, and make sure that Googlebot is let in too."),
        unseen=True,
    ),
    # Pages are sent as empty shells, and not rendered. It stands in for their missing or shared titles, descriptions
    # and h1s.
    "drawn_by_script": Code(
        About.SITE,
        WARNING,
        Message("The site is drawn by script"),
        Message("Pages that are sent without their content, such as %(url)s: %(count)s."),
        Message(
            "To check what their scripts add, set the product’s rendering to “Where scripts change what matters” "
            "(--render auto). Search engines read such pages later and less surely: consider drawing them on the "
            "server."
        ),
        hides=("title_missing", "description_missing", "h1_missing"),
        client_advice=Message("Search engines read such pages later and less surely. Draw them on the server."),
    ),
    # The sitemap's top file used to list pages, and now fails, is no sitemap or lists nothing.
    "sitemap_broken": Code(
        About.SITE,
        ERROR,
        Message("The sitemap can no longer be read"),
        Message("%(reason)s"),
        Message(
            "Mend the sitemap. If it has moved, give its new address in robots.txt and under Settings › URL source."
        ),
        client_advice=CORRECT_THE_SITEMAP,
    ),
    # The `http://`, `www.` or bare address used to redirect, and now fails, answers itself or leads elsewhere.
    "site_redirect_lost": Code(
        About.SITE,
        ERROR,
        Message("Another address of the site no longer redirects as it did"),
        Message("%(url)s used to redirect to %(before)s. %(reason)s"),
        Message("Restore the redirect. Links and bookmarks still use that address."),
    ),
}
