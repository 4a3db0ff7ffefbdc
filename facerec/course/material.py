"""The data that one student is given, and the random data on which solutions are tried."""

from functools import cache, cached_property

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.loading import load_dataset
from facerec.subspace.pca.estimator import PCA

FACE_SIZE = (46, 56)  # half of ORL's, so that a laptop can decompose the D × D covariance
SIGMA = 40  # of the noise, in grey levels
AXES = ((2, 1), (1, 2), (2, -1), (1, -2), (3, 1), (1, 3), (3, -1), (1, -3))

Points = list[list[int]]


class Material:
    """The seed decides the four points, the split of the faces and the noise."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.seed, self.points = seed, _four_points(rng)
        faces = _faces()
        people = np.array([int(label.removeprefix("s")) for label in faces.labels])
        shuffled = np.array([rng.permutation(np.flatnonzero(people == p)) for p in set(people)])
        train, test = (np.sort(half.ravel()) for half in np.hsplit(shuffled, 2))
        self.train_images, self.train_labels = faces.images[train], people[train]
        self.test_images, self.test_labels = faces.images[test], people[test]
        noise = rng.normal(0, SIGMA, self.test_images.shape)
        self.noisy_images = (self.test_images + noise).astype(np.float32)
        self.X_train, self.X_test, self.X_noisy = (
            images.reshape(len(images), -1).astype(float)
            for images in (self.train_images, self.test_images, self.noisy_images)
        )

    @cached_property
    def pca(self) -> PCA:
        return PCA().fit(self.X_train)

    def rebuilt(self, X: np.ndarray, count: int) -> np.ndarray:
        return self.pca.inverse_transform(self.pca.transform(X)[:, :count])

    def as_images(self, X: np.ndarray) -> np.ndarray:
        return X.reshape(-1, *FACE_SIZE[::-1])


@cache
def _faces() -> Dataset:
    return load_dataset("orl", size=FACE_SIZE)


def points_of(seed: int) -> Points:
    return _four_points(np.random.default_rng(seed)).tolist()


def _four_points(rng: np.random.Generator) -> np.ndarray:
    """Whole numbers, placed along two perpendicular axes so that the eigenvalues are simple."""
    x, y = rng.choice(AXES)
    far = rng.integers(2, 5)
    near = rng.integers(1, far)
    scores = np.array([[-far, 1], [-near, -1], [near, -1], [far, 1]])
    return rng.permutation(scores @ [[x, y], [-y, x]] + rng.integers(1, 10, 2))


def random_rows(rng: np.random.Generator, count: int, width: int) -> np.ndarray:
    """Correlated rows far from the origin, whose components have clearly different variances."""
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    spreads = 30 * 0.8 ** np.arange(width)
    return rng.normal(size=(count, width)) * spreads @ rotation + rng.uniform(60, 160, width)
