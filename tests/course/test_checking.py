"""Right solutions pass however the file is arranged, and wrong ones fail only where they are."""

import json

import nbformat
import pytest

PREAMBLES = {
    "experiments": 'data = np.load("faces.npz")\nX = data["train_images"]\nwhile True: input()',
    "unused imports": "import absent, os\nfrom absent import thing\nfrom absent import *",
    "unused ready-made": "from sklearn.decomposition import PCA\nimport facerec",
    "a reused name": "from sklearn.decomposition import PCA\npca = PCA(3).fit(np.eye(5))",
    "reused names": "decode = []\nfor encode in range(3):\n    pca = pca(np.eye(5), 2)",
    "names lost in a block": "if True:\n    decode = 3\ndel pca",
    "a wrapped function": """
import functools
def decode(sign, Z, mean, W):
    return Z @ W + sign * mean
decode = functools.partial(decode, 1)""",
    "Jupyter's lines": "x = !ls\n%matplotlib inline\n!pip install \\\n  absent\nnp.mean?",
    "printing": 'def decode(Z, mean, W):\n    print("λ ≥ 0")\n    return Z @ W + mean',
    "an unused import inside": "def decode(Z, m, W):\n    import absent\n    return Z @ W + m",
    "an annotation": "import absent\ndef decode(Z: absent.Array, m, W):\n    return Z @ W + m",
    "a guarded import": """
try:
    import absent
    from numpy import dot
except ImportError:
    pass
try:
    from absent import add
except ImportError:
    from numpy import add
def decode(Z, mean, W):
    return add(dot(Z, W), mean)""",
    "settings": """
FACTORS = {}
for name in "ab":
    FACTORS[name] = 1
FACTORS.update(c=1)
def set_up():
    global ZERO
    ZERO = 0
set_up()
def decode(Z, mean, W):
    return FACTORS["b"] * FACTORS["c"] * Z @ W + mean + ZERO""",
    "a plot": """
def decode(Z, mean, W):
    plt.plot(mean)
    plt.savefig("mean.png")
    plt.show()
    return Z @ W + mean""",
    "helpers from libraries": """
from scipy.linalg import blas
from sklearn.metrics import pairwise_distances_argmin
def nearest_neighbor(train, labels, test):
    assert blas.ddot([1], [1]) == 1
    return labels[pairwise_distances_argmin(1.0 * test, 1.0 * train)]""",
}


def notebook(*cells):
    return json.dumps(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))))


@pytest.mark.parametrize("case", PREAMBLES)
def test_a_right_script_passes(failures, write, right, case, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    folder = write({"solution.py": f"{right}\n{PREAMBLES[case]}\n"})
    assert failures(folder / "solution.py", "--timeout", 120) == {}


def test_a_right_notebook_passes(failures, write, right):
    cells = [PREAMBLES[case] for case in ("Jupyter's lines", "a guarded import", "experiments")]
    folder = write({"work.ipynb": notebook("%%bash\necho $HOME", f"%%time\n{right}", *cells)})
    assert failures(folder / "work.ipynb") == {}


def test_a_missing_package_fails_only_the_task_that_uses_it(failures, write, right):
    code = f"import absent\n{right}\ndef pca(X, l):\n    return absent.pca(X, l)"
    hint = "Line 1: ModuleNotFoundError: No module named 'absent'"
    assert failures(write({"a.py": code}) / "a.py") == {"pca": hint}


def test_one_mistake_costs_one_task(failures, write, right):
    code = right.replace("(X - mean) @ components.T", "(X - X.mean(0)) @ components.T")
    assert failures(write({"a.py": code}) / "a.py").keys() == {"encode"}


def test_a_second_mistake_gets_its_own_hint(failures, write, right):
    code = right.replace("(X - mean) @ components.T", "None").replace(
        "axis=1)\n\n", "axis=1) * 100\n\n"
    )
    found = failures(write({"a.py": code}) / "a.py")
    assert found.keys() == {"encode", "accuracy_by_components"}
    assert "percentages" in found["accuracy_by_components"]


def test_a_function_may_have_more_parameters_for_the_others(failures, write, right):
    code = f"""{right}
def encode(X, mean, W, l=None):
    return (X - mean) @ W[:l].T
def denoise(X, mean, W, l):
    return encode(X, mean, W, l) @ W[:l] + mean"""
    assert failures(write({"a.py": code}) / "a.py") == {}


def test_the_right_versions_do_not_pass_a_task_for_the_student(failures, write):
    code = """
import numpy as np
def encode(X, mean, W):
    return decode(X - mean, 0, W.T)
def decode(Z, mean, W):
    return encode(Z, 0, W.T) + mean
def by_hand():
    points = np.array([[-3.0, 1], [5, 0], [5, 0], [9, 7]])
    mean, W, variances = pca(points, 2)
    return points, mean, variances, W[0], (points - mean) @ W[0]"""
    assert len(failures(write({"a.py": code}) / "a.py")) == 9


@pytest.mark.parametrize(
    "call",
    [
        "from sklearn.decomposition import PCA\n    fit = PCA(l).fit(X)",
        "import facerec\n    fit = facerec.PCA(l).fit(X)",
        "fit = __import__('importlib').import_module('facerec.subspace.pca').PCA(l).fit(X)",
    ],
)
def test_a_ready_made_pca_fails_its_task(failures, write, right, call):
    code = f"{right}\ndef pca(X, l):\n    {call}\n"
    code += "    return fit.mean_, fit.components_, fit.explained_variance_"
    found = failures(write({"a.py": code}) / "a.py", "--timeout", 120)
    assert found.keys() == {"pca"} and "PCA, which does the task for you" in found["pca"]


def test_the_key_of_one_assignment_confirms_its_points(failures, write, course, right):
    other = """
def by_hand():
    points = [[-3, 1], [5, 0], [5, 0], [9, 7]]
    return points, (4, 2), (30, 6.67), (0.89, 0.45), (-6.71, 0, 0, 6.71)"""
    folder = write({"own.py": right, "other.py": right + other})
    assert failures(folder / "own.py", "--key", course / "key") == {}
    assert failures(folder / "other.py") == {}
    assert "not your four" in failures(folder / "other.py", "--key", course / "key")["by_hand"]


def test_a_student_may_import_their_own_module_but_not_a_neighbours(cli, failures, write, right):
    own = f"{right}\nfrom tools import product\ndef decode(Z, m, W):\n    return product(Z, W) + m"
    folder = write(
        {
            "class/s1/solution.py": own,
            "class/s1/tools.py": "def product(A, B):\n    return A @ B",
            "class/neighbour.py": right,
            "class/solution.py": "from neighbour import *",
        }
    )
    assert failures(folder / "class/s1/solution.py") == {}
    assert len(failures(folder / "class/solution.py")) == 9
    records = cli("check", folder / "class", "--json").json
    totals = {r["student"]: sum(task["passed"] for task in r["tasks"]) for r in records}
    assert totals == {"s1": 9, "neighbour": 9, "solution": 0}


@pytest.mark.parametrize("line", ["[]", '{"answers": []}', '{"error": 1}', "[" * 5000])
def test_what_a_solution_prints_into_the_results_stops_nothing(failures, write, line):
    code = f"""import contextlib, os
def design_matrix(images):
    for descriptor in range(3, 9):
        with contextlib.suppress(OSError):
            os.write(descriptor, {line.encode()} + b"\\n")
    os._exit(0)"""
    assert len(failures(write({"a.py": code}) / "a.py")) == 9
