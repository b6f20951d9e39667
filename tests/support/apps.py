"""Sites whose pages are drawn or altered by one script, /main.js."""

import json

from tests.support.sites import Answer, html

SCRIPT = '<script src="/main.js"></script>'
DRAW = """fetch('/api' + location.pathname).then(answer => answer.json()).then(page => {
    document.title = page.title;
    document.head.insertAdjacentHTML('beforeend', page.head);
    document.querySelector('#app').innerHTML = page.body;
});"""
NOINDEX = '<meta name="robots" content="noindex">'


def script(code):
    return Answer(code.encode(), headers={"Content-Type": "text/javascript"})


def adding(markup):
    return script(f"document.head.insertAdjacentHTML('beforeend', {json.dumps(markup)})")


def parts(path, head=""):
    words = f"<p>All about {path}, which is made of oak and brass, and is sold nowhere else.</p>" * 4
    description = f'<meta name="description" content="About {path}">'
    return {"title": f"Title of {path}", "head": description + head, "body": f"<h1>{path}</h1>{words}"}


def served(site, paths, head=""):
    """Pages that are sent whole, with a script that does nothing yet."""
    for path in paths:
        page = parts(path, head)
        site.routes[path] = html(page["title"], page["head"], f"<main>{page['body']}</main>{SCRIPT}")
    site.routes.setdefault("/main.js", script(""))
    return [site.url(path) for path in paths]


def drawn(site, paths, head=""):
    """Empty shells, which the script fills from an API."""
    for path in paths:
        site.routes[path] = html("App", body=f'<div id="app"></div>{SCRIPT}')
        data = json.dumps(parts(path, head)).encode()
        site.routes[f"/api{path}"] = Answer(data, headers={"Content-Type": "application/json"})
    site.routes["/main.js"] = script(DRAW)
    return [site.url(path) for path in paths]


def asked(site, path):
    return [hit for hit in site.log if hit.path == path]
