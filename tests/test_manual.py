import re
import tomllib
from urllib.parse import unquote, urlsplit

import pytest
from django.core.management import get_commands

from scripts import reference
from tests.support.installation import ROOT

READMES = [ROOT / "README.md", ROOT / "README.ja.md"]
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*READMES, ROOT / "CHANGELOG.md", *DOCS]
REFERENCE = ROOT / "docs/reference/README.md"
ARCHITECTURE = ROOT / "docs/architecture.md"

FENCED = re.compile(r"^```.*?^```$", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def links_of(page):
    """The file and the anchor of each relative link and image."""
    targets = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", prose_of(page)))
    return [
        ((page.parent / unquote(target.path or page.name)).resolve(), unquote(target.fragment))
        for target in targets
        if not target.scheme
    ]


def anchors_of(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_to_a_file_and_a_heading_that_exist(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.is_file() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


@pytest.mark.parametrize("readme", READMES, ids=lambda page: page.name)
def test_a_readme_leads_to_every_page_of_the_manual(readme):
    linked = {file for file, _ in links_of(readme)}
    assert REFERENCE in linked
    assert set(DOCS) - linked - {file for file, _ in links_of(REFERENCE)} == set()


def test_the_guide_names_screens_that_the_console_has():
    catalogue = text_of(ROOT / "knugi/locale/ja/LC_MESSAGES/django.po")
    paths = re.findall(r"\*\*([^*]+ › [^*]+)\*\*", " ".join(text_of(ROOT / "docs/guide.md").split()))
    names = {name for path in paths for name in path.split(" › ")} - {"Search Console"}
    assert "Redirect map" in names
    assert [name for name in names if f'msgid "{name}"' not in catalogue] == []


def test_every_image_is_shown():
    linked = {file for page in PAGES for file, _ in links_of(page)}
    assert set((ROOT / "docs/images").iterdir()) - linked == set()


def test_the_two_readmes_give_the_same_commands():
    english, japanese = (re.sub(r" +#.*", "", "".join(FENCED.findall(text_of(page)))) for page in READMES)
    assert "make run" in english
    assert japanese == english


def test_the_table_of_variables_holds_those_that_knugi_reads():
    source = "".join(text_of(module) for module in (ROOT / "knugi").rglob("*.py"))
    documented = re.findall(r"^\| `(KNUGI_\w+)` \|", text_of(ROOT / "docs/reference/configuration.md"), re.MULTILINE)
    assert set(documented) == set(re.findall(r'"(KNUGI_\w+)"', source))


@pytest.mark.parametrize("page", reference.PAGES, ids=lambda page: page.name)
def test_the_generated_tables_are_up_to_date(page):
    assert text_of(page) == reference.up_to_date(text_of(page)), "run make reference"


def test_each_generated_table_is_in_the_reference():
    named = re.findall(r"<!-- generated: (\w+) -->", "".join(map(text_of, reference.PAGES)))
    assert sorted(named) == sorted(reference.TABLES)


@each_page
def test_every_command_in_an_example_exists(page):
    named = re.findall(r"(?:manage\.py|^knugi|`knugi) ([a-z_]+)\b", text_of(page), re.MULTILINE)
    assert set(named) - set(get_commands()) == set()


def test_the_table_of_tiers_is_the_one_that_the_lint_holds_the_code_to():
    contract = tomllib.loads(text_of(ROOT / "pyproject.toml"))["tool"]["importlinter"]["contracts"][0]
    section = text_of(ARCHITECTURE).split("\n## Tiers\n")[1].split("\n## ")[0]
    rows = re.findall(r"\| (`.+`) \|$", section, re.MULTILINE)
    assert [" : ".join(re.findall(r"`(\w+)(?:/|\.py)`", row)) for row in rows] == contract["layers"]


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([\w/]+(?:/|\.py))`", text_of(ARCHITECTURE))
    assert "workers/cron_pass.py" in named
    assert [name for name in named if not any((folder / name).exists() for folder in (ROOT, ROOT / "knugi"))] == []
