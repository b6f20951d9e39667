"""The addresses at which analytics and advertising services count visits.

A tag manager's own script is not among them, since it may add a canonical, a noindex or structured data.
"""

import re

from knugi.net.urls import host_of, target_of

# With their subdomains.
_HOSTS = tuple(
    f".{name}"
    for name in """
    google-analytics.com analytics.google.com doubleclick.net googleadservices.com googlesyndication.com
    googletagservices.com adservice.google.com adtrafficquality.google connect.facebook.net bat.bing.com clarity.ms
    analytics.tiktok.com analytics.twitter.com ads-twitter.com ads.linkedin.com snap.licdn.com ct.pinterest.com
    tr.snapchat.com alb.reddit.com amazon-adsystem.com criteo.com criteo.net adnxs.com adsrvr.org taboola.com
    outbrain.com rubiconproject.com pubmatic.com openx.net scorecardresearch.com quantserve.com chartbeat.net
    hotjar.com hotjar.io fullstory.com mouseflow.com crazyegg.com contentsquare.net heapanalytics.com mixpanel.com
    api.amplitude.com api2.amplitude.com api.eu.amplitude.com api.segment.io sc.omtrdc.net 2o7.net demdex.net
    adobedc.net plausible.io usefathom.com matomo.cloud cloudflareinsights.com vercel-insights.com nr-data.net
    ingest.sentry.io ingest.us.sentry.io ingest.de.sentry.io browser-intake-datadoghq.com track.hubspot.com
    hs-analytics.net mktoresp.com pi.pardot.com mc.yandex.ru mc.yandex.com hm.baidu.com stats.wp.com pixel.wp.com
    monorail-edge.shopifysvc.com yjtag.yahoo.co.jp b92.yahoo.co.jp b97.yahoo.co.jp b99.yahoo.co.jp apm.yahoo.co.jp
    yads.yahoo.co.jp yads.c.yimg.jp tr.line.me ebis.ne.jp ptengine.jp ptengine.com karte.io nakanohito.jp
    mieru-ca.com in.treasuredata.com a8.net valuecommerce.com microad.jp i-mobile.co.jp socdm.com logly.co.jp
    """.split()  # noqa: SIM905
)
# On any host, since sites also serve collectors under their own name.
_TARGETS = re.compile(
    r"""
    /(?:g|j|r|mp|ccm)/collect(?:$|\?) | /collect\?(?:.*&)?tid= | /__utm\.gif | ^/pagead/ | ^/rmkt/collect  # Google
    | ^/tr/?\?(?:.*&)?ev=  # Meta
    | /(?:matomo|piwik)\.php | ^/b/ss/ | ^/ee/(?:\w+/)?v\d/(?:interact|collect)  # Matomo and Adobe
    | ^/cdn-cgi/(?:rum|zaraz/t) | ^/_vercel/(?:speed-)?insights/ | ^/\.well-known/shopify/monorail/
    """,
    re.VERBOSE,
)


# How a site's own counter is commonly named. Data that a page needs may have such a name too, but seldom has.
# Words such as “reviews”, “account” and “collection” do not count.
_COUNTERS = re.compile(
    r"""
    /(?:collect|track|tracking|beacon|pixel|analytics|page-?views?|hit|count|counter|telemetry|metrics)(?:\.\w+)?/?(?:$|\?)
    | (?:/wp-json/|rest_route=/?)[\w-]*(?:statistics|analytics|burst|slimstat|(?<!re)views)
    | [?&]action=[\w-]*(?:(?<!re)views|track|(?<!ac)(?<!dis)count(?!r)|collect(?!ion)|statistics)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_POSTED_COUNTERS = re.compile(r"/(?:events?|send|logs?|stats|views?|visits?|batch|[ept])/?(?:$|\?)", re.IGNORECASE)


def may_count_visit(method: str, url: str) -> bool:
    """Whether a request for data looks like one to a counter that is not known."""
    return bool(_COUNTERS.search(target_of(url)) or (method != "GET" and _POSTED_COUNTERS.search(target_of(url))))


def is_collector(url: str, page_url: str) -> bool:
    """A service's own site may be monitored too, so the page's host is never one as a whole."""
    host = host_of(url)
    return (host != host_of(page_url) and f".{host}".endswith(_HOSTS)) or bool(_TARGETS.search(target_of(url)))
