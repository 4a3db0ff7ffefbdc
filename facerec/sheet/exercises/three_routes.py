"""One PCA by three routes: the covariance matrix, the Gram matrix and the SVD."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.maps import add_colour_bar
from facerec.figures.pictures import about_grey
from facerec.report.result import Result, by_column
from facerec.sheet.common import capped, check_equal, too_few_images
from facerec.sheet.context import Context, squeezed
from facerec.subspace.pca.estimator import PCA
from facerec.translation import local_number, tr, translatable

SIDE, MOST_PHOTOS = 32, 400  # small enough for all three routes
COMPARED, LISTED, TERMS = 12, 5, 5
MNIST_SHAPE = (60_000, 784)
ROUTES = {
    "covariance": translatable("covariance matrix"),
    "gram": translatable("Gram matrix"),
    "svd": "SVD",
}


def run(context: Context) -> Result:
    question = tr("The lecture computes the components in three ways. Why do they agree?")
    result = Result("three-routes", tr("Three routes to one PCA"), question)
    train = context.sample(context.faces.train, MOST_PHOTOS, "three routes")
    X = squeezed(train, SIDE).matrix.astype(float)
    if len(np.unique(X, axis=0)) < 3:
        raise too_few_images(train.name, 3)
    result.explain(
        "We scale N={count:,} training photos of {name} to {side}×{side} pixels, so that each has "
        "D={pixels:,} numbers. Taking away the mean face μ leaves the N × D matrix A, with one "
        "photo in each row.",
        count=len(X),
        name=context.faces.name,
        side=SIDE,
        pixels=X.shape[1],
    )
    _derivation(result)
    whole = PCA(solver="gram").fit(X)
    count = min(COMPARED, whole.n_components_)
    _compare(result, X, {solver: PCA(count, solver=solver).fit(X) for solver in ROUTES})
    _costs(result, X.shape, context.faces.train.matrix.shape)
    _rotation(result, X, whole.transform(X)[:, :count])
    _two_bases(result, X, whole)
    return result


def _derivation(result: Result) -> None:
    result.explain(
        "The first route is the definition. The components w are the eigenvectors of the D × D "
        "covariance matrix S, with length 1, and each eigenvalue λ is the variance along one."
    )
    result.add_formula(
        r"S = \frac{A^{\top} A}{N - 1} \qquad S\,w = \lambda\,w",
        tr("S is A transposed A over N minus 1, and S w equals lambda w"),
    )
    result.explain(
        "The second is Turk and Pentland's trick. Multiply that equation by A from the left. It "
        "then says that Aw is an eigenvector of the N × N Gram matrix G, which holds the dot "
        "product of every two photos. Call it u once it is scaled to length 1. Multiplying by Aᵀ "
        "leads back from u to w, so each component is a weighted sum of the photos."
    )
    result.add_formula(
        r"G = A A^{\top} \qquad G\,(Aw) = (N - 1)\,\lambda\,(Aw) \qquad "
        r"w = \frac{A^{\top} u}{\sqrt{(N - 1)\,\lambda}}",
        tr("A w is an eigenvector of G, and w is A transposed u, scaled to length 1"),
    )
    result.explain(
        "The third is the singular value decomposition (SVD). It writes A as a sum, whose term "
        "number k has a singular value s and two vectors of length 1. Put this sum into S and into "
        "G, and the vectors turn out to be the same u and w as before."
    )
    result.add_formula(
        r"A = \sum_k s_k\,u_k w_k^{\top} \qquad \lambda = \frac{s^2}{N - 1} \qquad "
        r"u = \frac{A\,w}{s}",
        tr("A is the sum of s u w transposed, and lambda is s squared over N minus 1"),
    )


def _largest_gap(vectors: np.ndarray, others: np.ndarray) -> float:
    """Between two sets of rows, each of which may have either sign."""
    signs = np.sign(np.sum(vectors * others, axis=1, keepdims=True))
    return float(np.abs(vectors - signs * others).max())


def _compare(result: Result, X: np.ndarray, fits: dict[str, PCA]) -> None:
    result.add_heading(tr("They agree"))
    result.add_code("\n".join(f'facerec.PCA(solver="{solver}").fit(A)' for solver in fits))
    values, W = fits["covariance"].explained_variance_, fits["covariance"].components_
    # The formulas above are checked with numpy's own decompositions.
    A, count = X - X.mean(axis=0), len(values)
    s = np.linalg.svd(A, compute_uv=False)[:count]
    U = np.linalg.eigh(A @ A.T)[1].T[::-1][:count]

    eigenvalues = {solver: fit.explained_variance_ for solver, fit in fits.items()}
    columns = {"k": np.arange(1, count + 1)}
    columns |= {ROUTES[solver]: each for solver, each in eigenvalues.items()}
    columns |= {"s": s, "s²/(N − 1)": s**2 / (len(X) - 1)}
    caption = tr("The first eigenvalues λ by each route, and from the singular values s.")
    result.add_table("eigenvalues", caption, columns, ",.2f", shown=LISTED)

    relative = max(np.abs(each / values - 1).max() for each in eigenvalues.values())
    of_routes = max(_largest_gap(W, fit.components_) for fit in fits.values())
    of_formula = np.abs(columns["s²/(N − 1)"] / values - 1).max()
    of_links = max(_largest_gap(W, (A.T @ U.T / s).T), _largest_gap(U, (A @ W.T / s).T))
    gaps = {
        tr("The three routes give the same eigenvalues, relative to their size."): relative,
        tr("They give the same components, up to sign."): of_routes,
        tr("Each eigenvalue λ is s²/(N − 1), relative to its size."): of_formula,
        tr("Aᵀu/s gives w, and Aw/s gives u."): of_links,
    }
    for claim, gap in gaps.items():
        check_equal(result, claim, gap, tolerance=1e-6)
    result.numbers |= {"eigenvalues": eigenvalues, "singular_values": s}
    result.headline = tr(
        "The covariance matrix, the Gram matrix and the SVD give the same first {count} "
        "eigenvalues, with a relative difference of at most {gap:.0e}.",
        count=count,
        gap=relative,
    )


def _costs(result: Result, small: tuple[int, ...], full: tuple[int, ...]) -> None:
    result.add_heading(tr("What each route costs"))
    result.explain(
        "Building S takes about ND² multiplications, and decomposing it about D³. For G these are "
        "N²D and N³. The SVD takes a few times ND·min(N, D). It never squares the data, so it "
        "keeps tiny eigenvalues that the other two lose to rounding."
    )
    shapes = {
        translatable("these small photos"): small,
        translatable("the photos at full size"): full,
        "MNIST": MNIST_SHAPE,
    }
    rows = [
        (name, N, D, 8e-6 * D**2, 8e-6 * N**2, 1e-9 * (N * D**2 + D**3), 1e-9 * (N**2 * D + N**3))
        for name, (N, D) in shapes.items()
    ]
    names = (
        *(translatable("data"), "N", "D"),
        *(translatable("megabytes of {matrix}", matrix=matrix) for matrix in "SG"),
        *(translatable("work for {matrix}", matrix=matrix) for matrix in "SG"),
    )
    caption = tr("The memory, at 8 bytes a number, and the work, in billions of multiplications.")
    result.add_table("costs", caption, by_column(names, rows), ",.2f")
    result.interpret(
        "In the table of costs, compare the rows. S grows with the pixels and G with the images, "
        "and both give the same answer, so decompose whichever is smaller. That is G for a few "
        "large photos, and S for many small digits."
    )


def _rotation(result: Result, X: np.ndarray, scores: np.ndarray) -> None:
    result.add_heading(tr("PCA is a rotation"))
    result.explain(
        "With the components as the rows of W, a photo x has the scores z = W(x − μ). These are "
        "its coordinates after the axes have been turned. The covariance matrix of the scores has "
        "the eigenvalues on its diagonal, and zeros everywhere else:"
    )
    result.add_formula(
        r"W S\,W^{\top} = \mathrm{diag}(\lambda_1, \lambda_2, \dots)",
        tr("W S W transposed is the diagonal matrix of the eigenvalues"),
    )
    before, after = np.cov(X.T), np.atleast_2d(np.cov(scores.T))
    views = (
        (tr("Before: the pixels"), tr("pixel"), before),
        (tr("After: the first {count} scores", count=len(after)), tr("component"), after),
    )

    def draw() -> Figure:
        figure, axes = panels(2, height=2.7)
        for ax, (title, name, matrix) in zip(axes, views, strict=True):
            ends = (0.5, len(matrix) + 0.5)
            drawn = ax.imshow(matrix, "RdBu_r", CenteredNorm(), extent=(*ends, *ends[::-1]))
            ax.set(title=title, xlabel=name, ylabel=name)
            ax.locator_params(integer=True, nbins=4)
            add_colour_bar(drawn, [ax], tr("covariance"))
        return figure

    result.add_figure(
        "covariance",
        draw,
        tr("The covariance matrix before and after the rotation. White is zero."),
        tr("A square that is coloured all over, beside one that is white but for its diagonal."),
    )
    gap = np.abs(np.triu(after, 1)).max() / after[0, 0]
    check_equal(result, tr("After the rotation the covariances are zero, relative to λ₁."), gap)
    result.interpret(
        "In the two covariance matrices, look away from the diagonal. Pixels vary together, "
        "because neighbours show the same skin or hair, so each partly repeats the others. The "
        "scores repeat nothing, and their variances fall along the diagonal. That is why the last "
        "ones can be dropped."
    )


def _two_bases(result: Result, X: np.ndarray, pca: PCA) -> None:
    result.add_heading(tr("One face in two bases"))
    result.explain(
        "A photo is the mean face plus a weighted sum of basis images. In the pixel basis, image "
        "number j is e, which is 1 at that pixel and 0 elsewhere. In the PCA basis the images are "
        "the components, and the weights are the scores. We sort both bases by the variance of "
        "their weights, and keep the first ℓ terms."
    )
    result.add_formula(
        r"x = \mu + \sum_j (x_j - \mu_j)\,e_j \qquad x = \mu + \sum_k z_k\,w_k",
        tr("x is mu plus a weighted sum of single pixels, or mu plus a weighted sum of components"),
    )
    face, rank = X[0], pca.n_components_
    pixels = np.eye(X.shape[1])[np.argsort(-X.var(axis=0), kind="stable")[:rank]]
    bases = {translatable("pixel basis"): pixels, translatable("PCA basis"): pca.components_}
    weights = {name: basis @ (face - pca.mean_) for name, basis in bases.items()}
    counts = capped((1, 5, 20, 50, 100, rank), rank)
    sums = {
        name: np.array([pca.mean_ + weights[name][:n] @ basis[:n] for n in counts])
        for name, basis in bases.items()
    }

    def draw_terms() -> Axes:
        images, captions = [], []
        for name, basis in bases.items():
            images += [pca.mean_ / 255, *about_grey(basis[:TERMS]), face / 255]
            signed = (local_number(weight, "+,.0f") for weight in weights[name][:TERMS])
            captions += ["μ", *(f"{weight} ×".replace("-", "−") for weight in signed), "+ … = x"]
        # The frame lets a white pixel at the edge stand out from the page.
        framed = np.pad(np.reshape(images, (-1, SIDE, SIDE)), ((0, 0), (1, 1), (1, 1)))
        columns = len(framed) // 2
        return figures.image_grid(
            framed, captions, columns=columns, wrap=False, white=1, ax=blank()
        )

    def draw_sums() -> Axes:
        rows = [np.vstack([each, face]).reshape(-1, SIDE, SIDE) for each in sums.values()]
        titles = [*(f"ℓ={count}" for count in counts), tr("original")]
        return figures.image_rows(rows, list(bases), titles, white=255, ax=blank())

    result.add_figure(
        "terms",
        draw_terms,
        tr(
            "The first terms of one photo x, in the pixel basis (above) and in the PCA basis "
            "(below). Each basis image stands above its weight, and mid-grey is zero."
        ),
        tr("A row of grey squares with one white dot each, above a row of ghostly faces."),
    )
    result.add_figure(
        "sums",
        draw_sums,
        tr("The mean face plus the first ℓ terms of the same photo, in each basis."),
        tr("The upper row stays close to the mean face, while the lower one becomes the photo."),
    )
    errors = {name: np.mean((each - face) ** 2, axis=1) for name, each in sums.items()}
    result.numbers["mse"] = {name: dict(zip(counts, errors[name], strict=True)) for name in bases}
    result.interpret(
        "In the last figure, follow each row from left to right. A term of the pixel basis mends "
        "one pixel, while a term of the PCA basis changes the whole face. Fewer components than "
        "photos give this training photo back exactly, and the pixel basis needs all D terms."
    )
