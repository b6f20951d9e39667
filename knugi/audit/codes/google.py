"""What Google says."""

from knugi.audit.codes.code import ERROR, WARNING, About, Code, Harm
from knugi.messages import Message

_ON_THAT_DAY = Message("Google’s crawl of %(day)s: %(reason)s.")

GOOGLE: dict[str, Code] = {
    # Google met 401, 403, another 4xx or a rule in robots.txt, where Knugi sees no fault. An error when it has crawled
    # since it last found the page sound, on a key page or on most of a sample.
    "google_refused": Code(
        About.GOOGLE,
        WARNING,
        Message("Google is refused"),
        _ON_THAT_DAY,
        Message(
            "Look for a firewall, CDN or bot rule that turns Googlebot away. Then request indexing in Search Console. "
            "Only a sample of pages is inspected, so more may be affected."
        ),
        harm=Harm.PAGE,
    ),
    # The same for a server error, a 404, a soft 404 or a broken redirect.
    "google_failed": Code(
        About.GOOGLE,
        WARNING,
        Message("Google fails to fetch the page"),
        _ON_THAT_DAY,
        Message(
            "Look in the server’s log for what Googlebot was sent, and run a live test in Search Console. "
            "Only a sample of pages is inspected, so more may be affected."
        ),
        harm=Harm.PAGE,
    ),
    # The same for a page that Google had indexed, has fetched again, and indexes no longer.
    "google_dropped": Code(
        About.GOOGLE,
        WARNING,
        Message("Google has dropped the page from its index"),
        _ON_THAT_DAY,
        Message(
            "Inspect the page in Search Console, and compare what Google crawled with what visitors see. "
            "Only a sample of pages is inspected, so more may be affected."
        ),
        harm=Harm.PAGE,
        may_be_intended=True,
    ),
    # Google chose another canonical than the page declares. Never an error.
    "google_canonical": Code(
        About.GOOGLE,
        WARNING,
        Message("Google has chosen another canonical"),
        Message("Google indexes %(chosen)s in place of %(declared)s."),
        Message("Make the pages differ, or let the canonical, the links and the sitemap all name the same address."),
        is_harmless=lambda values: True,
        accepted_as=("chosen",),
        may_be_intended=True,
    ),
    # Search Console counts errors in a submitted sitemap, or has not fetched it a week after it was submitted.
    "google_sitemap": Code(
        About.GOOGLE,
        WARNING,
        Message("Google cannot read the sitemap %(key)s"),
        Message("Search Console reports errors in %(key)s, or could not fetch it."),
        Message("See Sitemaps in Search Console for the reason. Mend the sitemap, or remove it there if it is gone."),
    ),
    # The service account may not read the site's property. An error when it could before.
    "google_no_access": Code(
        About.GOOGLE,
        WARNING,
        Message("Knugi may not read Search Console"),
        Message("%(email)s has no access to %(site)s in Search Console."),
        Message("In Search Console, under Settings › Users and permissions, add this address with Full permission."),
        is_grave=lambda values: bool(values.get("was_read")),
        about_monitoring=True,
    ),
    # Google does not accept the key, as when it was deleted or its account disabled.
    "google_key_refused": Code(
        About.GOOGLE,
        ERROR,
        Message("Google refuses the key for Search Console"),
        Message("Google does not accept the key of %(email)s."),
        Message(
            "Make a new key for the service account in Google Cloud, and upload it under Settings › Search Console. "
            "If the key is still active, check this server’s clock."
        ),
        about_monitoring=True,
    ),
    # The API is not enabled in the key's Google Cloud project. An error when it was before.
    "google_api_off": Code(
        About.GOOGLE,
        WARNING,
        Message("The Search Console API is not enabled"),
        Message("The Google Cloud project of %(email)s may not use the Search Console API."),
        Message("In Google Cloud, under APIs & Services, enable the Google Search Console API for that project."),
        is_grave=lambda values: bool(values.get("was_read")),
        about_monitoring=True,
    ),
    # Google answers 429, or 403 with a reason that names a quota.
    "google_quota_spent": Code(
        About.GOOGLE,
        WARNING,
        Message("Search Console’s quota is spent"),
        Message("Google takes no more requests about %(site)s for now."),
        Message("Knugi tries again each hour. If this lasts, see which other tools use this property’s quota."),
        about_monitoring=True,
    ),
    # Two readings in a row got no usable answer from Google.
    "google_unreachable": Code(
        About.GOOGLE,
        WARNING,
        Message("Search Console cannot be reached"),
        Message("Google gave no usable answer. %(reason)s"),
        Message("Knugi tries again each hour. If this lasts, check that this server may reach googleapis.com."),
        about_monitoring=True,
    ),
    # The product's site address is now outside the site for which it was connected.
    "google_site_moved": Code(
        About.GOOGLE,
        WARNING,
        Message("Search Console is connected for another site"),
        Message("It was connected for %(site)s, and is not read while the site address is another."),
        Message("Connect it again under Settings › Search Console, or ask a superuser to."),
        about_monitoring=True,
    ),
}
