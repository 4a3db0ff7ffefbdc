"""The recogniser as a scikit-learn estimator."""

import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from facerec.data.dataset import Dataset
from facerec.data.inputs import Input, as_dataset, true_labels, without_datasets
from facerec.data.labels import LabelValue, check_label_count, labels_of, values_of
from facerec.errors import FacerecError, warn
from facerec.imaging.geometry import Box, Size, checked_crop, checked_size
from facerec.imaging.preparation import Preparation
from facerec.privacy import barriers_of, made_from, noted_barriers
from facerec.recognition.calibration import DEFAULT_RATE
from facerec.recognition.matching import Match, Verdict, matches, verify
from facerec.recognition.methods import METHODS
from facerec.recognition.methods.method import MethodChoice, method_named
from facerec.recognition.model import Model, Reconstruction
from facerec.recognition.model_file import encoded, read_model, write_model
from facerec.recognition.reading import PageReading
from facerec.recognition.training.background import BackgroundChoice
from facerec.recognition.training.enrollment import enrolled, without
from facerec.recognition.training.fitting import train

PREPARING = ("kind", "size", "squeeze", "crop", "detect")  # the parameters for the images

# Enrolling reads a model and replaces it. A lock of the object's own could not be pickled.
_CHANGING = threading.RLock()


class UnfittedError(FacerecError, NotFittedError):
    """Both ours and scikit-learn's, so that either kind of program can catch it."""


class MissingAttributeError(FacerecError, AttributeError):
    """Asked of a method that does not learn it."""


def _has_votes(recognizer: "Recognizer") -> bool:
    method = recognizer.method_ if recognizer.__sklearn_is_fitted__() else recognizer.method
    return method not in METHODS or "n_neighbors" in method_named(method).options


class Recognizer(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learn from labelled images, and label new ones.

    Each image is prepared, turned into a row of D features, and projected on ℓ principal
    components. A classifier then labels its ℓ scores. This is a scikit-learn estimator, so it
    works in a `Pipeline`, `GridSearchCV` and `cross_val_score`. Labels keep the type in which they
    are given; those of a `Dataset` are strings.

    Wherever a method takes `images`, give a `Dataset`; an array (N, H, W), with colour channels
    or without; a design matrix (N, H·W); one image; or a list or generator of images. An image
    may be an array, a Pillow image, a path, an open file or the bytes of a file.

    Parameters
    ----------
    method : "auto", "eigen", "fisher", "subspace" or "pcanet"
        "eigen" takes the nearest neighbour of the scores. "fisher" first finds the axes that
        separate the labels. "subspace" fits a PCA to each label, and asks which rebuilds an image
        best. "pcanet" learns filters, and is the most accurate on real photos. "auto" takes
        "pcanet" for whole photos and for scans of handwriting. It takes "eigen" for other images,
        and if `n_components` or one of its options is given.
    n_components
        ℓ as a count, as a fraction of the variance, or "auto" for the best by cross-validation.
        With None, "eigen" keeps 0.95 of the variance, "fisher" 0.99, "subspace" 20 components for
        each label, and "pcanet" up to 1,500 components (300 for digits).
    n_neighbors
        For "eigen" and "fisher": so many training images vote. In a tie, the nearer image decides.
    n_discriminants
        For "fisher": the number of discriminant axes. By default it is one fewer than the labels.
    uncentred
        For "subspace": subtract no mean, so that each label's basis is the SVD of its images.
    whiten
        For "eigen": give every score the variance 1.
    metric : "euclidean" or "cosine"
        For "eigen": how the distance between scores is measured.
    drop_first
        For "eigen": ignore so many leading scores, which often describe only the lighting.
    lighting
        For all but "pcanet": even out the lighting of each face.
    deskew
        For all but "pcanet": set slanted handwriting upright.
    solver : "auto", "exact" or "randomized"
        "auto" is exact unless the data is very large.
    calibrate
        False skips learning when to answer "unknown", which is most of a small model's time.
    background
        For "pcanet" on faces: photos of other people, from which the model learns what a stranger
        looks like. Give a `Dataset` or a path, or False for none. With None, a small model takes
        the bundled ORL faces.
    kind, size, squeeze, crop, detect
        How to prepare the training images, as for `load_dataset`. A `Dataset` brings its own
        preparation, which is used instead.

    Examples
    --------
    >>> import facerec
    >>> train, test = facerec.load_dataset("orl").split()
    >>> model = facerec.Recognizer("eigen", n_components=50).fit(train)
    >>> model.predict(test.images[:2]).tolist()
    ['s1', 's1']
    >>> model.score(test)
    0.885
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        n_components: float | str | None = None,
        n_neighbors: int = 1,
        n_discriminants: int | None = None,
        uncentred: bool = False,
        whiten: bool = False,
        metric: str = "euclidean",
        drop_first: int = 0,
        lighting: bool = False,
        deskew: bool = False,
        solver: str = "auto",
        calibrate: bool = True,
        background: BackgroundChoice = None,
        kind: str | None = None,
        size: str | Sequence[int] | None = None,
        squeeze: bool = False,
        crop: str | Sequence[int] | None = None,
        detect: bool | None = None,
    ) -> None:
        self.method = method
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.n_discriminants = n_discriminants
        self.uncentred = uncentred
        self.whiten = whiten
        self.metric = metric
        self.drop_first = drop_first
        self.lighting = lighting
        self.deskew = deskew
        self.solver = solver
        self.calibrate = calibrate
        self.background = background
        self.kind = kind
        self.size = size
        self.squeeze = squeeze
        self.crop = crop
        self.detect = detect

    def fit(self, images: Input, labels: ArrayLike | None = None) -> Self:
        """Learn from N images and their N labels, or from a `Dataset`, which has its own."""
        choice = MethodChoice(**{f.name: getattr(self, f.name) for f in fields(MethodChoice)})
        dataset = self._training_set(images, true_labels(images, labels))
        model = train(
            choice,
            dataset,
            solver=self.solver,
            calibrate=self.calibrate,
            background=self.background,
        )
        self._learned = replace(model, label_values={} if labels is None else values_of(labels))
        self._barriers = dataset.barriers  # which the saved model must have too
        if not isinstance(self.background, bool | None):
            self._barriers |= noted_barriers()
        return self

    def transform(self, images: Input, /) -> np.ndarray:
        """The scores, (N, ℓ). An image with no face or no ink to encode is an error."""
        model = self._model
        batches = as_dataset(images, model.preparation).batches()
        none = np.empty((0, self.n_components_))
        return np.concatenate([none, *(model.encode(batch)[0] for batch, _ in batches)])

    def fit_transform(self, images: Input, /, labels: ArrayLike | None = None) -> np.ndarray:
        """Fit, and give the scores of the training images, (N, ℓ)."""
        scores = self.fit(images, labels)._model.gallery.scores.astype(np.float64)
        if len(scores) < len(true_labels(images, labels)):
            raise FacerecError("a photo in which no face is found has no scores; leave it out")
        return scores

    def inverse_transform(self, scores: ArrayLike) -> np.ndarray:
        """Images (N, H, W) rebuilt from their scores, or from only their first few scores."""
        model, given = self._model, np.atleast_2d(np.asarray(scores, np.float64))
        if given.ndim > 2 or given.shape[1] > self.n_components_:
            raise FacerecError(
                f"the scores have shape {given.shape}; give (N, up to {self.n_components_})"
            )
        return model.features.grey_levels(model.as_images(model.rebuilt(given)))

    def reconstruct(self, images: Input, components: int | Sequence[int]) -> Reconstruction:
        """Rebuild each image from each of these numbers of components, and measure the errors.

        Examples
        --------
        >>> import facerec
        >>> train, test = facerec.load_dataset("orl").split()
        >>> model = facerec.Recognizer(n_components=170).fit(train)
        >>> model.reconstruct(test.images[0], [3, 50, 170]).mse.round().tolist()
        [[1587.0, 465.0, 344.0]]
        """
        prepared = as_dataset(images, self.preparation_).images
        return self._model.reconstruct(prepared, np.ravel(components).tolist())

    def predict(self, images: Input, *, false_accept: float | None = None) -> np.ndarray:
        """Each image's label, (N,). It is None where nothing can be read.

        Every face gets a name, as scikit-learn expects, unless `false_accept` is given.
        """
        labels = [self._value(label) for label in self._texts(images, false_accept)]
        is_whole = false_accept is None and None not in labels
        return np.array(labels, self._values.dtype if is_whole else object)

    @available_if(_has_votes)
    def predict_proba(self, images: Input) -> np.ndarray:
        """For "eigen" and "fisher": each label's share of the votes, (N, C), as in `classes_`."""
        gallery, scores = self._model.gallery, np.asarray(self.transform(images), np.float32)
        return gallery.head.probabilities(gallery, scores)[:, np.argsort(self._values)]

    def score(self, images: Input, labels: ArrayLike | None = None) -> float:
        """The accuracy: the fraction of the images that get their own label."""
        truth, predicted = true_labels(images, labels), self._texts(images, None)
        check_label_count(len(predicted), truth)
        if not len(truth):
            raise FacerecError("there are no images")
        return float(np.mean(np.array(predicted, object) == truth))

    def match(
        self, images: Input, *, false_accept: float | None = DEFAULT_RATE, nearest: int = 0
    ) -> list[Match]:
        """A `Match` for each image: its label, with the distances and the confidence behind it.

        Parameters
        ----------
        images
            They are prepared as the training images were. An array or a Pillow image that has
            the model's size already is not cropped again.
        false_accept
            Answer "unknown" for doubtful faces, so that about this share of strangers get a name.
            With None, every face gets a name.
        nearest
            How many of the nearest training images to list.
        """
        found = self.match_all(images, false_accept=false_accept, nearest=nearest)
        return [faces[0] for faces in found]

    def match_all(
        self, images: Input, *, false_accept: float | None = DEFAULT_RATE, nearest: int = 0
    ) -> Iterator[list[Match]]:
        """As `match`, but yield a list for each image, with a `Match` for every face in it."""
        model = self._model
        sightings = as_dataset(images, model.preparation).sightings()
        found = matches(model, sightings, false_accept, nearest)
        return ([self._with_values(match) for match in faces] for faces in found)

    def read(self, image: Input) -> PageReading:
        """The handwritten numbers in one image of a row, a form or a page.

        Examples
        --------
        >>> import facerec, numpy as np
        >>> train, test = facerec.load_dataset("mnist").split()
        >>> model = facerec.Recognizer(n_components=40).fit(train.subset(slice(3000)))
        >>> model.read(np.hstack(test.images[:4])).lines
        ['7210']
        """
        from facerec.recognition.reading.pages import read_page  # SciPy is slow to import

        if isinstance(image, np.ndarray) and image.ndim == 2:
            image = [image]  # or a long row of digits would be taken for a design matrix
        dataset = as_dataset(image, self.preparation_)
        if len(dataset) != 1:
            raise FacerecError(f"read takes one image, and these are {len(dataset):,}")
        return read_page(self._model, dataset.picture(0), dataset.files[0])

    def verify(self, first: Input, second: Input, *, false_accept: float = 0.05) -> Verdict:
        """Do two photos show one person? About `false_accept` of pairs of two people pass."""
        verdict = verify(self._model, first, second, false_accept)
        one, other = map(self._value, verdict.labels)
        return replace(verdict, labels=(one, other))

    def enroll(self, images: Input, labels: ArrayLike | None = None) -> Self:
        """Add images, of new or known people. `labels` may be one name for all of them."""
        dataset = as_dataset(images, self.preparation_, true_labels(images, labels))
        with _CHANGING:
            self._learned = enrolled(self._model, dataset, self.calibrate)
            self._barriers |= dataset.barriers
        return self

    def forget(self, *labels: LabelValue) -> Self:
        """Remove these labels, and fit the model anew as if it had never seen their images."""
        with _CHANGING:
            names = labels_of(np.array(labels, object).ravel()).tolist()
            self._learned = without(self._model, names, self.calibrate)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file. If that fails, an older file at `path` stays whole."""
        model = self._model
        with made_from(self._barriers):
            write_model(model, Path(path))

    def training_images(self, indices: ArrayLike) -> np.ndarray:
        """What the model keeps of some training images: thumbnails, or digits decoded anew."""
        return self._model.training_images(np.asarray(indices, np.intp).reshape(-1))

    @property
    def preparation_(self) -> Preparation:
        """The steps that the training images took, and that every later image takes."""
        return self._model.preparation

    @property
    def classes_(self) -> np.ndarray:
        """The distinct labels, sorted."""
        return np.sort(self._values)

    @property
    def method_(self) -> str:
        """The method that was used, which is never "auto"."""
        return self._model.choice.method

    @property
    def labels_(self) -> np.ndarray:
        """The label of each training image."""
        return self._values[self._model.gallery.codes]

    @property
    def n_components_(self) -> int:
        """ℓ, the number of components that were kept. For "subspace", see `basis_images_`."""
        return len(self._model.components)

    @property
    def explained_variance_ratio_(self) -> np.ndarray:
        """Each component's share of the variance, (ℓ,)."""
        return self._model.variance_shares

    @property
    def mean_image_(self) -> np.ndarray:
        """The mean training image, (H, W). "pcanet" has none."""
        return self._model.as_images(self._model.mean)[0]

    @property
    def eigenimages_(self) -> np.ndarray:
        """The components as images, (ℓ, H, W). "pcanet" has none."""
        return self._model.as_images(self._model.components)

    @property
    def discriminant_images_(self) -> np.ndarray:
        """For "fisher": the discriminant axes as images, (M, H, W). These are the Fisherfaces."""
        model = self._model
        if (axes := model.gallery.head.discriminants()) is None:
            raise MissingAttributeError(f'{self.method_} has no discriminants; "fisher" has')
        return model.as_images(axes @ model.components)

    @property
    def basis_images_(self) -> np.ndarray:
        """For "subspace": the components of each of the `classes_` as images, (C, ℓ, H, W)."""
        model = self._model
        if (bases := model.gallery.head.bases()) is None:
            raise MissingAttributeError(f'{self.method_} has no bases of labels; "subspace" has')
        images = bases[np.argsort(self._values)] @ model.components
        return images.reshape(*bases.shape[:2], *model.preparation.shape)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __bytes__(self) -> bytes:
        return encoded(self._model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_learned")

    def _value(self, label: str | None) -> Any:
        """A label as it was given."""
        return label and self._model.label_values.get(label, label)

    def _with_values(self, match: Match) -> Match:
        if not self._model.label_values:
            return match
        near = tuple(replace(each, label=self._value(each.label)) for each in match.nearest)
        label, guess = self._value(match.label), self._value(match.best_guess)
        return replace(match, label=label, best_guess=guess, nearest=near)

    @property
    def _values(self) -> np.ndarray:
        """The distinct labels as they were given, in the model's own order."""
        return np.array([self._value(label) for label in self._model.labels])

    def _texts(self, images: Input, false_accept: float | None) -> list[str | None]:
        model = self._model
        sightings, labels = as_dataset(images, model.preparation).sightings(), []
        for match, *_ in matches(model, sightings, false_accept):
            labels.append(match.label)
            if match.error:
                warn(match.error)
        return labels

    def _training_set(self, images: Input, labels: np.ndarray) -> Dataset:
        steps: dict[str, Any] = {
            name: value for name in PREPARING if (value := getattr(self, name)) is not None
        }
        for name, checked in (("size", checked_size), ("crop", checked_crop)):
            if name in steps:
                steps[name] = checked(steps[name])
        if not isinstance(images, Dataset):
            if _have_prepared_size(images, steps.get("size"), steps.get("crop")):
                steps |= {"crop": None, "detect": False}
            dataset = Dataset.from_arrays(without_datasets(images), labels, **steps)
            return dataset.usable(skip_bad=False) if dataset.preparation.detect else dataset
        own = images.preparation
        if unused := [name for name in steps if steps[name] and steps[name] != getattr(own, name)]:
            warn(f"a Dataset is prepared already; to change its {unused[0]}, use load_dataset")
        return images

    @property
    def _model(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise UnfittedError("the recogniser is not fitted yet; call fit first")
        return self._learned


def read_recognizer(path: Path) -> Recognizer:
    """Its parameters are those of its training, so that a clone prepares images alike."""
    model = read_model(path)
    steps = {name: getattr(model.preparation, name) for name in PREPARING}
    recognizer = Recognizer(**asdict(model.choice), **steps)
    recognizer._learned, recognizer._barriers = model, barriers_of([path])
    return recognizer


def _have_prepared_size(images: Input, size: Size | None, crop: Box | None) -> bool:
    """True for an array of images that have the prepared size, and no room for the crop."""
    if size is None or not isinstance(images, np.ndarray):
        return False
    width, height = size
    has_room = crop is not None and crop[2] <= width and crop[3] <= height
    return images.shape[1:] in ((height, width), (height * width,)) and not has_room
