"""Each stage on three nodes and a store: the bytes that each host sends, and the driver's share of the time."""

import shutil
import time

from depthparts.assets.foundation.cache import cache_folder

from tests.servers.cluster import NODES, RAY_ADDRESS, three_nodes

IMAGES = 30_000
URL = "s3://frames"
# The driver's own CPU time: the workers are not its children.
TIMED = "import sys, time\nfrom depthparts.pipeline.cli import main\ntry: main()\nfinally: print(time.process_time())"


def main() -> None:
    with three_nodes() as cluster:
        head, hosts = cluster.hosts["head"], [cluster.hosts[name] for name in (*NODES, "store")]
        shutil.copytree(cache_folder("bodies"), head.folder / "cache/bodies")
        head.run("depthparts", "poses", "--out", f"{URL}/poses.npz")
        print(f"{'':16}{'seconds':>9}{'driver CPU':>12}", *(f"{host.name + ' MB':>10}" for host in hosts))
        # The first run compiles, and the second shows what does not grow with the work.
        for images in (100, 200, IMAGES):
            data, model = f"{URL}/{images}", f"{URL}/{images}.npz"
            stages = {
                "generate": ["dataset", "generate", f"{URL}/poses.npz", "--out", data, f"--images={images}"],
                "train": ["train", data, "--out", model, "--set=refiner.passes=0.3"],
            }
            for name, command in stages.items():
                before, started = [host.bytes_sent() for host in hosts], time.monotonic()
                result = head.run("python", "-c", TIMED, *command, "--address", RAY_ADDRESS)
                seconds, driver = time.monotonic() - started, float(result.stdout.split()[-1])
                sent = (f"{(host.bytes_sent() - old) / 1e6:10.1f}" for host, old in zip(hosts, before, strict=True))
                print(f"{name:9}{images:7}{seconds:9.1f}{driver:12.1f}", *sent, flush=True)


if __name__ == "__main__":
    main()
