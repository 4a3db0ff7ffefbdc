import csv
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

from facerec.data.named import BUNDLED
from facerec.data.tables import read_table
from facerec.workflows.embed import Points, embed
from facerec.workflows.tables.pca import analyse

CLOUD = BUNDLED / "cloud"
METHODS = ("pca", "kernel-pca", "isomap", "lle", "mds", "tsne", "som", "autoencoder")
AWKWARD = ["<b>x</b>", "=1+1", "$a_$", "_x"]


@pytest.fixture
def write(tmp_path):
    def to_file(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        elif path.suffix == ".xlsx":
            content.to_excel(path, index=False)
        else:
            content.to_csv(path, index=False)
        return path

    return to_file


def noise(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns)) * np.arange(1, columns + 1)
    return pd.DataFrame(values).add_prefix("c")


def groups(size=15):
    """Three groups that lie far apart, taken in turn."""
    codes = np.arange(3 * size) % 3
    return (noise(3 * size, 4) + 60 * np.eye(4)[codes]).assign(group=np.array(list("abc"))[codes])


def assert_same_up_to_sign(found, expected):
    """Each column may be turned as a whole."""
    found, expected = np.asarray(found), np.asarray(expected)
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=1e-8)


def legend(figure):
    return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]


def test_the_cloud_gives_the_figures_of_r(cli):
    found = cli("pca", CLOUD / "cloud.csv", "--scale", "--json").json
    rotation = pd.read_csv(CLOUD / "cloud-prcomp-rotation.csv", index_col=0)
    scores = pd.read_csv(CLOUD / "cloud-prcomp-scores.csv", index_col=0)
    assert (found["columns"], found["n"], found["rows"]) == (list("xyz"), 500, list(scores.index))
    assert found["eigenvalues"] == pytest.approx([2.0532338, 0.6215607, 0.3252054], abs=1e-7)
    # Stacked, so that a component and its scores must turn together.
    assert_same_up_to_sign(
        np.vstack([np.transpose(found["components"]), found["scores"]]),
        np.vstack([rotation, scores]),
    )


def test_the_printed_summary(cli):
    out = cli("pca", CLOUD / "cloud.csv", "--scale").out
    assert ["PC2", "0.621561", "0.788391", "0.20719", "0.89160"] in [
        line.split() for line in out.splitlines()
    ]


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("shape", [(40, 5), (40, 2), (40, 1), (6, 30), (2, 3)])
def test_any_shape_agrees_with_scikit_learn(cli, write, shape, scale):
    frame = noise(*shape) + 100
    found = cli("pca", write(frame), "--json", *["--scale"] * scale).json
    X = (frame / frame.std() if scale else frame).to_numpy()
    reference, rank = PCA(svd_solver="full").fit(X), min(shape[0] - 1, shape[1])
    assert found["eigenvalues"] == pytest.approx(reference.explained_variance_, abs=1e-9)
    assert found["explained_variance_ratio"] == pytest.approx(reference.explained_variance_ratio_)
    assert_same_up_to_sign(np.array(found["scores"])[:, :rank], reference.transform(X)[:, :rank])
    components = np.array(found["components"])
    np.testing.assert_allclose(components @ components.T, np.eye(min(shape)), atol=1e-12)


def test_collinear_and_constant_columns_add_no_variance(cli, write):
    path = write(noise(30, 2).assign(both=lambda f: f.c0 + f.c1, fixed=0.1))
    found = cli("pca", path, "--json").json
    assert (found["rank"], found["eigenvalues"][2:]) == (2, [0, 0])
    assert found["correlations"]["fixed"] == [None] * 4
    refused = cli("pca", path, "--scale")
    assert refused.status == 1
    assert "constant column: fixed" in refused.err


def test_the_dimensions_that_can_go(cli, write):
    wine = load_wine(as_frame=True).data
    kept = {
        loss: PCA(1 - loss).fit((wine / wine.std()).to_numpy()).n_components_
        for loss in (0.1, 0.05, 0.01)
    }
    found = cli("pca", write(wine), "--scale", "--json").json
    assert found["droppable_dimensions"] == {str(loss): 13 - n for loss, n in kept.items()}


@pytest.mark.parametrize("choice", [("--exclude", "price"), ("--columns", "c0,c1,c2")])
@pytest.mark.parametrize("name", ["houses.csv", "houses.xlsx"])
def test_a_target_with_gaps_keeps_its_correlations_and_costs_no_row(cli, write, name, choice):
    frame = noise(30, 3).assign(price=lambda f: 5 * f.c2 + f.c0**2)
    frame.loc[[3, 9], "price"] = np.nan
    found = cli("pca", write(frame, name), *choice, "--json").json
    assert (found["columns"], found["n"]) == (["c0", "c1", "c2"], 30)
    assert found["eigenvalues"] == pytest.approx(np.linalg.eigvalsh(frame.iloc[:, :3].cov())[::-1])
    scores = pd.DataFrame(found["scores"])
    for column in frame:
        assert found["correlations"][column] == pytest.approx(list(scores.corrwith(frame[column])))


def test_a_mistyped_number_is_located_or_dropped(cli, write):
    path = write("name,a,b,day\nw,1,2,2020-01-05\nx,3,1O,2020-01-06\ny,4,8,2020-02-01\nz,7,5,\n")
    refused = cli("pca", path)
    assert (refused.status, refused.out, refused.err.count("\n")) == (1, "", 1)
    assert "row 3, column 'b'" in refused.err
    found = cli("pca", path, "--drop-missing", "--json").json
    assert (found["rows"], found["dropped_rows"], found["center"]) == (list("wyz"), [3], [4, 5])
    assert found["set_aside"] == {"name": "row names", "day": "dates"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n1,2\n", "needs two"),
        ("a,b\n1,2\n1,2\n", "every row is the same"),
        ("a,b\n1e200,2\n3,1\n", "too large"),
        ("a,b\n1e-170,2e-170\n3e-170,1e-170\n", "too small"),
    ],
)
def test_a_table_with_nothing_to_analyse_is_refused(cli, write, text, cause):
    refused = cli("pca", write(text))
    assert refused.status == 1
    assert cause in refused.err


def test_awkward_names_stay_text_in_the_report(cli, write, tmp_path):
    frame = noise(20, 4).set_axis(AWKWARD, axis=1).assign(kind=AWKWARD * 5)
    folder = tmp_path / "report"
    assert cli("pca", write(frame), "--color-by", "kind", "--report", folder).status == 0
    page = (folder / "index.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x</b>" not in page
    loadings = pd.read_csv(folder / "tables" / "pca-loadings.csv")
    assert list(loadings.variable) == ["<b>x</b>", "'=1+1", "$a_$", "_x"]
    drawn = {path.stem for path in (folder / "figures").glob("*.png")}
    names = ("scree", "biplot", "correlation-circle", "map", "3d", "outliers")
    assert drawn == {f"pca-{name}" for name in names}


def test_a_numeric_colour_is_split_at_its_median(write):
    prices = [1_000_000, 1_200_000, 1_400_001.5, 3_000_000, 9_000_000, np.nan]
    table = read_table(write(noise(6, 2).assign(price=prices)), exclude=["price"])
    figure = analyse(table, colour_by="price", draw=True).figures["median"]
    sizes = [len(dots.get_offsets()) for dots in figure.axes[0].collections]
    expected = {"≤ 1,400,001.5": 3, "> 1,400,001.5": 2, "no value": 1}
    assert dict(zip(legend(figure), sizes, strict=True)) == expected


@pytest.mark.parametrize("codes", [[0, 1, 1], [1, 2, 10]])
def test_a_few_whole_numbers_are_marked_as_classes(write, codes):
    table = read_table(write(noise(12, 3).assign(code=codes * 4)), exclude=["code"])
    drawn = analyse(table, colour_by="code", draw=True).figures
    assert legend(drawn["map"]) == legend(drawn["3d"]) == list(map(str, sorted(set(codes))))
    assert len(legend(drawn["median"])) == 2


def test_a_colour_that_is_unused_or_fitted_is_pointed_out(cli, write):
    err = cli("pca", write(noise(9, 3)), "--color-by", "c0").err
    assert "need --report" in err
    assert "if it is a target, --exclude it" in err


def test_embed_prints_the_scores(cli, write):
    frame = groups()
    out = cli("embed", write(frame), "--scale", "--color-by", "group").out
    found, numbers = pd.read_csv(io.StringIO(out)), frame.drop(columns="group")
    assert list(found.label) == list(frame.group)
    assert_same_up_to_sign(found[["x", "y"]], PCA(2).fit_transform(numbers / numbers.std()))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_keeps_far_groups_apart(cli, write, method):
    frame = groups()
    done = cli("embed", write(frame), "--method", method, "--json")
    apart = squareform(pdist(done.json["coordinates"]))
    np.fill_diagonal(apart, np.inf)
    assert np.mean(apart.argmin(axis=1) % 3 == np.arange(45) % 3) > 0.9  # chance is a third
    assert ("3 groups that share no neighbours" in done.err) == (method in ("isomap", "lle"))
    assert all("table.csv" in line or "3 groups" in line for line in done.err.splitlines())


def test_isomap_unrolls_a_spiral_and_pca_does_not(cli, write):
    along = np.linspace(4, 14, 300)
    path = write(pd.DataFrame({"a": along * np.cos(along), "b": along * np.sin(along)}))

    def order(method):
        points = cli("embed", path, "--method", method, "--json").json["coordinates"]
        return abs(spearmanr(np.array(points)[:, 0], along).statistic)

    assert order("pca") < 0.6 < 0.99 < order("isomap")


@pytest.mark.parametrize("method", METHODS[1:])
def test_five_rows_are_enough_and_four_are_not(cli, write, method):
    found = cli("embed", write(noise(5, 3)), "--method", method, "--json").json
    assert np.isfinite(np.array(found["coordinates"], float)).all()
    refused = cli("embed", write(noise(4, 3)), "--method", method)
    assert refused.status == 1
    assert f"table.csv: {method} needs at least 5 rows" in refused.err


def test_copies_cost_an_exact_map_no_trust(cli, write):
    frame = pd.concat([noise(4, 2)] * 15)
    assert cli("embed", write(frame), "--json").json["trustworthiness"] == 1


@pytest.mark.parametrize(("method", "count"), [("isomap", 60), ("mds", 20)])
def test_rows_outside_the_sample_are_placed_or_left_out(cli, write, method, count):
    frame = noise(60, 2)
    arguments = ("embed", write(frame), "--method", method, "--sample", 20, "--json")
    done = cli(*arguments)
    assert (done.json["n"], done.json["fitted_on"]) == (count, 20)
    assert "20 of 60 rows" in done.err
    named = frame.iloc[[int(row) - 1 for row in done.json["rows"]]]
    assert np.corrcoef(pdist(named), pdist(done.json["coordinates"]))[0, 1] > 0.95
    assert cli(*arguments).out == done.out != cli(*arguments, "--seed", 1).out


def test_rows_on_one_node_of_a_som_do_not_hide_each_other():
    X = np.repeat(noise(6, 3).to_numpy(), 2, axis=0)
    result = embed(Points("copies", list("abcdefghijkl"), X, None), "som", draw=True)
    drawn = np.asarray(result.figures["map"].axes[0].collections[0].get_offsets())
    assert pdist(drawn).min() > 0
    np.testing.assert_array_equal(drawn.round(), result.numbers["coordinates"])


def test_embed_maps_a_folder_of_images(cli, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (6, 12, 10), dtype=np.uint8)
    for at, image in enumerate(images):
        (folder := tmp_path / "photos" / "ab"[at // 3]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{at}.png")
    assert cli("embed", tmp_path / "photos", "--report", tmp_path / "map").status == 0
    with (tmp_path / "map" / "tables" / "embed-coordinates.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["label"] for row in rows] == list("aaabbb")
    expected = PCA(2).fit_transform(images.reshape(6, -1).astype(float))
    assert_same_up_to_sign([[float(row["x"]), float(row["y"])] for row in rows], expected)
    assert (tmp_path / "map" / "figures" / "embed-thumbnails.png").exists()


def test_a_table_that_names_image_files_can_be_embedded_as_a_table(cli, write):
    path = write("file,a,b\nx.png,1,2\ny.png,4,1\nz.png,3,9\n")
    assert cli("embed", path, "--header", "--json").json["rows"] == ["x.png", "y.png", "z.png"]


def test_options_for_the_other_kind_of_data_are_bad_usage(cli, write):
    assert cli("embed", write(noise(9, 3)), "--size", "8x8").status == 2
    assert cli("embed", "orl", "--scale").status == 2


@pytest.mark.parametrize("rank", [0, 3])
def test_pca_says_how_many_components_each_rule_keeps(cli, write, rank):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 20)) + rng.normal(size=(200, rank)) @ rng.normal(size=(rank, 20))
    table = write(pd.DataFrame(X).add_prefix("c"))
    by_share = {str(s): PCA(s).fit(X).n_components_ for s in (0.9, 0.95, 0.99)}
    expected = {"variance": by_share, "gavish_donoho": rank, "parallel_analysis": rank}
    assert cli("pca", table, "--json").json["components_to_keep"] == expected
    assert "parallel analysis" in cli("pca", table).out


@pytest.mark.parametrize("command", ["pca", "embed"])
def test_a_name_that_starts_with_a_tilde_is_no_home(cli, write, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    write(noise(8, 3), "~draft.csv")
    assert cli(command, "~draft.csv", "--json").json["n"] == 8
    missing = cli(command, "~missing.csv")
    assert (missing.status, "~missing.csv" in missing.err) == (1, True)


def test_an_encoding_tells_embed_that_a_file_with_names_of_photos_is_a_table(cli, tmp_path):
    (tmp_path / "t.csv").write_text("file,a,b\nx.jpg,1,5\ny.jpg,2,3\nz.jpg,4,4\n", "cp1250")
    mapped = cli("embed", tmp_path / "t.csv", "--encoding", "cp1250", "--json").json
    assert mapped["rows"] == ["x.jpg", "y.jpg", "z.jpg"]
