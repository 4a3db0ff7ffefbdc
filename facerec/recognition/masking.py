"""Recognising from the visible pixels: the hidden ones are first filled in by PCA."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.sources import UNREADABLE, Sighting
from facerec.imaging.geometry import View
from facerec.imaging.masks import Mask
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.recognition.matching import in_batches
from facerec.recognition.model import Model
from facerec.subspace.pca.probabilistic import ProbabilisticPCA
from facerec.subspace.sampling import random_rows

SAMPLE, SAMPLE_COMPONENTS = 1000, 60


def pixel_model(model: Model) -> ProbabilisticPCA:
    """The model's own PCA if that is of plain pixels, or else one of the images that it keeps."""
    if model.features.are_pixels and not (model.choice.lighting or model.choice.deskew):
        own = model.mean, model.components, model.variances, model.total_variance
        return ProbabilisticPCA.with_total(*own)
    from facerec.subspace.pca.imputation import leading_components  # which loads SciPy

    rows = random_rows(len(model.gallery.codes), SAMPLE)
    kept = map(Image.fromarray, model.training_images(rows))
    enlarged = [np.asarray(image.resize(model.preparation.size)).ravel() for image in kept]
    return leading_components(np.array(enlarged, float), SAMPLE_COMPONENTS)


def filled_views(model: Model, dataset: Dataset, mask: Mask) -> Iterator[Sighting]:
    """The images, with whatever lies under the mask replaced by its expected value."""
    is_handwriting = dataset.preparation.handwriting
    if is_handwriting:  # framing the visible ink would move the digit away from under the mask
        dataset = dataset.prepared(replace(dataset.preparation, finder=None))
    pixels, holes = pixel_model(model), mask.holes.ravel()

    def filled(views: list[View]) -> list[View]:
        rows = np.array([view.pixels.ravel() for view in views], float)
        if is_handwriting:
            on_paper = np.median(rows[:, ~holes], axis=1) > 127
            rows[on_paper] = 255 - rows[on_paper]
        rows = pixels.completed(np.where(holes, np.nan, rows)).rows
        images = to_uint8(rows, EIGHT_BITS).reshape(-1, *mask.holes.shape)
        return [replace(view, pixels=image) for view, image in zip(views, images, strict=True)]

    found = in_batches(model, _fitting_views(dataset, mask), filled)
    return (replace(sighting, views=views) for sighting, views in found)


def _fitting_views(dataset: Dataset, mask: Mask) -> Iterator[Sighting]:
    """An image of another size than the mask gets an error in place of its views."""
    if mask.needed_size is None:
        yield from dataset.sightings()
        return
    each = zip(dataset.files, dataset.original_sizes(), dataset.sightings(), strict=True)
    for file, size, sighting in each:
        misfit = mask.misfit(file, size) if size else None
        yield Sighting([], UNREADABLE, misfit) if misfit else sighting
