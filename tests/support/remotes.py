"""A real S3 server and a real SFTP server on loopback, and the connections that reach them."""

import json
import os
import socket
import threading
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import boto3
import paramiko
from moto.server import ThreadedMotoServer

PASSWORD = "sftp-test-password"


def write_connections(data_dir, **connections):
    """Write `connections.toml`, leaving out the settings that are None."""
    lines = []
    for name, settings in connections.items():
        lines += [f"[{name}]", *(f"{k} = {json.dumps(v)}" for k, v in settings.items() if v is not None)]
    (Path(data_dir) / "connections.toml").write_text("\n".join(lines), encoding="utf-8")


@dataclass
class S3:
    connection: dict
    client: object
    bucket: str

    def put(self, key, data):
        self.client.put_object(Bucket=self.bucket, Key=key, Body=data)

    def objects(self):
        keys = [item["Key"] for item in self.client.list_objects_v2(Bucket=self.bucket).get("Contents", [])]
        return {key: self.client.get_object(Bucket=self.bucket, Key=key)["Body"].read() for key in keys}


@contextmanager
def s3_server():
    """Moto, with one empty bucket. The machine's own AWS settings and instance metadata are shut out."""
    shut_out = {"AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    shut_out |= {"AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    with mock.patch.dict(os.environ, shut_out):
        server.start()
        try:
            endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
            keys = {"access_key_id": "s3-test-key", "secret_access_key": "s3-test-secret"}
            signing = {f"aws_{name}": value for name, value in keys.items()}
            client = boto3.Session(region_name="us-east-1", **signing).client("s3", endpoint_url=endpoint)
            client.create_bucket(Bucket=(bucket := f"test-{uuid.uuid4().hex}"))
            connection = {"type": "s3", "bucket": bucket, "endpoint_url": endpoint, "region": "us-east-1", **keys}
            yield S3(connection, client, bucket)
        finally:
            server.stop()


@dataclass
class Sftp:
    connection: dict
    root: Path  # What the server shows as "/".
    client_key: paramiko.ECDSAKey


@contextmanager
def sftp_server(root, *, posix_rename=True):
    root = Path(root).resolve()
    root.mkdir(exist_ok=True)
    host_key, client_key = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate()
    listener = socket.create_server(("127.0.0.1", 0))
    transports = []

    def serve():
        with suppress(OSError):
            while True:
                transport = paramiko.Transport(listener.accept()[0])
                transports.append(transport)
                transport.add_server_key(host_key)
                transport.set_subsystem_handler("sftp", paramiko.SFTPServer, _Folder, root, posix_rename)
                transport.start_server(threading.Event(), _Account(client_key))

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    connection = {"type": "sftp", "host": "127.0.0.1", "port": listener.getsockname()[1], "username": "knugi"}
    connection |= {"password": PASSWORD, "host_key": f"{host_key.get_name()} {host_key.get_base64()}"}
    try:
        yield Sftp(connection, root, client_key)
    finally:
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        listener.close()
        thread.join(5)
        for transport in transports:
            transport.close()


class _Account(paramiko.ServerInterface):
    def __init__(self, key):
        self.key = key

    def get_allowed_auths(self, username):
        return "password,publickey"

    def check_auth_password(self, username, password):
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_auth_publickey(self, username, key):
        return paramiko.AUTH_SUCCESSFUL if key == self.key else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED


def _answering(method):
    def answer(*args):
        try:
            return method(*args) or paramiko.SFTP_OK
        except OSError as error:
            return paramiko.SFTPServer.convert_errno(error.errno)

    return answer


class _Handle(paramiko.SFTPHandle):
    def stat(self):
        return paramiko.SFTPAttributes.from_stat(os.fstat(self.readfile.fileno()))


class _Folder(paramiko.SFTPServerInterface):
    def __init__(self, server, root, posix_rename):
        self.root, self.overwrites = root, posix_rename

    def local(self, path):
        return self.root / path.lstrip("/")

    def canonicalize(self, path):
        return str("/" / self.local(path).resolve().relative_to(self.root))

    @_answering
    def stat(self, path):
        return paramiko.SFTPAttributes.from_stat(self.local(path).stat())

    @_answering
    def open(self, path, flags, attr):
        handle = _Handle(flags)
        handle.readfile = handle.writefile = self.local(path).open("wb" if flags & os.O_WRONLY else "rb")
        return handle

    @_answering
    def mkdir(self, path, attr):
        self.local(path).mkdir()

    @_answering
    def remove(self, path):
        self.local(path).unlink()

    @_answering
    def rename(self, old, new):
        if self.local(new).exists():
            raise FileExistsError
        self.local(old).rename(self.local(new))

    @_answering
    def posix_rename(self, old, new):
        if not self.overwrites:
            return paramiko.SFTP_OP_UNSUPPORTED
        self.local(old).replace(self.local(new))
        return paramiko.SFTP_OK
