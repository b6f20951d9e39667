"""Findings about hosts, answers and redirects, and about what keeps Knugi from seeing a site."""

from knugi.audit.codes.code import ERROR, WARNING, Code
from knugi.messages import Message

PASSWORD_ADVICE = Message(
    "The page asks for a password. For a staging site, enter it as the product’s access secret. If the page should be "
    "public, take the password off."
)

FETCHING = {
    "host_down": Code(
        ERROR,
        Message("%(key)s is down"),
        Message("%(key)s gave no robots.txt, so none of its pages was crawled. %(cause)s"),
        Message("Check that the site is up and that no firewall blocks Knugi. Its pages stay due for the next pass."),
    ),
    "host_certificate": Code(
        ERROR,
        Message("The certificate of %(key)s is not valid"),
        Message("The certificate of %(key)s was refused, so none of its pages was crawled. %(cause)s"),
        Message("Install a current certificate for this host name, with its intermediate certificates."),
    ),
    "host_tls": Code(
        ERROR,
        Message("No secure connection to %(key)s can be set up"),
        Message("The TLS handshake with %(key)s failed, so none of its pages was crawled. %(cause)s"),
        Message("Browsers may still open the site. Have its server offer TLS 1.2 or later with ECDHE key exchange."),
    ),
    "proxy_failed": Code(
        ERROR,
        Message("Knugi cannot get through its proxy"),
        Message("%(origin)s was not crawled, though it may well be up. %(cause)s"),
        Message("Check the proxy, its rules and the login in KNUGI_PROXY_URL. The pages stay due for the next pass."),
    ),
    "certificate_expiring": Code(
        WARNING,
        Message("The certificate of %(key)s expires soon"),
        Message("The certificate of %(key)s expires on %(expires)s."),
        Message("Renew the certificate, and check why automatic renewal has not done so."),
        accepted_as=("expires",),
    ),
    "unreachable": Code(
        ERROR,
        Message("The page cannot be fetched"),
        Message("%(url)s could not be fetched. %(cause)s"),
        Message("Open the page in a browser, and look for this request in the server’s log."),
        accepted_as=("cause",),
    ),
    "certificate_invalid": Code(
        ERROR,
        Message("The certificate is not valid"),
        Message("The certificate at %(url)s was refused. %(cause)s"),
        Message("Install a current certificate for this host name, with its intermediate certificates."),
    ),
    "redirect_broken": Code(
        ERROR,
        Message("The redirect leads nowhere"),
        Message("The redirects were given up at %(url)s. %(cause)s"),
        Message("Make the page redirect straight to an address that answers."),
    ),
    "too_large": Code(
        ERROR,
        Message("The page is too large"),
        Message("%(url)s is larger than the 15 MB that Knugi reads."),
        Message("Make the page smaller, or remove it from the product if it is a download."),
    ),
    "address_blocked": Code(
        ERROR,
        Message("The address is not public"),
        Message("%(url)s is at a private or reserved address, so it was not fetched."),
        Message(
            "Correct the redirect or the DNS record. To crawl an internal site, add its network to "
            "KNUGI_ALLOW_NETWORKS."
        ),
        accepted_as=("url",),
    ),
    "http_error": Code(
        ERROR,
        Message("The page answers %(key)s"),
        Message("%(url)s answered with status %(status)s."),
        Message(
            "Restore the page, or redirect it to its successor. If it is meant to be gone, remove it from the product."
        ),
    ),
    "removed_failing": Code(
        ERROR,
        Message("The page was removed from the source, and fails"),
        Message("%(url)s is no longer listed, and fails instead of redirecting. %(cause)s"),
        Message("If people or links still come to it, redirect it to its successor. Knugi no longer crawls it."),
    ),
    "knugi_blocked": Code(
        WARNING,
        Message("robots.txt keeps Knugi out"),
        Message("robots.txt bars Knugi from %(url)s, so the page was not checked."),
        Message("Allow the user agent Knugi in robots.txt."),
    ),
    "became_redirect": Code(
        WARNING,
        Message("The page now redirects"),
        Message("The page used to answer itself, and now redirects to %(url)s (status %(status)s)."),
        Message("If the move is intended, list the new address instead. Otherwise remove the redirect."),
        accepted_as=("url",),
    ),
    "cookie_required": Code(
        WARNING,
        Message("The page needs a cookie"),
        Message("The redirects go round until a cookie is sent. Googlebot keeps no cookies, so it may meet a loop."),
        Message("Serve the page to visitors who send no cookie."),
    ),
    "redirect_chain": Code(
        WARNING,
        Message("The page redirects more than once"),
        Message("It takes %(hops)s redirects to reach %(url)s."),
        Message("Redirect straight to the final address."),
        accepted_as=("url",),
    ),
    "host_challenged": Code(
        ERROR,
        Message("A firewall keeps Knugi out of %(key)s"),
        Message("%(firewall)s answered with a challenge in the place of %(url)s. Such pages are not checked."),
        Message(
            "In the firewall, let requests with a secret header pass, and enter that header as the product’s "
            "access secret. Or allow the IP address of Knugi’s server. Check that Googlebot is let in too."
        ),
    ),
    "drawn_by_script": Code(
        WARNING,
        Message("The site is drawn by script"),
        Message("Pages that are sent without their content, such as %(url)s: %(count)s."),
        Message(
            "To check what their scripts add, set the product’s rendering to “Where scripts change what matters” "
            "(--render auto). Search engines read such pages later and less surely: consider drawing them on the "
            "server."
        ),
    ),
    "sitemap_broken": Code(
        ERROR,
        Message("The sitemap can no longer be read"),
        Message("%(reason)s"),
        Message(
            "Mend the sitemap. If it has moved, give its new address in robots.txt and under Settings › URL source."
        ),
    ),
    "site_redirect_lost": Code(
        ERROR,
        Message("Another address of the site no longer redirects as it did"),
        Message("%(url)s used to redirect to %(before)s. %(reason)s"),
        Message("Restore the redirect. Links and bookmarks still use that address."),
    ),
}
