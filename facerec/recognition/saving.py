"""Saving and opening any of the estimators."""

import os
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from facerec.recognition.recognizer import Recognizer, read_recognizer
from facerec.storage.archive import content_of


def save_model(fitted: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator as one file. If that fails, an older file at `path` stays whole.

    Parameters
    ----------
    fitted : Recognizer, PCA or Denoiser
        What to save. `load_model` opens it again, in this release or any later one.
    path : str or path
        The file. If it exists, it must be a model.

    Examples
    --------
    >>> import facerec
    >>> facerec.save_model(facerec.PCA(1).fit([[2, 1], [1, 2], [-1, -2], [-2, -1]]), "pca.model")
    >>> facerec.load_model("pca.model").explained_variance_ratio_.round(2)
    array([0.9])
    """
    from facerec.storage.estimator_file import write_estimator  # which loads the denoisers

    if isinstance(fitted, Recognizer):
        fitted.save(path)
    else:
        write_estimator(fitted, Path(path))


def load_model(path: str | os.PathLike[str]) -> Recognizer | Any:
    """Open a model that `save_model` or a command wrote. No code in the file is run.

    Parameters
    ----------
    path : str or path
        The model file.

    Returns
    -------
    Recognizer, PCA or Denoiser
        The fitted estimator that the file holds.

    Examples
    --------
    >>> import facerec
    >>> facerec.Recognizer(n_components=20).fit(facerec.load_dataset("orl")).save("faces.model")
    >>> facerec.load_model("faces.model").n_components_
    20
    """
    if (holds := content_of(Path(path))) != "recognizer":
        from facerec.storage.estimator_file import read_estimator  # which loads the denoisers

        return read_estimator(Path(path), holds)[0]
    return read_recognizer(Path(path))
