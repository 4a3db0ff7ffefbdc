"""PCANet (Chan et al. 2015): the principal components of small patches serve as filters."""

import numpy as np

from facerec.data.dataset import Dataset
from facerec.recognition.methods.method import Method, MethodChoice
from facerec.recognition.methods.pcanet.digits import (
    PooledDirections,
    SupportVectorMachine,
    check_svm_size,
)
from facerec.recognition.methods.pcanet.earlier_faces import CodeHistograms, ReducedHistograms
from facerec.recognition.methods.pcanet.faces import (
    FoldedHistograms,
    Ridge,
    RidgeWithBackground,
)
from facerec.recognition.parts import Features, Head

FILTER_DIGITS, FILTER_FACES = 500, 20  # more images would not change the filters


def _learn_features(choice: MethodChoice, dataset: Dataset) -> Features:
    sample = dataset.spread_sample(FILTER_DIGITS)
    if dataset.preparation.kind == "faces":
        return FoldedHistograms.learn(sample.spread_sample(FILTER_FACES).images)
    check_svm_size(len(dataset), len(np.unique(dataset.labels)))
    return PooledDirections.learn(sample.images, deskew=dataset.preparation.handwriting)


def _fit_head(choice: MethodChoice, kind: str, scores: np.ndarray, codes: np.ndarray) -> Head:
    return (Ridge if kind == "faces" else SupportVectorMachine).fit(scores, codes)


METHOD = Method(
    _learn_features,
    {"faces": 1500, "digits": 300},
    _fit_head,
    parts=(
        FoldedHistograms,
        CodeHistograms,
        ReducedHistograms,
        Ridge,
        RidgeWithBackground,
        PooledDirections,
        SupportVectorMachine,
    ),
    fit_against_background=RidgeWithBackground.against,
    stored_as=np.float16,  # which halves the file, and changes no accuracy
)
