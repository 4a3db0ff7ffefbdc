"""The table of methods. Each name is a module here, which defines `METHOD`."""

METHODS = {
    "eigen": "PCA and the nearest neighbour",
    "fisher": "PCA and linear discriminant analysis",
    "subspace": "one PCA for each label, and the smallest reconstruction error",
    "pcanet": "learned filters, and by far the most accurate on real photos",
}
