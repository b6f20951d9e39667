import re
import sys

import pytest

from knugi import config


def mode(path):
    return path.stat().st_mode & 0o7777


def test_the_folder_and_the_database_are_owner_only_under_a_lax_umask(standalone):
    folder = standalone.data_dir
    folder.mkdir()
    folder.chmod(0o777)
    done = standalone.finish(standalone.spawn("sh", "-c", 'umask 0; exec "$0" manage.py setup', sys.executable))
    assert done.stderr == f"The data folder is {folder}\n"
    assert [mode(folder / name) for name in ("", "knugi.sqlite3", "secret.key")] == [0o700, 0o600, 0o600]

    folder.chmod(0o1777)
    (folder / "knugi.sqlite3").chmod(0o644)
    assert "warn  data folder" in standalone.run("doctor").stdout
    assert (mode(folder), mode(folder / "knugi.sqlite3")) == (0o1777, 0o600)


@pytest.mark.parametrize("password", ["s3cret/x", "123/s3cret", "s3cret#x", "s3cret?x", "[s3cret]", "s3cret℀"])
@pytest.mark.parametrize(
    ("parse", "scheme"),
    [(config.database, "postgres"), (config.broker, "redis"), (config.mail_server, "smtp"), (config.base_url, "https")],
)
def test_a_malformed_address_is_refused_without_its_password(parse, scheme, password):
    with pytest.raises(ValueError) as refused:
        parse(f"{scheme}://user:{password}@host/0")
    assert "s3cret" not in str(refused.value)


def test_a_malformed_variable_stops_a_command_with_one_line(standalone):
    done = standalone.run("run_cron", KNUGI_EMAIL_URL="imap://user:s3cret@host")
    assert done.returncode == 1
    assert re.fullmatch(r"KNUGI_EMAIL_URL is malformed: expected smtp://.*\n", done.stderr)


def test_a_mail_password_leaves_the_machine_only_over_tls():
    assert config.mail_server("smtp://user:password@mail.example.com:587")["use_tls"]
    assert not config.mail_server("smtp://user:password@localhost")["use_tls"]
    assert not config.mail_server("smtp://relay.example.com")["use_tls"]


def test_the_base_url_is_spelt_as_browsers_spell_an_origin():
    assert config.base_url("HTTPS://例え.Example:443/") == "https://xn--r8jz45g.example"
