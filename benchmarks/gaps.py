"""How well gaps in tables and holes in images are filled, beside scikit-learn and scikit-image.

python benchmarks/gaps.py [tables] [outliers] [images] [recognition]
"""

import sys
import warnings
from collections.abc import Callable

import numpy as np
from scipy import ndimage
from skimage.restoration import inpaint_biharmonic
from sklearn import datasets
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import facerec
from facerec.imaging.masks import Mask
from facerec.recognition.masking import filled_views
from facerec.recognition.matching import matches
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.training import fitting
from facerec.sheet.common import psnr
from facerec.subspace.outliers import fit_detector

BANDS = {"orl": slice(40, 60), "mnist": slice(10, 18)}  # the rows of pixels that are hidden
TESTED = {"orl": 200, "mnist": 1000}
SHARE, REPEATS = 0.1, 10


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def tables() -> None:
    show("Table", "Column means", "IterativeImputer", "facerec", "facerec, with a slip")
    for name in ("wine", "iris", "diabetes", "breast_cancer"):
        X = getattr(datasets, f"load_{name}")().data
        mean, spread = X.mean(axis=0), X.std(axis=0)
        X, errors = (X - mean) / spread, []
        for seed in range(REPEATS):
            gaps = (rng := np.random.default_rng(seed)).random(X.shape) < SHARE
            holed = np.where(gaps, np.nan, X)
            mistyped, (row, column) = holed.copy(), rng.choice(np.argwhere(~gaps))
            mistyped[row, column] = 100 * X[row, column] + 99 * (mean / spread)[column]
            fills = (
                np.where(gaps, np.nanmean(holed, axis=0), X),
                IterativeImputer().fit_transform(holed),
                *(facerec.PCA(missing="impute").fit(each).fill(each) for each in (holed, mistyped)),
            )
            errors.append([np.sqrt(np.mean((fill - X)[gaps] ** 2)) for fill in fills])
        show(name, *(f"{error:.3f}" for error in np.mean(errors, axis=0)))


def outliers() -> None:
    show("Rows × columns", "Own rows flagged", "New rows flagged", "Typing errors found")
    rng = np.random.default_rng(0)
    for count, width in ((12, 4), (50, 5), (200, 13), (2000, 20), (40, 200)):
        rates = []
        for _ in range(4 * REPEATS):
            X = rng.normal(size=(count + 1000, 3)) @ rng.normal(size=(3, width))
            own, new = np.split(X + rng.normal(10, 0.5, X.shape), [count])
            detector = fit_detector(own)
            flagged = [len(detector.diagnose(rows).outliers) / len(rows) for rows in (own, new)]
            own[0, 0] *= 100
            found = fit_detector(own).diagnose(own)
            rates.append([*flagged, (0, 0) in zip(found.outliers, found.blamed, strict=True)])
        show(f"{count:,} × {width}", *(f"{rate:.1%}" for rate in np.mean(rates, axis=0)))


def images() -> None:
    show("Images", "Damage", "Peer", "shrink", "mixture")
    for name in BANDS:
        _restore(name)


def _restore(name: str) -> None:
    train, test = facerec.load_dataset(name).split()
    clean, hole = test.images[: TESTED[name]].astype(float), _band(name, test)
    draws = np.random.default_rng(0).random(clean.shape)
    peppered = np.where(draws < SHARE, 255.0 * (draws < SHARE / 2), clean)
    models = [facerec.Denoiser(method).fit(train.matrix) for method in ("shrink", "mixture")]

    def compare(damage: str, given: np.ndarray, by_peer: np.ndarray, where: np.ndarray) -> None:
        ours = [model.transform(given.reshape(len(given), -1)) for model in models]
        errors = [(each.reshape(clean.shape) - clean)[:, where] for each in (by_peer, *ours)]
        show(name, damage, *(f"{psnr(np.mean(error**2), 255):.1f}" for error in errors))

    smooth = np.array([inpaint_biharmonic(image, hole) for image in clean])
    compare("a band", np.where(hole, np.nan, clean), smooth, hole)
    medians = ndimage.median_filter(peppered, (1, 3, 3))
    compare("salt and pepper", peppered, medians, np.ones_like(hole))


def recognition() -> None:
    show("Method", "Nothing hidden", "A black bar", "With the mask")
    train, test = facerec.load_dataset("orl").split()
    hole = _band("orl", test)
    barred = facerec.Dataset.from_arrays(np.where(hole, 0, test.images), test.labels)
    for method, count in (("eigen", 50), ("fisher", None), ("pcanet", None)):
        model = fitting.train(MethodChoice(method, count), train, calibrate=False)
        ways = test.sightings(), barred.sightings(), filled_views(model, barred, Mask(hole, None))
        found = ([each[0].label for each in matches(model, views)] for views in ways)
        show(method, *(f"{np.mean(labels == test.labels):.1%}" for labels in found))


def _band(name: str, dataset: facerec.Dataset) -> np.ndarray:
    hole = np.zeros(dataset.preparation.shape, bool)
    hole[BANDS[name]] = True
    return hole


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts: list[Callable[[], None]] = [tables, outliers, images, recognition]
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
            print()
