"""The exercises, in the order of the course."""

from facerec.errors import FacerecError

# Each name is a module in exercises/, with a function `run(context)`.
EXERCISES = {
    # Geometry
    "curse": "In many dimensions, near and far become alike",
    "projection-2d": "The line of most variance is the line of least error",
    "encode-decode": "PCA by hand on four points, and its theorems on real data",
    "cloud-3d": "The best plane through a cloud, beside R's result",
    "scaling": "A change of unit takes over PC1, and standardising undoes that",
    # Images
    "eigenfaces": "Faces as sums of a few eigenfaces, and recognition from their weights",
    "three-routes": "One PCA by the covariance matrix, the Gram matrix and the SVD",
    "eigendigits": "The same for handwritten digits, with accuracy for every ℓ",
    "how-many-components": "The scree plot, the 80% rule, and what compression really saves",
    "threes": "What the first two components of one digit mean",
    "maps": "Faces and digits on their first two and three components",
    "noisy-mnist": "Removing noise by dropping components, and when that helps",
    "missing-pixels": "Completing an image from its visible part, and recognising it",
    # Limits and alternatives
    "outliers": "One point can turn PC1, and the distance from a subspace finds such points",
    "not-clustering": "The direction of most variance need not separate groups",
    "pca-is-linear": "Curved data, and how far the methods that can bend follow it",
    "feature-selection": "Choosing some features, against mixing all of them",
    "linear-autoencoder": "Gradient descent finds the PCA subspace",
    "beyond-eigenfaces": "Fisherfaces and learned filters, and one person against the rest",
}
READ_FACES = (
    "eigenfaces",
    "three-routes",
    "how-many-components",
    "maps",
    "missing-pixels",
    "outliers",
    "beyond-eigenfaces",
)
READ_DIGITS = (
    "encode-decode",
    "eigendigits",
    "how-many-components",
    "threes",
    "maps",
    "noisy-mnist",
    "missing-pixels",
    "outliers",
    "pca-is-linear",
    "linear-autoencoder",
)


def known(name: str) -> str:
    spelled = name.lower().replace("_", "-")
    if spelled not in EXERCISES:
        raise FacerecError(f"there is no exercise {name!r}; choose from {', '.join(EXERCISES)}")
    return spelled
