"""Scrapy at its quickest on the same job: `python spider.py URLS OUTPUT`.

It reads the same fields, links and text from its own lxml tree. It does not read robots.txt, check, compare or store.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from lxml import etree
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess

_STRUCTURED = etree.XPath("//@itemprop/.. | //@itemscope/.. | //@typeof/..")
_ANCHORS = etree.XPath("//a[@href]")
_FILES = etree.XPath("//img/@src | //img/@data-src | //script/@src | //link[@rel='stylesheet']/@href")
_TEXT = etree.XPath("//body//text()[not(parent::script or parent::style)]", smart_strings=False)


class ListSpider(Spider):
    name = "list"

    def parse(self, response: Any) -> Iterator[dict[str, Any]]:
        root = response.selector.root
        row: dict[str, Any] = {"url": response.url, "status": response.status, "lang": root.get("lang")}
        for tag in root.iter("title", "meta", "link", "script", "h1", "h2", "h3", "h4", "h5", "h6"):
            if tag.tag == "meta":
                name = tag.get("name") or tag.get("property") or ""
                if name in ("description", "robots") or name.startswith("og:"):
                    row[name] = tag.get("content")
            elif tag.tag == "link":
                if tag.get("rel") == "canonical" or tag.get("hreflang"):
                    row[tag.get("hreflang") or "canonical"] = response.urljoin(tag.get("href", ""))
            elif tag.tag != "script":
                row.setdefault(tag.tag, []).append(tag.text_content().strip())
            elif tag.get("type") == "application/ld+json":
                with suppress(ValueError):
                    row.setdefault("jsonld", []).append(json.loads(tag.text or ""))
        row["items"] = [
            (tag.get("itemprop"), tag.get("itemtype") or tag.get("typeof") or tag.get("content") or tag.text)
            for tag in _STRUCTURED(root)
        ]
        row["links"] = [
            (response.urljoin(tag.get("href")), tag.text_content().strip(), "nofollow" in tag.get("rel", ""))
            for tag in _ANCHORS(root)
        ]
        row["files"] = [response.urljoin(address) for address in _FILES(root)]
        row["text"] = sum(len(text.strip()) for text in _TEXT(root))
        yield row


if __name__ == "__main__":
    process = AsyncCrawlerProcess(
        {
            "FEEDS": {sys.argv[2]: {"format": "jsonlines", "overwrite": True}},
            "CONCURRENT_REQUESTS": 20,
            "LOG_ENABLED": False,
            "COOKIES_ENABLED": False,
            "ROBOTSTXT_OBEY": False,
            "AUTOTHROTTLE_ENABLED": False,
            "DOWNLOAD_DELAY": 0,
            "TELNETCONSOLE_ENABLED": False,
            "HTTPPROXY_ENABLED": False,
        }
    )
    process.crawl(ListSpider, start_urls=Path(sys.argv[1]).read_text().split())
    process.start()
