import gzip
import json
import re
import shlex

import pytest
from django.core.management import CommandError

from knugi import api
from knugi.models import Result
from knugi.models.jobs import Job
from tests.support.installation import ROOT
from tests.support.remotes import s3_server, write_connections
from tests.support.sites import Answer, html

CRAWL = "--type crawl --product shop"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"create taken @daily {CRAWL}", "already exists"),
        (f"create with-dash @daily {CRAWL}", "letters, digits and underscores"),
        (f"create '' @daily {CRAWL}", "name"),
        (f"create {'あ' * 43} @daily {CRAWL}", "128 bytes"),
        (f"create a '0 /5 * * ?' {CRAWL}", "six fields"),
        (f"create a '0 0 0 1 1 ? 2020' {CRAWL}", "never fires"),
        (f"create a @monthly {CRAWL} --ends 2030-06-20", "never fires"),
        (f"create a @daily {CRAWL} --starts 2031-01-01 --ends 2030-12-01", "before the start"),
        (f"create a @daily {CRAWL} --starts soon", "not a date"),
        (f"create a '1 hour' {CRAWL} --starts 0001-01-02", "1970"),
        (f"create a @daily {CRAWL} -t Tokyo --starts 2031-01-01", "not a time zone"),
        (f"create a @daily {CRAWL} -P 3", "priority"),
        (f"create a @daily {CRAWL} -R 11", "retries"),
        (f"create a @daily {CRAWL} -R -1", "retries"),
        (f"create a @daily {CRAWL} -D soon", "delay"),
        (f"create a @daily {CRAWL} -D 99999999999999", "delay"),
        (f"create a @daily {CRAWL} --limit -1", "limit"),
        (f"create a @daily {CRAWL} --pattern '^/a'", "regular expression"),
        (f"create a @daily {CRAWL} -r out.csv", "no such option"),
        (f"create a @daily {CRAWL} --after nobody", "no job"),
        (f"create a @daily {CRAWL} --owner nobody", "no user"),
        (f"create a @daily {CRAWL} --owner outsider", "member"),
        ("create a @daily --type crawl", "needs a product"),
        ("create a @daily --type crawl --product nothing", "no product"),
        ("create a @daily --type load --product shop", "needs a source"),
        ("create a @daily --type load --product shop --source ftp://files/a.txt", "must start with"),
        ("create a @daily --type export", "needs a destination"),
        ("create a @daily --type export -r out.pdf", "must end in"),
        ("create a @daily --type export -r {day}.csv", "not a placeholder"),
        ("create a @daily --type export -r s3://nowhere/a.csv", "no s3 connection"),
        ("create a @daily --type export -r sftp://me:hunter2@files/a.csv", "Credentials go in"),
        ("create a @daily --type export -r a.csv --table auth_user", "valid choice"),
        ("create a @daily --type export -r a.csv --since 2030-02 --until 2030-01", "later than its start"),
        ("create a @daily --type export -r a.csv --owner outsider", "needs a product"),
        ("create a @daily --type delete", "needs an age"),
        ("create a @daily --type delete --older-than ages", "not an age"),
        ("create a @daily --type query", "needs an SQL"),
        ("create a @daily --type query 'SELECT 1' --owner outsider", "superuser"),
        ("create a @daily --type query -q /no/such.sql", "such.sql"),
        ("update taken --after taken", "cycle"),
        ("update taken --after follower", "cycle"),
        ("update taken -n follower", "already exists"),
        ("update taken -n ''", "name"),
        ("update taken -s never --comment lost", "not a schedule"),
        ("update nothing --pause", "no job"),
        ("run taken --dry-run", "kind delete"),
        ("run taken --at 9000-01-01", "2199"),
        ("history nothing", "no job"),
        ("delete nothing", "no job"),
    ],
)
def test_bad_input_is_refused_with_its_cause_and_changes_nothing(knugi, make_product, django_user_model, line, reason):
    make_product()
    django_user_model.objects.create_user("outsider", is_staff=True)
    knugi("sched", "create", "taken", "@daily", *CRAWL.split())
    knugi("sched", "create", "follower", "", *CRAWL.split(), "--after", "taken")
    before = list(Job.objects.values())
    with pytest.raises(CommandError, match=reason) as refusal:
        knugi("sched", *shlex.split(line))
    assert "hunter2" not in str(refusal.value) and list(Job.objects.values()) == before


def test_an_update_changes_what_is_given_and_keeps_the_rest(knugi, make_product, admin_user, tmp_path):
    def listed():
        return json.loads(knugi("sched", "list", "--json"))[0]

    make_product()
    name = "夜間_" + "x" * 121
    options = "-t America/New_York -D -60 -P -2 -R 10 --starts 2030-07-01 --comment hello --owner admin --limit 0"
    knugi("sched", "create", name, "0 3 * * *", *CRAWL.split(), *options.split(), "--pattern", "/a", "--pattern", "/b")
    first = listed()
    assert (first["next_time"], first["next_start"]) == ("2030-07-01T03:00:00-04:00", "2030-07-01T02:59:00-04:00")
    assert (first["pattern"], first["limit"]) == ("/a\n/b", 0)
    knugi("sched", "update", name, "-n", "night", "-R", "0", "--comment", "")
    assert listed() == first | {"name": "night", "retry": 0, "comment": ""}
    knugi("sched", "update", "night", "--type", "export", "-r", tmp_path / "a.csv", "--starts", "")
    assert (listed()["table"], listed()["starts"], "limit" in listed()) == ("results", None, False)
    assert re.search(r"night +export +shop +0 3 \* \* \*", knugi("sched", "list"))


def test_history_gives_the_newest_first_up_to_a_number(knugi, export_job):
    export_job("job")
    for day in (1, 2, 3):
        knugi("sched", "run", "job", "--at", f"2030-05-0{day}")
    for args in (["2", "--json"], ["--json", "2"]):
        rows = json.loads(knugi("sched", "history", "job", *args))
        assert [row["scheduled_at"][:10] for row in rows] == ["2030-05-03", "2030-05-02"]
    assert knugi("sched", "history", "job").count("succeeded") == 3


def test_the_three_examples_work_as_the_manual_writes_them(knugi, history, make_product, site, clock, tmp_path):
    manual = (
        (ROOT / "docs/reference/jobs.md").read_text().replace("https://shop.example", site.origin).replace("\\\n", "")
    )
    examples = re.findall(r"```sh\n(.*?)```", manual, re.DOTALL)[:3]
    paths = ["/", "/pricing/teams", "/about"]
    site.routes |= {path: html(path) for path in paths}
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in paths)
    sitemap = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'
    site.routes["/sitemap.xml"] = Answer(sitemap.encode(), headers={"Content-Type": "application/xml"})
    make_product(days="none")

    def follow(example):
        return "".join(knugi(*shlex.split(line)[2:]) for line in example.splitlines())

    with s3_server() as s3:
        write_connections(tmp_path, reports=s3.connection)
        follow(examples[0])
        knugi("run_cron", at="06-01 03:00")
        ((key, data),) = s3.objects().items()
    assert re.fullmatch(r"results/2030-06-01-\d+\.jsonl\.gz", key)
    assert {json.loads(line)["url"] for line in gzip.decompress(data).splitlines()} == set(map(site.url, paths))
    knugi("sched", "delete", "sync")

    follow(examples[1])
    for time in ("03:15", "03:16", "03:30"):
        knugi("run_cron", "--jobs-only", at=f"06-01 {time}")
    assert history("key_pages", "rows") == [2, 2]
    knugi("sched", "delete", "key_pages")

    assert "would be deleted: 0" in follow(examples[2])
    Result.objects.update(checked_at=api.results("shop")[0].checked_at.replace(year=2029, month=5))
    knugi("run_cron", at="06-02 04:00")
    assert (history("tidy", "rows"), Result.objects.count()) == ([0, 4], 3)
