"""The data sets that have a name: three bundled, and two downloaded on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facerec.data.collection import Collection
from facerec.data.formats.folders import read_folder
from facerec.data.formats.idx import idx_files_in, read_idx
from facerec.data.sources import ArraySource
from facerec.imaging.geometry import Box

BUNDLED = Path(__file__).parent / "bundled"

LFW_URL = "https://ndownloader.figshare.com/files/5976015"
LFW_CHECKSUM = "sha256:b47c8422c8cded889dc5a13418c4bc2abbda121092b3533a83306f90d900100a"
FASHION_URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
FASHION_CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
    "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
    "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
}


def _orl() -> Collection:
    with np.load(BUNDLED / "orl.npz") as archive:
        faces = archive["faces"]  # (person, photo, H, W)
    people, photos = np.indices(faces.shape[:2]).reshape(2, -1) + 1
    source = ArraySource(faces.reshape(-1, *faces.shape[2:]), _orl_name)
    return Collection(source, np.array([f"s{person}" for person in people]), photos > 5)


def _orl_name(row: int) -> str:
    return f"s{row // 10 + 1}/{row % 10 + 1}.pgm"


def _mnist() -> Collection:
    return read_idx(*idx_files_in(BUNDLED / "mnist"))


def _handwriting() -> Collection:
    from facerec.data.handwriting.mixing import with_other_hands

    return with_other_hands(_mnist())


def _lfw() -> Collection:
    from facerec.data.download import data_home, fetch, unpack

    folder = data_home() / "lfw_funneled"
    if not folder.is_dir():
        unpack(fetch(LFW_URL, LFW_CHECKSUM, data_home() / "lfw-funneled.tgz"), folder)
    return read_folder(folder)


def _fashion_mnist() -> Collection:
    from facerec.data.download import data_home, fetch

    folder = data_home() / "fashion-mnist"
    for name, checksum in FASHION_CHECKSUMS.items():
        fetch(FASHION_URL + name, checksum, folder / name)
    return read_idx(*idx_files_in(folder))


@dataclass(frozen=True)
class NamedSet:
    read: Callable[[], Collection]
    crop: Box | None = None
    min_images: int = 1


NAMED_SETS = {
    "orl": NamedSet(_orl),
    "mnist": NamedSet(_mnist),
    "handwriting": NamedSet(_handwriting),
    "lfw": NamedSet(_lfw, crop=(78, 70, 172, 195), min_images=70),
    "fashion-mnist": NamedSet(_fashion_mnist),
}
