"""WebDataset tars, one a shard."""

import gzip
import io
import tarfile

import numpy as np

from ...assets.foundation.arrays import Array
from ...assets.foundation.files import Location, write_whole
from ...assets.foundation.work import Advance, Pool
from ..dataset.reader import Dataset
from .format import Format, Numbered, by_shard
from .frame_files import QUICK, as_json, stem_of


def _as_npy(pixels: Array) -> bytes:
    # Not PNG: webdataset's image decoders would turn 16-bit depth into 8-bit colour.
    stream = io.BytesIO()
    np.save(stream, pixels)
    return gzip.compress(stream.getbuffer(), QUICK, mtime=0)


def _write_tar(folder: Location, frames: Numbered) -> None:
    stream, indices = io.BytesIO(), []
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for index, frame in frames:
            indices.append(index)
            files = {f"{name}.npy.gz": _as_npy(image) for name, image in frame.images.items()}
            for extension, data in (files | {"json": as_json(index, frame)}).items():
                member = tarfile.TarInfo(f"{stem_of(index)}.{extension}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    write_whole(folder / f"frames-{stem_of(indices[0])}.tar", stream.getbuffer())


def _write(dataset: Dataset, folder: Location, pool: Pool, advance: Advance) -> None:
    list(by_shard(_write_tar, dataset, folder, pool, advance))


WEBDATASET = Format(_write, {"": r"frames-\d{8}\.tar"}, lambda dataset: len(dataset.shards), extra_bytes=3000)
