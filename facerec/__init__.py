"""Eigenfaces, eigendigits and the PCA exercise sheet.

The names in ``__all__`` are the public interface. Each is imported on first use, so that
``facerec --help`` does not wait for scikit-learn.
"""

from importlib import import_module

TYPE_CHECKING = False  # Ctrl+C is not caught yet, so no time goes into importing typing

__version__ = "0.3.0"

__all__ = [
    "PCA",
    "Dataset",
    "Denoiser",
    "FacerecError",
    "FacerecWarning",
    "Moments",
    "NeighborClassifier",
    "Recognizer",
    "accuracy_by_components",
    "compare",
    "figures",
    "load_dataset",
    "load_model",
    "save_model",
    "sheet",
    "sweep",
]

# Editors and type checkers read the first branch, and Python runs the second.
if TYPE_CHECKING:
    from facerec import figures, sheet
    from facerec.data.dataset import Dataset
    from facerec.data.loading import load_dataset
    from facerec.errors import FacerecError, FacerecWarning
    from facerec.recognition.recognizer import Recognizer
    from facerec.recognition.saving import load_model, save_model
    from facerec.subspace.denoising.denoiser import Denoiser
    from facerec.subspace.neighbors.classifier import NeighborClassifier
    from facerec.subspace.neighbors.sweep import accuracy_by_components
    from facerec.subspace.pca.estimator import PCA
    from facerec.subspace.pca.moments import Moments
    from facerec.workflows.compare import compare
    from facerec.workflows.sweep import sweep
else:
    _HOMES = {
        "Dataset": "data.dataset",
        "load_dataset": "data.loading",
        "FacerecError": "errors",
        "FacerecWarning": "errors",
        "Recognizer": "recognition.recognizer",
        "load_model": "recognition.saving",
        "save_model": "recognition.saving",
        "Denoiser": "subspace.denoising.denoiser",
        "NeighborClassifier": "subspace.neighbors.classifier",
        "accuracy_by_components": "subspace.neighbors.sweep",
        "PCA": "subspace.pca.estimator",
        "Moments": "subspace.pca.moments",
        "compare": "workflows.compare",
        "sweep": "workflows.sweep",
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        if name in __all__:
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
