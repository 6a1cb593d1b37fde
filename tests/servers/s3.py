"""A real S3-compatible server: SeaweedFS, with its telemetry off."""

import json
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

BUCKET = "frames"
SERVICES = [f"{name}.port{kind}" for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
# The first write waits for a volume to be made.
PREPARE = f"import s3fs; s3 = s3fs.S3FileSystem(); s3.makedirs('{BUCKET}', True); s3.pipe('{BUCKET}/.ready', b'yes')"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


class S3Server:
    """`enter` is a command that runs another on the server's host."""

    def __init__(self, folder, address="127.0.0.1", enter=()):
        self.folder, self.address, self.enter = folder, address, list(enter)
        self.ports = dict(zip(SERVICES, free_ports(len(SERVICES)), strict=True))
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        user = {"name": "test", "credentials": [{"accessKey": key, "secretKey": secret}], "actions": ["Admin"]}
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "users.json").write_text(json.dumps({"identities": [user]}))
        self.environment = {
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://{address}:{self.ports['s3.port']}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "2",
            "NO_PROXY": "*",
            "no_proxy": "*",
        }

    def __enter__(self):
        options = {
            "dir": self.folder,
            "ip": self.address,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1000,
            "volume.max": 40,
            "s3.config": self.folder / "users.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": self.folder / "s3",
            "filer.localSocket": self.folder / "filer",
        } | self.ports
        command = ["weed", f"-logdir={self.folder}", "server", "-s3", *(f"-{k}={v}" for k, v in options.items())]
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen([*self.enter, *command], stdout=log, stderr=log, cwd=self.folder)
        deadline = time.monotonic() + 120
        prepare = [
            *self.enter,
            "env",
            *(f"{k}={v}" for k, v in self.environment.items()),
            sys.executable,
            "-c",
            PREPARE,
        ]
        while subprocess.run(prepare, capture_output=True, check=False).returncode:
            if time.monotonic() > deadline or self.process.poll() is not None:
                self.__exit__()
                raise RuntimeError((self.folder / "log").read_text()[-2000:])
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
