"""A Ray cluster of three nodes, a store and a laptop. Each has its own disk, on a network with no way out."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from depthparts.assets.foundation.cache import cache_folder

from .s3 import S3Server

NODES = ("head", "node1", "node2")
ADDRESSES = {name: f"192.0.2.{number}" for number, name in enumerate((*NODES, "store", "laptop"), 1)}
TOOLS = ("unshare", "nsenter", "ip", "weed")
RAY_ADDRESS, JOB_SERVER = f"{ADDRESSES['head']}:6379", f"http://{ADDRESSES['head']}:8265"


class Host:
    """Its own network, mounts, name and processes. It sees its folder at `disk`, and no other host's."""

    def __init__(self, name, root, environment):
        self.name, self.folder, self.disk = name, root / "disks" / name, root / "disk"
        for folder in (self.folder / "tmp", self.disk):
            folder.mkdir(parents=True, exist_ok=True)
        # Without this file, Ray's head asks cloud metadata addresses where it is running.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        shutil.copytree(cache_folder("kernels"), self.folder / "cache/kernels", dirs_exist_ok=True)
        own = {"HOME": self.disk, "DEPTHPARTS_CACHE": self.disk / "cache", "TMPDIR": self.disk / "tmp"}
        self.environment = environment | {key: str(path) for key, path in own.items()}
        boot = 'mount --bind "$1" "$2" && mount -t tmpfs none "$3" && hostname "$4" && ip link set lo up && echo && '
        namespaces = ["--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        script = [
            "sh",
            "-c",
            boot + "{ sleep infinity & wait; }",
            "sh",
            self.folder,
            self.disk,
            self.folder.parent,
            name,
        ]
        self._holder = subprocess.Popen(
            ["unshare", *namespaces, *script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        assert self._holder.stdout.readline(), self._holder.stderr.read()
        (self._init,) = psutil.Process(self._holder.pid).children()
        self.pid = self._init.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--all", f"--wdns={self.disk}"]

    def start(self, *command, **environment):
        chosen = {key: value for key, value in (self.environment | environment).items() if value is not None}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([*self.enter, *map(str, command)], env=chosen, text=True, **pipes)

    def attempt(self, *command, **environment):
        process = self.start(*command, **environment)
        out, err = process.communicate(timeout=1800)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def run(self, *command, **environment):
        result = self.attempt(*command, **environment)
        assert result.returncode == 0, result.stderr
        return result

    def bytes_sent(self):
        (link,) = json.loads(self.run("ip", "-j", "-s", "link", "show", "eth0").stdout)
        return link["stats64"]["tx"]["bytes"]

    def kill(self):
        """Everything on it dies at once, as if its power were cut."""
        with suppress(psutil.NoSuchProcess):
            self._init.kill()
        self._holder.wait()


class Cluster:
    """The head has no cores for workers, and each other node has one."""

    def __init__(self, root, stack):
        self.root, self._stack, self.hosts = root, stack, {}
        self.environment = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            **{name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "OPENBLAS"))},
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        self._switch = self._host("switch")
        self._switch.run("sh", "-c", "ip link add bridge0 type bridge && ip link set bridge0 up")
        store = self.plug_in("store")
        server = stack.enter_context(S3Server(root / "store", ADDRESSES["store"], store.enter))
        self.environment |= server.environment
        store.environment |= server.environment
        self.plug_in("laptop")
        self.start_node("head", "--head", "--num-cpus=0", f"--dashboard-host={ADDRESSES['head']}")
        for name in NODES[1:]:
            self.start_node(name)

    def _host(self, name):
        host = Host(name, self.root, self.environment)
        self._stack.callback(host.kill)
        return host

    def plug_in(self, name):
        host = self.hosts[name] = self._host(name)
        port, on_switch = (
            f"port{secrets.token_hex(4)}",
            ["nsenter", f"--target={self._switch.pid}", "--net", "ip", "link"],
        )
        subprocess.run([*on_switch, "add", port, "type", "veth", "peer", "eth0", "netns", str(host.pid)], check=True)
        subprocess.run([*on_switch, "set", port, "master", "bridge0", "up"], check=True)
        hardware = f"02:00:00:00:00:{int(ADDRESSES[name].rpartition('.')[2]):02x}"
        host.run("sh", "-c", f"ip link set eth0 address {hardware} up && ip addr add {ADDRESSES[name]}/24 dev eth0")
        return host

    def start_node(self, name, *options):
        options = options or (f"--address={RAY_ADDRESS}", "--num-cpus=1")
        start = ["ray", "start", f"--node-ip-address={ADDRESSES[name]}", "--object-store-memory=1000000000", *options]
        self.plug_in(name).run("sh", "-c", '"$@" >ray.log 2>&1 || { cat ray.log >&2; exit 1; }', "sh", *start)

    def exists(self, url):
        code = "import s3fs, sys; print(s3fs.S3FileSystem().exists(sys.argv[1]))"
        return "True" in self.hosts["store"].run("python", "-c", code, url).stdout

    def read(self, url):
        code = "import fsspec, sys; print(fsspec.open(sys.argv[1]).open().read().hex())"
        return bytes.fromhex(self.hosts["store"].run("python", "-c", code, url).stdout)


@contextmanager
def three_nodes():
    # Socket paths are short, so not under TMPDIR, which may be long.
    with tempfile.TemporaryDirectory(dir="/tmp") as root, ExitStack() as stack:
        yield Cluster(Path(root), stack)
