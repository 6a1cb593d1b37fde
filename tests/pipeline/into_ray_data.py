"""Compare a dataset's frames with its rows in Ray Data, and print how many there are."""

import sys

from depthparts.pipeline import Dataset
from depthparts.pipeline.cluster.ray_setup import local_ray

from ..commands import assert_same

dataset, seen = Dataset(sys.argv[1]), []
with local_ray(2, 0):
    for row in dataset.to_ray().iter_rows():
        frame = dataset[row["index"]]
        fields = {name: values for name, values in frame._asdict().items() if values.size}
        assert row.keys() == {"index", *fields}
        assert_same(fields.values(), [row[name] for name in fields])
        seen.append(row["index"])
assert sorted(seen) == list(range(len(dataset)))
print(len(seen))
