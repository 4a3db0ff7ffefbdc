"""The denoisers against a fixed ℓ and scikit-image's, on the same noisy images.

    python benchmarks/denoising.py [DATA] [--sigma S...] [--count N] [--validation]

The first σ is also tried with clipped noise. scikit-image's methods get their best setting for
each noise, chosen against clean training images; ours are told nothing. `--validation` holds out
training images, and is the one to use for tuning.
"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
from skimage.restoration import denoise_nl_means, denoise_tv_chambolle

import facerec
from facerec.sheet.common import psnr
from facerec.sheet.context import SplitData
from facerec.sheet.noise import fit_regression
from facerec.subspace.denoising.denoiser import METHODS
from facerec.subspace.pca.estimator import fit_up_to

Images = Callable[[np.ndarray], np.ndarray]

FIXED_COMPONENTS, FEW = 150, 200
TUNING_PIXELS = 40_000
STRENGTHS = 2 ** np.arange(-2.5, 1.1, 0.25)  # as multiples of σ
PATCH_SIZES, PATCH_DISTANCES = (3, 5, 7), (3, 6, 11)


@dataclass(frozen=True)
class Noise:
    sigma: float
    clipped: bool = False

    def __str__(self) -> str:
        return f"σ={self.sigma:g}{', clipped' * self.clipped}" if self.sigma else "clean"

    def on(self, images: np.ndarray, seed: int) -> np.ndarray:
        drawn = np.random.default_rng(seed).standard_normal(images.shape, np.float32)
        noisy = images + np.float32(self.sigma) * drawn
        return noisy.clip(0, 1) if self.clipped else noisy


def likeness(found: np.ndarray, clean: np.ndarray) -> float:
    return float(psnr(np.mean((found - clean) ** 2, dtype=np.float64)))


def non_local_means(sigma: float) -> list[Images]:
    return [
        partial(denoise_nl_means, patch_size=size, patch_distance=reach, h=h, sigma=known)
        for size, reach, h, known in product(
            PATCH_SIZES, PATCH_DISTANCES, sigma * STRENGTHS, (0, sigma)
        )
    ]


def total_variation(sigma: float) -> list[Images]:
    return [partial(denoise_tv_chambolle, weight=weight) for weight in sigma * STRENGTHS]


def one_by_one(work: Images, images: np.ndarray) -> np.ndarray:
    return np.array([work(image) for image in images]).clip(0, 1)


def as_rows(work: Images, images: np.ndarray) -> np.ndarray:
    return work(images.reshape(len(images), -1)).reshape(images.shape)


def ours(method: str, train: np.ndarray) -> Images:
    transform = facerec.Denoiser(method).fit(train.reshape(len(train), -1)).transform
    return lambda images: as_rows(transform, images).clip(0, 1)


def contenders(
    train: np.ndarray, noises: Sequence[Noise]
) -> Iterator[tuple[str, list[Images | None]]]:
    """Each name, and what it does under each noise; None where that has no meaning."""
    yield "noisy, unclipped", [np.asarray] * len(noises)
    pca = fit_up_to(train.reshape(len(train), -1), FIXED_COMPONENTS)
    projected = partial(as_rows, lambda rows: pca.inverse_transform(pca.transform(rows)))
    yield f"PCA, ℓ={pca.n_components_}, unclipped", [projected] * len(noises)

    tuning = train[: max(1, TUNING_PIXELS // train[0].size)]

    def best(settings: list[Images], noise: Noise) -> Images:
        noisy, candidates = noise.on(tuning, 1), (partial(one_by_one, s) for s in settings)
        return max(candidates, key=lambda work: likeness(work(noisy), tuning))

    for name, grid in (("non-local means", non_local_means), ("total variation", total_variation)):
        yield name, [best(grid(n.sigma), n) if n.sigma else None for n in noises]
    for method in METHODS:
        yield f"`{method}`", [ours(method, train)] * len(noises)
    for method in METHODS[1:] if len(train) > FEW else ():
        yield f"`{method}`, from {FEW} images", [ours(method, train[:FEW])] * len(noises)
    for method in METHODS[1:]:
        learnt = [ours(method, n.on(train, 1)) if n.sigma else None for n in noises]
        yield f"`{method}`, from noisy images", learnt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default="mnist", metavar="DATA")
    parser.add_argument("--sigma", type=float, nargs="+", default=[0.5, 0.25])
    parser.add_argument("--count", type=int, help="test images to use; default: all")
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    sides = facerec.load_dataset(options.data + ":train" * options.validation).split()
    train, test = (side.subset(np.random.default_rng(0).permutation(len(side))) for side in sides)
    test = test.subset(slice(options.count))
    regression = fit_regression(SplitData(options.data, train, test))
    clean = test.images / np.float32(255)
    noises = [*map(Noise, options.sigma), Noise(options.sigma[0], clipped=True), Noise(0)]

    print(f"{options.data}: {len(train):,} images to learn from, {len(test):,} to denoise.")
    print("PSNR in dB, and the error of a logistic regression that was trained on clean images.\n")
    print(f"| | {' | '.join(map(str, noises))} | ms an image |\n|---|{'--:|' * (len(noises) + 1)}")
    for name, works in contenders(train.images / np.float32(255), noises):
        cells, seconds = [], []
        for noise, work in zip(noises, works, strict=True):
            if work is None:
                cells.append("")
                continue
            noisy, start = noise.on(clean, 2), time.process_time()
            found = work(noisy)
            seconds.append(time.process_time() - start)
            error = 1 - regression.score(found.reshape(len(found), -1), test.labels)
            level = "same" if np.array_equal(found, clean) else f"{likeness(found, clean):.1f}"
            cells.append(f"{level} / {error:.1%}")
        print(f"| {name} | {' | '.join(cells)} | {1000 * seconds[0] / len(test):.1f} |", flush=True)


if __name__ == "__main__":
    main()
