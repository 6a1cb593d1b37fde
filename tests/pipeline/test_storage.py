import io
import json
import pickle
import shutil
import signal
import threading
import time

import fsspec
import pytest
from depthparts.assets.foundation.errors import InputError
from depthparts.assets.foundation.files import write_json
from depthparts.infer import PoseEstimator
from depthparts.pipeline import Dataset, locate
from depthparts.pipeline.storage import copies, locks
from fsspec.implementations.memory import MemoryFileSystem

from ..commands import COMMAND, TINY, assert_same, contents, refuse, spawn, succeed
from ..faults import OUTPUTS, wait_for
from ..mocap.samples import bvh_text, wandering, write
from ..servers.s3 import BUCKET, S3Server


class Plain(MemoryFileSystem):
    """Not known as an object store, so files are renamed into place."""

    protocol = "plain"

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("plain://"))


fsspec.register_implementation("plain", Plain)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("s3fs", reason="needs the s3 extra")
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS's `weed` on the PATH")
    with S3Server(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def bucket(server, tmp_path):
    return f"s3://{BUCKET}/{tmp_path.name}"


@pytest.fixture(autouse=True)
def own_shard_cache(tmp_path, monkeypatch):
    (tmp_path / "cached").mkdir()
    monkeypatch.setattr(copies, "cache_folder", lambda _: tmp_path / "cached")


@pytest.fixture
def short_leases(monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL", 0.1)
    monkeypatch.setattr(locks, "EXPIRY", 1.5)


def test_a_run_at_a_url_gives_the_files_of_one_on_a_disk(bucket, tmp_path):
    clip = write(tmp_path / "clips/a.bvh", bvh_text(wandering(100)))
    locate(f"{bucket}/clips/a.bvh").write_bytes(clip.read_bytes())
    succeed("run", "--out", tmp_path / "run", "--mocap", clip.parent, "--workers=0", *TINY)
    spawn(COMMAND, "run", "--out", f"{bucket}/run", "--mocap", f"{bucket}/clips", "--workers=2", *TINY)
    for name in OUTPUTS:
        assert locate(f"{bucket}/run/{name}").read_bytes() == (tmp_path / "run" / name).read_bytes(), name
    assert not list(locate(f"{bucket}/run").glob(".*"))

    remote, local = pickle.loads(pickle.dumps(Dataset(f"{bucket}/run/train"))), Dataset(tmp_path / "run/train")
    assert_same(remote[77], local[77])
    scores = succeed("evaluate", f"{bucket}/run/model.npz", f"{bucket}/run/test", "--json").out
    assert json.loads(scores) == json.loads((tmp_path / "run/metrics.json").read_text())
    assert PoseEstimator.load(locate(f"{bucket}/run/model.npz")).predict(local[0].depth, local[0].intrinsics)
    deeper = ["--mocap", clip.parent, "--workers=0", *TINY, "--set=forest.depth=9"]
    assert "kept as" in succeed("run", "--out", f"{bucket}/run", *deeper).err


@pytest.mark.parametrize("kind", ["s3", "memory", "plain"])
def test_every_dataset_command_works_at_a_url(request, generate, tmp_path, kind):
    urls = {"memory": f"memory://{tmp_path.name}", "plain": f"plain://{tmp_path.name}"}
    url = urls.get(kind) or request.getfixturevalue("bucket")
    succeed(*generate(f"{url}/a"))
    succeed(*generate(tmp_path / "b", "--seed=1"))
    succeed("dataset", "merge", f"{url}/a", tmp_path / "b", "--out", f"{url}/both")
    assert json.loads(succeed("dataset", "info", f"{url}/both", "--json").out)["frames"] == 300
    succeed("dataset", "preview", f"{url}/a", "--out", f"{url}/sheet.png")
    for form in ("coco", "itop"):
        for out in (f"{url}/{form}", tmp_path / f"local-{form}"):
            succeed("dataset", "export", f"{url}/a", "--format", form, "--out", out)
        for name, data in contents(out).items():
            assert locate(f"{url}/{form}/{name}").read_bytes() == data

    shard = Dataset(f"{url}/a").shards[1].path
    shard.write_bytes(shard.read_bytes()[::-1])
    assert "bad shards: 1 of 3" in refuse("dataset", "verify", f"{url}/a")
    assert "Rendering 60 " in succeed(*generate(f"{url}/a")).err
    assert "holds other files" in refuse(*generate(url))


def test_a_shard_is_fetched_once_and_the_cache_stays_within_its_limit(generate, tmp_path, monkeypatch):
    succeed(*generate("memory://cached"))
    dataset = Dataset("memory://cached")
    monkeypatch.setattr(copies, "MOST_CACHED", 1.5 * dataset.shards[0].bytes)
    first = dataset[0]
    dataset.shards[0].path.unlink()
    assert_same(dataset[0], first)
    dataset[60]
    assert [path.name for path in (tmp_path / "cached").iterdir()] == [dataset.shards[1].sha256]


def test_a_live_lease_refuses_and_that_of_a_killed_run_expires(bucket, generate, short_leases):
    folder = locate(bucket)
    with locks.locked(folder / ".lock", folder):
        assert "in use by another run" in refuse(*generate(bucket))
    (folder / ".lock-7").write_bytes(b"killed 12")
    succeed(*generate(bucket))
    assert not list(folder.glob(".*"))


def test_of_many_who_make_one_lease_at_once_one_succeeds(bucket):
    lease, won = locate(f"{bucket}/.lock-1"), []
    threads = [threading.Thread(target=lambda n=n: won.append(lease.create(b"%d" % n))) for n in range(8)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert sorted(won) == [False] * 7 + [True]


@pytest.mark.parametrize("taken", [".lock-2", ".lock-1"])
def test_a_run_whose_lease_is_taken_stops_and_leaves_the_new_one(bucket, short_leases, taken):
    folder = locate(bucket)
    with pytest.raises(InputError, match="taken over"), locks.locked(folder / ".lock", folder):
        (folder / taken).write_bytes(b"another 0")
        wait_for(lambda: False, 20)
    assert (folder / taken).read_bytes() == b"another 0"


def test_storage_that_stalls_for_a_while_is_ridden_out(server, bucket, generate):
    def stall():
        wait_for(locate(f"{bucket}/plan.json").exists)
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        server.process.send_signal(signal.SIGCONT)

    staller = threading.Thread(target=stall)
    staller.start()
    succeed(*generate(bucket, "--images=600"))
    staller.join()
    succeed("dataset", "verify", bucket)


def test_storage_that_goes_down_gives_a_clear_error_and_resumes_later(
    server, bucket, generate, impatient, short_leases
):
    import s3fs

    put, puts = s3fs.S3FileSystem._pipe_file, []

    def dying(system, path, *arguments, **options):
        puts.append(path)
        if sum(name.endswith(".parquet") for name in puts) == 2:
            server.__exit__()
        return fsspec.asyn.sync(system.loop, put, system, path, *arguments, **options)

    system = fsspec.filesystem("s3")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(system, "pipe_file", lambda *arguments, **options: dying(system, *arguments, **options))
        patch.setattr(system, "retries", 1)
        message = refuse(*generate(bucket))
    assert "still after" in message
    assert "run the same command again to resume" in message
    server.__enter__()
    locks._dead_holders.clear()
    assert "Rendering 90 " in succeed(*generate(bucket)).err
    succeed("dataset", "verify", bucket)


class InterruptedStream(io.BytesIO):
    def read(self, size=-1):
        if self.tell():
            raise KeyboardInterrupt
        return super().read(100)


@pytest.mark.parametrize("kind", ["s3", "memory", "plain"])
def test_interrupted_upload_leaves_no_file_and_keeps_an_existing_one(request, tmp_path, kind):
    directory = locate(request.getfixturevalue("bucket") if kind == "s3" else f"{kind}://{tmp_path.name}")
    (directory / "old.tar").write_bytes(io.BytesIO(b"complete"))
    for name in ("old.tar", "new.tar"):
        with pytest.raises(KeyboardInterrupt):
            (directory / name).write_bytes(InterruptedStream(bytes(1000)))
    assert {path.name: path.read_bytes() for path in directory.glob("*")} == {"old.tar": b"complete"}


def test_directory_is_renamed_on_s3(bucket):
    locate(f"{bucket}/train/shard").write_bytes(b"frames")
    locate(f"{bucket}/train").replace(locate(f"{bucket}/train-1"))
    assert not locate(f"{bucket}/train/shard").exists()
    assert locate(f"{bucket}/train-1/shard").read_bytes() == b"frames"


def test_a_password_in_a_url_is_not_shown():
    path = locate("memory://me:sec/secret@host/a")
    write_json(path / "b", 1)
    assert "secret" not in f"{path} {path!r} {path / 'b'} {refuse('dataset', 'info', 'memory://me:secret@host/c')}"
    assert "secret" not in refuse("dataset", "info", "s3://key:secret@bucket/a")
    assert "Protocol not known" in refuse("dataset", "info", "s4://bucket/a")


def test_a_manifest_cannot_point_the_cache_at_another_file(generate, tmp_path):
    succeed(*generate("memory://pointing", "--images=5"))
    mine, file = write(tmp_path / "mine.txt", "mine"), locate("memory://pointing/manifest.json")
    manifest = json.loads(file.read_bytes())
    manifest["shards"][0]["sha256"] = str(mine)
    write_json(file, manifest)
    assert "manifest is damaged" in refuse("dataset", "info", "memory://pointing")
    assert mine.read_text() == "mine"
