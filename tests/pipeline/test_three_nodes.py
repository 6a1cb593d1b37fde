import os
import shutil
import sys

import pytest
from depthparts.assets.foundation.cache import cache_folder

from ..commands import SMALL_NETWORK, TINY, succeed
from ..faults import OUTPUTS, SETTINGS, wait_for, wait_for_line
from ..mocap.samples import bvh_text, wandering, write
from ..servers.cluster import ADDRESSES, JOB_SERVER, RAY_ADDRESS, TOOLS, three_nodes


@pytest.fixture(scope="module")
def cluster(small_run):
    for module in ("s3fs", "aiohttp_cors"):
        pytest.importorskip(module, reason="needs the s3 and cluster extras")
    if sys.platform != "linux" or os.geteuid() or not all(map(shutil.which, TOOLS)):
        pytest.skip("needs root, iproute2 and SeaweedFS")
    with three_nodes() as cluster:
        laptop = cluster.hosts["laptop"].folder
        shutil.copytree(cache_folder("bodies"), laptop / "cache/bodies")
        for take in range(3):
            write(laptop / f"my clips/{take}.bvh", bvh_text(wandering(60, take)))
        yield cluster


def assert_as_on_one_machine(cluster, url, tmp_path, *options):
    succeed("run", "--out", tmp_path, "--workers=0", "--until=evaluate", *options)
    for name in OUTPUTS:
        assert cluster.read(f"{url}/{name}") == (tmp_path / name).read_bytes(), name


def test_no_host_has_a_way_out_or_sees_anothers_disk(cluster):
    for name, host in cluster.hosts.items():
        assert "default" not in host.run("ip", "route").stdout
        assert host.run("find", cluster.root, "-name", "0.bvh").stdout.count("\n") == (name == "laptop")


def test_a_batch_job_and_a_client_from_outside_give_the_files_of_one_machine(cluster, tmp_path):
    laptop = cluster.hosts["laptop"]
    options = [*TINY, "--mocap=my clips"]
    job = laptop.run("depthparts", "submit", "--server", JOB_SERVER, "--out=s3://frames/job", *options)
    assert "Rendering 150 train frames\n" in job.stderr
    assert "\x1b" not in job.stderr
    client = f"--address=ray://{ADDRESSES['head']}:10001"
    laptop.run("depthparts", "run", client, "--out=s3://frames/client", *options)
    for url in ("s3://frames/job", "s3://frames/client"):
        assert_as_on_one_machine(cluster, url, tmp_path, *TINY, "--mocap", laptop.folder / "my clips")
    assert not list(cluster.hosts["node1"].folder.glob("cache/bodies/*"))
    laptop.run(
        "depthparts", "dataset", "export", "s3://frames/job/test", "--format=png", "--out=s3://frames/png", client
    )


def test_two_nodes_train_the_network_of_one_machine_for_a_client_outside(nets, cluster, tmp_path):
    laptop, client = cluster.hosts["laptop"], f"--address=ray://{ADDRESSES['head']}:10001"
    run = ["run", "network", "--until=train", *SMALL_NETWORK, "--set=dataset.images=8", "--set=network.batch=4"]
    laptop.run("depthparts", *run, client, "--out=s3://frames/network")
    succeed(*run, "--workers=0", "--out", tmp_path)
    assert cluster.read("s3://frames/network/model.npz") == (tmp_path / "model.npz").read_bytes()


def test_a_client_without_the_token_is_turned_away(cluster):
    head, laptop, out = cluster.hosts["head"], cluster.hosts["laptop"], "--out=s3://frames/stranger"
    for secrets in ({"RAY_AUTH_TOKEN": "wrong"}, {"RAY_AUTH_TOKEN": None, "RAY_AUTH_MODE": "disabled"}):
        for result in (
            head.attempt("depthparts", "run", "--address", RAY_ADDRESS, out, **secrets),
            laptop.attempt("depthparts", "submit", "--server", JOB_SERVER, out, **secrets),
        ):
            assert (result.returncode, "Traceback" in result.stderr) == (1, False), result.stderr
            assert "token" in result.stderr.lower()


def test_a_path_that_the_nodes_cannot_see_is_refused_before_any_work(cluster):
    head, laptop = cluster.hosts["head"], cluster.hosts["laptop"]
    result = head.attempt("depthparts", "run", "--address=auto", "--out=here", *TINY)
    assert result.stderr.startswith(f"error: {head.disk}/here cannot be seen from node")
    outside = laptop.attempt("depthparts", "run", "--address", RAY_ADDRESS, "--out=s3://frames/outside")
    assert "not a node of a Ray cluster" in outside.stderr


def test_a_run_goes_on_when_a_node_dies_in_generation_and_another_in_training(cluster, tmp_path):
    head, url = cluster.hosts["head"], "s3://frames/faults"
    shutil.copytree(cache_folder("bodies"), head.folder / "cache/bodies", dirs_exist_ok=True)
    run = head.start("depthparts", "run", "--address", RAY_ADDRESS, "--out", url, "--until=evaluate", *SETTINGS)
    wait_for_line(run, "Rendering 5,000")
    cluster.hosts["node1"].kill()
    cluster.start_node("node1")
    wait_for_line(run, "a worker on node1 was lost")
    wait_for_line(run, "Growing")
    wait_for(lambda: cluster.exists(f"{url}/.model.npz.checkpoint-0"))
    cluster.hosts["node2"].kill()
    log = run.communicate(timeout=300)[1]
    assert run.returncode == 0, log
    assert "a worker on node2 was lost" in log
    assert_as_on_one_machine(cluster, url, tmp_path, *SETTINGS)
