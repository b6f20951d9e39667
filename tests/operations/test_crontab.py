import re
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from knugi import config
from knugi.crontab import line, table
from knugi.models import Pass, Result
from tests.support.installation import ROOT, Installation

PRINT_LINE = ("shell", "-v0", "-c", "from knugi.crontab.line import crontab_line; print(crontab_line())")
OTHERS = (
    b"MAILTO=ops@example.com\r\n# it's \x8c\xc3\x82\xa2\n\n@reboot /bin/thing # don't\n"
    b"0 * * * * KNUGI_DATA_DIR=/srv/other /srv/other/manage.py run_cron\n"
    b"5 4 * * * python /srv/blog/manage.py crontab run 0a1b # django-cronjobs for blog"
)


def paste(text):
    """Run a line's command as it stands, in an empty environment."""
    return subprocess.run(["env", "-i", "sh", "-c", text.split(" ", 5)[5]], cwd="/", capture_output=True, timeout=120)


def through_cron(command):
    """What crontab(5) does before the shell: a bare % ends the command. Debian's also halves doubled backslashes."""
    return re.sub(r"\\([%\\])|(\\.)|%.*", lambda found: found[1] or found[2] or "", command)


@examples(max_examples=60)
@given(st.text("a %'\"\\$#`;*~店", min_size=1, max_size=8))
def test_any_path_reads_the_same_with_and_without_cron(word):
    command = f"printf '[' && printf \\%s {line.quoted([word])}"
    for form in (command, through_cron(command)):
        assert subprocess.check_output(["sh", "-c", form], text=True) == f"[{word}"


@pytest.mark.parametrize("command", [PRINT_LINE, ("cron", "install")], ids=["pasted", "installed"])
def test_the_line_reaches_the_same_database_and_settings_from_nothing(command, site, make_product, tmp_path):
    make_product("shop", site.fill(2))
    folder = tmp_path / 'my "shop\'s" 100% #1 店'
    secrets = {"KNUGI_EMAIL_URL": "smtp://u:mail-s3cret@127.0.0.1", "KNUGI_ADMIN_PASSWORD": "admin-s3cret"}
    with Installation(folder) as knugi:
        text = knugi.run(*command, KNUGI_TIME_ZONE="", TZ="Asia/Kathmandu", **secrets).stdout.strip()
    assert text.startswith("0 * * * * ")
    assert "s3cret" not in text
    (saved,) = folder.glob("cron-*.json")
    assert saved.stat().st_mode & 0o777 == 0o600
    assert "admin-s3cret" not in saved.read_text()

    assert paste(through_cron(text)).returncode == paste(text).returncode == 0
    assert list(Result.objects.values_list("status", flat=True)) == [200, 200]
    assert re.search(r"\+05:45 shop: crawled 2", (folder / "cron.log").read_text())

    saved.unlink()
    assert paste(text).returncode == 1
    assert Pass.objects.count() == 2


def test_the_installed_line_has_the_status_of_run_cron(standalone):
    assert paste(standalone.run("cron", "install").stdout).returncode == 1
    assert "Run the setup command" in (standalone.data_dir / "cron.log").read_text()


def test_settings_in_the_file_need_no_saving(standalone):
    standalone.data_dir.mkdir()
    variables = "KNUGI_TIME_ZONE=Asia/Tokyo\nKNUGI_ALLOW_NETWORKS=127.0.0.0/8\nKNUGI_OUTAGE_SECONDS=0\n"
    (standalone.data_dir / "knugi.env").write_text(variables)
    folder = standalone.data_dir
    expected = (
        f"0 * * * * KNUGI_DATA_DIR={folder} {sys.executable} {ROOT}/manage.py run_cron >> {folder}/cron.log 2>&1\n"
    )
    assert standalone.run(*PRINT_LINE).stdout == expected


def test_an_installed_package_is_started_as_a_module(monkeypatch):
    monkeypatch.setattr(config, "IS_CHECKOUT", False)
    assert f" {sys.executable} -P -m knugi run_cron " in line.crontab_line()


@pytest.mark.parametrize(("command", "action"), [("cron", "install"), ("crontab", "add")])
def test_installing_twice_and_removing_leaves_other_lines_byte_for_byte(crontab, capsys, command, action):
    crontab.write_bytes(OTHERS)
    call_command(command, action)
    call_command(command, action)
    call_command(command, "show")
    (own,) = set(capsys.readouterr().out.splitlines())
    assert crontab.read_bytes() == OTHERS + f"\n{own}\n".encode()
    call_command(command, "remove")
    assert crontab.read_bytes() == OTHERS + b"\n"


def test_a_pasted_line_counts_but_one_commented_out_or_for_jobs_does_not(crontab):
    crontab.write_text(f"17 {line.crontab_line()[2:]}\n")
    assert not table.install().is_new
    crontab.write_text(before := f"#{line.crontab_line()}\n# {line.crontab_line()}\n{line.jobs_only_line()}\n")
    done = table.install()
    assert crontab.read_text() == f"{before}{done.line}\n"


def test_lines_with_old_paths_or_written_by_hand_give_way_to_one(crontab, settings, monkeypatch):
    monkeypatch.setattr(config, "USUAL_DATA_DIR", settings.DATA_DIR)
    old = [
        f"0 * * * * KNUGI_DATA_DIR='{settings.DATA_DIR}/' /old/venv/python -m knugi run_cron",
        f"@hourly cd {ROOT}&&.venv/bin/python manage.py run_cron>/dev/null # Ken's",
    ]
    elsewhere = f"KNUGI_DATA_DIR = /srv/other\n0 * * * * python {ROOT}/manage.py run_cron\n"
    crontab.write_text("\n".join([*old, elsewhere]))
    done = table.install()
    assert done.replaced == old
    assert crontab.read_text() == f"{elsewhere}{done.line}\n"


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [("unreadable", "permission denied"), ("refuses", "can't install"), ("forgets", "did not keep the table")],
)
def test_a_failing_crontab_is_reported_and_loses_nothing(crontab, fault, complaint):
    crontab.write_bytes(OTHERS)
    crontab.with_name(fault).touch()
    with pytest.raises(CommandError, match=complaint):
        call_command("cron", "install")
    assert crontab.read_bytes() == OTHERS


def test_a_missing_crontab_program_is_reported(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))
    with pytest.raises(CommandError, match="There is no crontab program"):
        call_command("cron", "install")


def test_the_example_file_holds_the_lines_that_knugi_prints(settings, monkeypatch):
    settings.DATA_DIR, settings.CRON_ENVIRONMENT = ROOT / "data", {}
    monkeypatch.setattr(sys, "executable", f"{ROOT}/.venv/bin/python")
    example = (ROOT / "crontab.example").read_text().splitlines()
    for text in (line.crontab_line(), line.jobs_only_line()):
        assert text.replace(line.quoted([str(ROOT)]), "/srv/knugi") in example


def test_the_s3_librarys_variables_reach_cron(standalone):
    text = standalone.run(*PRINT_LINE, AWS_SECRET_ACCESS_KEY="aws-s3cret").stdout
    assert "s3cret" not in text
    script = "import os; print(os.environ['AWS_SECRET_ACCESS_KEY'])"
    assert paste(text.replace(" run_cron ", f' shell -v0 -c "{script}" ')).returncode == 0
    assert (standalone.data_dir / "cron.log").read_text() == "aws-s3cret\n"
