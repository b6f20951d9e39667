import os
import socket
import sys
import traceback
from datetime import date

import paramiko
import pytest

from knugi.messages import Refusal
from knugi.storage import check_address, fill_address, open_for_writing, read_bytes
from tests.support.remotes import PASSWORD, s3_server, sftp_server, write_connections


@pytest.fixture(scope="module")
def s3():
    with s3_server() as server:
        yield server


@pytest.fixture
def sftp(tmp_path):
    with sftp_server(tmp_path / "server") as server:
        yield server


@pytest.fixture(params=["path", "s3", "sftp", "sftp without posix-rename"])
def folder(request, tmp_path):
    """The address of an empty folder on each back end."""
    if request.param == "path":
        yield f"{tmp_path}/out"
    elif request.param == "s3":
        write_connections(tmp_path, store=request.getfixturevalue("s3").connection | {"prefix": tmp_path.name})
        yield "s3://store"
    else:
        with sftp_server(tmp_path / "server", posix_rename=request.param == "sftp") as server:
            write_connections(tmp_path, store=server.connection | {"folder": "/drop"})
            yield "sftp://store"


def write(address, data_dir, data=b"rows", **options):
    with open_for_writing(address, data_dir, **options) as file:
        file.write(data)


def read(address, data_dir, limit=100):
    return read_bytes(address, data_dir, limit=limit)


def refusal(function, *args, **options):
    """Everything that a log could show of the failure."""
    with pytest.raises(Refusal) as caught:
        function(*args, **options)
    return "".join(traceback.format_exception(caught.value.with_traceback(None)))


def test_a_file_appears_whole_or_not_at_all(folder, tmp_path):
    address = f"{folder}/2030/結果 [1].csv"
    with open_for_writing(address, tmp_path) as file:
        file.write(b"first")
        file.flush()
        assert "結果" in refusal(read, address, tmp_path)
    with pytest.raises(KeyError), open_for_writing(address, tmp_path) as file:
        file.write(b"half")
        raise KeyError
    assert read(address, tmp_path) == b"first"
    write(address, tmp_path, b"")
    assert read(address, tmp_path) == b""
    assert not list(tmp_path.rglob(".knugi-*"))


def test_reading_stops_at_the_limit(folder, tmp_path):
    write(f"{folder}/big", tmp_path, data := os.urandom(100_000))
    assert read(f"{folder}/big", tmp_path, len(data)) == data
    assert "larger than" in refusal(read, f"{folder}/big", tmp_path, len(data) - 1)


def test_replacing_a_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "a.csv").touch(0o600)
    write(str(path), tmp_path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_draft_of_a_killed_writer_is_cleared_and_that_of_a_slow_one_is_not(tmp_path):
    with open_for_writing(f"{tmp_path}/slow.csv", tmp_path):
        (tmp_path / ".knugi-killed.part").touch()
        for draft in tmp_path.iterdir():
            os.utime(draft, (0, 0))
        write(f"{tmp_path}/quick.csv", tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["quick.csv", "slow.csv"]


def test_a_file_url_is_a_path(tmp_path):
    assert check_address((tmp_path / "a b.csv").as_uri(), tmp_path) == f"{tmp_path}/a b.csv"
    assert "inside" in refusal(check_address, (tmp_path / "a.csv").as_uri(), tmp_path, confined=True)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(str(pipe), tmp_path)
        assert reader.read() == b"rows"


def test_a_relative_path_is_stored_absolute_because_cron_starts_elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert check_address("out/{date}.csv", tmp_path) == f"{tmp_path}/out/{{date}}.csv"


def test_the_console_stays_inside_exports(tmp_path):
    (exports := tmp_path / "exports").mkdir()
    (exports / "up").symlink_to(tmp_path)
    for address in ("a.csv", "exports/a.csv", f"{exports}/a.csv"):
        assert check_address(address, tmp_path, confined=True) == f"{exports}/a.csv"
    for address in ("../a.csv", f"{tmp_path}/a.csv", f"{exports}2/a.csv", "up/a.csv", "{date}/../../a.csv"):
        assert "inside" in refusal(check_address, address, tmp_path, confined=True)
        assert "inside" in refusal(write, address, tmp_path, confined=True)
        assert "inside" in refusal(read_bytes, address, tmp_path, limit=1, confined=True)


def test_placeholders_are_filled():
    assert fill_address("s3://b/{date}/{task}.csv", day=date(2030, 6, 1), task=7) == "s3://b/2030-06-01/7.csv"


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://key:hunter2@bucket/team/a.csv", "Credentials go in"),
        ("sftp://me:hunter2/x@host/a.csv", "Credentials go in"),
        ("s3://bucket/team/a.csv?X-Amz-Signature=hunter2", "Credentials go in"),
        ("ftp://me:hunter2@host/a.csv", "must be a path"),
        ("s3://other/a.csv", "no s3 connection for other"),
        ("sftp://store/a.csv", "no sftp connection for store"),
        ("s3://bucket/team2/a.csv", "only what is under team/"),
        ("s3://store/../a.csv", "must not hold"),
        ("s3://store/", "name of a file"),
        ("s3://store/{time}.csv", "{time} is not a placeholder"),
        ("{date.csv", "not a placeholder"),
        ("a\0.csv", "control character"),
    ],
)
def test_a_bad_address_is_refused_without_repeating_a_credential(address, cause, tmp_path):
    write_connections(tmp_path, store={"type": "s3", "bucket": "bucket", "prefix": "team"})
    text = refusal(check_address, address, tmp_path, confined=True)
    assert cause in text
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[store]\npassword = hunter2", "line 2"),
        ('[store]\npassword = "hunter2"', "needs type"),
        ('[store]\ntype = "s3"\nsecret = "hunter2"', "unknown setting, secret"),
        ('[store]\ntype = "s3"\nbucket = "b"\nsecret_access_key = "hunter2"', "needs the setting access_key_id"),
        ('[store]\ntype = "s3"\nendpoint_url = "http://me:hunter2@127.0.0.1"', "must not hold"),
        ('[store]\ntype = "sftp"\nport = "hunter2"', "port must be"),
    ],
)
def test_a_faulty_connection_is_named_without_its_secrets(content, cause, tmp_path):
    (tmp_path / "connections.toml").write_text(content)
    text = refusal(check_address, "s3://store/a.csv", tmp_path)
    assert cause in text
    assert "hunter2" not in text


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    assert "pip install s3fs" in refusal(check_address, "s3://store/a.csv", tmp_path)


def test_a_plain_s3_address_finds_its_buckets_connection_and_large_files_go_in_parts(s3, tmp_path):
    write_connections(tmp_path, store=s3.connection | {"prefix": "/team/"})
    write(f"s3://{s3.bucket}/team/a.csv", tmp_path, data := os.urandom(17 * 2**20))
    assert s3.objects()["team/a.csv"] == data


def test_a_missing_bucket_is_named_and_not_created(s3, tmp_path):
    write_connections(tmp_path, store=s3.connection | {"bucket": "missing"})
    assert "bucket does not exist" in refusal(write, "s3://store/a.csv", tmp_path)


def test_a_silent_server_times_out(s3, sftp, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        write_connections(
            tmp_path,
            one=s3.connection | {"endpoint_url": f"http://127.0.0.1:{port}", "timeout": 1},
            two=sftp.connection | {"port": port, "timeout": 1},
        )
        assert "timeout" in refusal(read, "s3://one/a", tmp_path)
        assert "did not answer" in refusal(read, "sftp://two/a", tmp_path)


def test_sftp_refuses_an_unknown_or_changed_host_key(sftp, tmp_path):
    other = paramiko.ECDSAKey.generate()
    (tmp_path / "known_hosts").touch()
    write_connections(
        tmp_path,
        unknown=sftp.connection | {"host_key": None, "known_hosts": "known_hosts"},
        changed=sftp.connection | {"host_key": f"{other.get_name()} {other.get_base64()}"},
        garbled=sftp.connection | {"host_key": "SHA256:abc"},
        lost=sftp.connection | {"host_key": None, "known_hosts": "nowhere"},
    )
    assert "is not known" in refusal(write, "sftp://unknown/a.csv", tmp_path)
    assert "different host key" in refusal(write, "sftp://changed/a.csv", tmp_path)
    assert "must look like" in refusal(write, "sftp://garbled/a.csv", tmp_path)
    assert "known_hosts is not the path" in refusal(write, "sftp://lost/a.csv", tmp_path)
    assert not list(sftp.root.iterdir())


def test_sftp_works_by_host_with_a_key_file_and_known_hosts(sftp, tmp_path):
    sftp.client_key.write_private_key_file(tmp_path / "id", password="phrase")
    (tmp_path / "known_hosts").write_text("[{host}]:{port} {host_key}\n".format(**sftp.connection))
    files = {"private_key": "id", "passphrase": "phrase", "known_hosts": "known_hosts"}
    write_connections(tmp_path, store=sftp.connection | files | {"password": None, "host_key": None})
    write("sftp://127.0.0.1/in/a.csv", tmp_path)
    assert (sftp.root / "in/a.csv").read_bytes() == b"rows"


def test_a_wrong_password_is_named_but_not_shown(sftp, tmp_path):
    write_connections(tmp_path, store=sftp.connection | {"password": f"not-{PASSWORD}"})
    text = refusal(write, "sftp://store/a.csv", tmp_path)
    assert "refused the credentials" in text
    assert PASSWORD not in text


def test_a_link_on_the_server_does_not_lead_out_of_the_folder(sftp, tmp_path):
    (sftp.root / "drop").mkdir()
    (sftp.root / "drop/up").symlink_to(sftp.root)
    write_connections(tmp_path, store=sftp.connection | {"folder": "/drop"})
    assert "only what is under" in refusal(write, "sftp://store/up/new/a.csv", tmp_path)
