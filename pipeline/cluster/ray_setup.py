"""Starting a private Ray instance, or joining a cluster."""

import logging
import os
import secrets
import signal
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ...assets.foundation.errors import InputError
from .janitor import descendants, janitor

RAY_ENVIRONMENT = {
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # under `uv run`, Ray would upload the whole working directory
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",  # when one call fails, those that fail with it are never asked why
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",  # it would print a stack trace upon SIGTERM
}
TRIES = 4
CONNECTING = 10  # seconds


@contextmanager
def local_ray(cores: int | None, gpus: int) -> Iterator[None]:
    """An instance that listens on loopback only, wants a token, and contacts nothing."""
    # Ray reads these as it is imported. The first keeps every port on loopback.
    private = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token"} | RAY_ENVIRONMENT
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, private))
        import ray
        from ray._private import ray_constants

        if ray_constants.ENABLE_RAY_CLUSTER or ray.is_initialized():
            raise RuntimeError("Ray was imported before depthparts could confine it to this machine; pass its address")
        # Socket paths are short, so not under TMPDIR, which may be long.
        home = Path(
            stack.enter_context(
                tempfile.TemporaryDirectory(prefix="depthparts-", dir="/tmp", ignore_cleanup_errors=True)
            )
        )
        # Without this file, Ray's head asks cloud metadata addresses where it is running.
        (home / "ray_bootstrap_config.yaml").write_text("{}\n")
        (home / ".ray").mkdir(0o700)
        (home / ".ray/auth_token").touch(0o600)
        (home / ".ray/auth_token").write_text(secrets.token_hex(32))
        stack.callback(ray.shutdown)
        others = descendants()
        # Python finds packages installed with --user through the home folder.
        with patch.dict(os.environ, HOME=str(home), PYTHONUSERBASE=site.getuserbase()):
            _init(address="local", num_cpus=cores, num_gpus=gpus, include_dashboard=False, _temp_dir=str(home))
        stack.enter_context(janitor(home, descendants() - others))
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    with patch.dict(os.environ, RAY_ENVIRONMENT):
        import ray

        _check_address(address)
        try:
            _init(address=address)
        except (ConnectionError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise InputError(f"--address {address}: could not join a Ray cluster there ({error})") from None
        try:
            yield
        finally:
            ray.shutdown()


def _init(**options: Any) -> None:
    import ray

    # Ray prints its own account of each lost worker, to stdout, where results go.
    ray._private.worker.print_to_stdstream = lambda *_, **__: None
    ours = signal.getsignal(signal.SIGTERM)
    for tries_left in reversed(range(TRIES)):
        try:
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
            break
        except ConnectionAbortedError:  # now and then, the server for a ray:// client dies as it is forked
            ray.shutdown()
            if not tries_left:
                raise
    signal.signal(signal.SIGTERM, ours)


def _check_address(address: str) -> None:
    """Ray would try for minutes before it said what is wrong."""
    from ray._private.services import find_node_ids

    scheme, _, place = address.rpartition("://")
    host, _, port = place.rpartition(":")
    if scheme.startswith("http"):
        raise InputError(f"--address {address} is a job server's. Give it to `depthparts submit --server`.")
    if address != "auto":
        if not port.isdecimal() or scheme not in ("", "ray"):
            raise InputError(f"--address {address}: expected auto, HOST:PORT or ray://HOST:PORT.")
        try:
            socket.create_connection((host.strip("[]"), int(port)), CONNECTING).close()
        except (OSError, OverflowError) as error:
            raise InputError(f"--address {address}: no Ray cluster answers there ({error}).") from None
    if not scheme and not find_node_ids():  # type: ignore[no-untyped-call]
        raise InputError(
            f"--address {address}: this machine is not a node of a Ray cluster. "
            f"From outside one, use --address ray://{host or 'HEAD'}:10001, or `depthparts submit`."
        )
