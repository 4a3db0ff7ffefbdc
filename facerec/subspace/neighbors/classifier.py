"""The nearest-neighbour search as a scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from facerec.subspace.neighbors.search import check_search, most_voted, nearest


class NeighborClassifier(ClassifierMixin, BaseEstimator):
    """Label each row by a vote among its nearest training rows.

    The search is exact: it finds the same rows as comparing with every training row would. If two
    training rows are at the same distance, the earlier one counts as nearer. If two labels get
    the same number of votes, the label of the nearer row wins.

    Parameters
    ----------
    n_neighbors : int, default 1
        The number of training rows that vote.
    metric : {"euclidean", "cosine"}, default "euclidean"
        The cosine distance is 1 − cos θ, where θ is the angle between two rows.

    Attributes
    ----------
    classes_ : ndarray of shape (C,)
        The distinct labels, in sorted order.
    n_features_in_ : int
        The number of columns, D.

    Examples
    --------
    >>> from facerec import NeighborClassifier
    >>> model = NeighborClassifier().fit([[0, 0], [0, 1], [5, 5]], ["cat", "cat", "dog"])
    >>> model.predict([[1, 0], [4, 6]]).tolist()
    ['cat', 'dog']
    """

    def __init__(self, n_neighbors: int = 1, metric: str = "euclidean") -> None:
        self.n_neighbors = n_neighbors
        self.metric = metric

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Remember the training rows and their labels.

        Parameters
        ----------
        X : array of shape (N, D)
            One sample in each row.
        y : array of shape (N,)
            The label of each row.

        Returns
        -------
        NeighborClassifier
            The fitted classifier itself.

        Examples
        --------
        >>> from facerec import NeighborClassifier
        >>> NeighborClassifier().fit([[0], [1], [9]], [7, 7, 3]).classes_
        array([3, 7])
        """
        gallery, labels = validate_data(self, X, y, dtype="numeric")
        check_classification_targets(labels)
        check_search(len(gallery), self.n_neighbors, self.metric)
        self._gallery = gallery
        self.classes_, self._codes = np.unique(labels, return_inverse=True)
        return self

    def kneighbors(
        self, X: ArrayLike, n_neighbors: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find the training rows that are nearest to each row of X.

        Parameters
        ----------
        X : array of shape (M, D)
            The rows whose neighbours are wanted.
        n_neighbors : int, optional
            How many neighbours to find, k. The default is the classifier's own number.

        Returns
        -------
        distances : ndarray of shape (M, k)
            The distances, nearest first.
        indices : ndarray of shape (M, k)
            The positions of those neighbours among the training rows.

        Examples
        --------
        >>> from facerec import NeighborClassifier
        >>> model = NeighborClassifier().fit([[0], [1], [9]], ["a", "a", "b"])
        >>> model.kneighbors([[7]], n_neighbors=2)
        (array([[2., 6.]]), array([[2, 1]]))
        """
        check_is_fitted(self)
        queries = validate_data(self, X, dtype="numeric", reset=False)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        return nearest(self._gallery, queries, k, self.metric)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label each row of X.

        Parameters
        ----------
        X : array of shape (M, D)
            The rows to label.

        Returns
        -------
        ndarray of shape (M,)
            The label that most of each row's neighbours have.

        Examples
        --------
        >>> from facerec import NeighborClassifier
        >>> model = NeighborClassifier(n_neighbors=3).fit([[0], [1], [9]], ["a", "a", "b"])
        >>> model.predict([[7]]).tolist()  # the nearest row is outvoted by the other two
        ['a']
        """
        _, indices = self.kneighbors(X)
        codes = self._codes[indices]
        return self.classes_[codes[np.arange(len(codes)), most_voted(codes)]]
