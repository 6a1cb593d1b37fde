"""Running a command where it has no way out, to see which addresses it tries."""

import os
import re
import shutil

import pytest

from ..commands import spawn

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
# A network of its own, with an address and a route that lead nowhere, so that Ray has something to bind to.
NETWORK = (
    "ip link set lo up && ip link add near type veth peer name far && ip addr add 192.0.2.2/24 dev near"
    ' && ip link set near up && ip route add default via 192.0.2.1 && exec "$@"'
)


def addresses_used_by(folder, *command):
    if os.geteuid() or not all(map(shutil.which, ("strace", "unshare", "ip"))):
        pytest.skip("needs root, strace and iproute2")
    trace = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto", "-o", folder / "trace"]
    spawn("unshare", "-n", "sh", "-c", NETWORK, "sh", *trace, *command)
    addresses = set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]*)"', (folder / "trace").read_text()))
    assert addresses
    return addresses
