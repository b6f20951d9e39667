"""The plain way to render a list of pages: one tab, with the browser's own network and cache.

It takes Chromium's path, a file of URLs and the JSON file to write. Its time leaves out the browser's start.
"""

import json
import sys
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

chromium, urls, output = sys.argv[1:]
with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=chromium).new_page()
    started, rendered = time.perf_counter(), {}
    for url in Path(urls).read_text().split():
        page.goto(url, wait_until="networkidle")
        rendered[url] = page.content()
    Path(output).write_text(json.dumps({"seconds": time.perf_counter() - started, "pages": rendered}))
