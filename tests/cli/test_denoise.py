from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facerec import Denoiser, save_model


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rint(pixels).clip(0, 255).astype(np.uint8)).save(path)


def noisy(image, sigma=0.3):
    return image + 255 * sigma * np.random.default_rng(0).normal(size=image.shape)


def psnr(path, clean):
    return -10 * np.log10(np.mean((np.asarray(Image.open(path), float) - clean) ** 2) / 255**2)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


@pytest.fixture
def digits(mnist, tmp_path, monkeypatch):
    """Three clean digits, with noisy copies in noisy/ and 200 others in examples.npz."""
    monkeypatch.chdir(tmp_path)
    train = mnist[0].subset(slice(203))
    np.savez("examples.npz", images=train.images[3:], labels=train.labels[3:])
    clean = dict(zip(["a.png", "b.pgm", "deeper/ç d.JPG"], train.images, strict=False))
    for name, image in clean.items():
        save(tmp_path / "noisy" / name, noisy(image))
    return clean


@pytest.fixture
def denoise(cli, digits):
    def run(*arguments, data="examples.npz", output="out", method="shrink"):
        return cli("denoise", *arguments, "--learn-from", data, "-o", output, "--method", method)

    return run


def test_files_keep_their_names_and_formats_and_lose_their_noise(cli, digits, tmp_path):
    before = contents(tmp_path)
    done = cli("denoise", "noisy", "--learn-from", "examples.npz", "-o", "out", "--json")
    assert done.status == 0
    assert [record["sigma"] for record in done.json] == pytest.approx([0.3] * 3, rel=0.15)
    for name, clean in digits.items():
        source, copy = tmp_path / "noisy" / name, tmp_path / "out" / name
        assert Image.open(copy).format == Image.open(source).format
        assert psnr(copy, clean) > psnr(source, clean) + 6
    assert np.std(Image.open("out/before-and-after.png").convert("L")) > 30
    assert before.items() < contents(tmp_path).items()


def test_dark_ink_on_paper_is_cleaned_as_well_and_stays_dark(denoise, digits, tmp_path):
    save(tmp_path / "paper.png", 255 - noisy(digits["a.png"]))
    denoise("paper.png", "noisy/a.png")
    paper, black = (np.asarray(Image.open(f"out/{name}.png")) for name in ("paper", "a"))
    np.testing.assert_array_equal(paper, 255 - black)


def test_noisy_faces_are_enough_to_learn_from(cli, orl, tmp_path):
    faces = orl[0].images[::10, 30:78, 22:70]
    for at, image in enumerate(noisy(faces, 0.12)):
        save(tmp_path / "in" / f"{at}.png", image)
    cli("denoise", tmp_path / "in", "--learn-from", tmp_path / "in", "-o", tmp_path / "out")
    assert psnr(tmp_path / "out/0.png", faces[0]) > psnr(tmp_path / "in/0.png", faces[0]) + 5


def test_sigma_is_a_share_of_white_or_grey_levels(denoise):
    for sigma in (0.2, 51):
        assert denoise("noisy/a.png", "--sigma", sigma).out.split() == ["out/a.png", "0.200"]


def test_files_of_one_name_do_not_overwrite_each_other_or_the_sheet(denoise, digits, tmp_path):
    for name in ("x/a.png", "y/a.png", "before-and-after.png"):
        save(tmp_path / name, digits["a.png"])
    denoise("x/a.png", "y/a.png", "before-and-after.png")
    written = {path.relative_to(tmp_path / "out").as_posix() for path in contents(tmp_path / "out")}
    assert written == {"x/a.png", "y/a.png", "before-and-after.png", "_before-and-after.png"}


def test_a_page_of_digits_keeps_its_size_and_its_paper(denoise, digits, mnist, tmp_path):
    page = 255 - np.vstack([np.hstack(mnist[1].images[at : at + 3]) for at in (0, 3)])
    save(tmp_path / "page.png", noisy(page, 0.15))
    assert denoise("page.png", method="mixture").status == 0
    assert psnr("out/page.png", page) > psnr("page.png", page) + 5


@pytest.fixture(scope="module")
def of_faces(orl, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "faces.model"
    faces = orl[0].images[::4, 30:78, 26:66]
    save_model(Denoiser("mixture", image_shape=(48, 40)).fit(faces.reshape(50, -1)), path)
    return path


@pytest.mark.parametrize("box", [np.s_[30:78, 26:66], np.s_[:111, :91], np.s_[40:70, :]])
def test_a_colour_photo_keeps_its_size_and_colour(cli, of_faces, orl, tmp_path, box):
    photo = orl[1].images[0][box][..., np.newaxis] * (1.1, 0.8, 0.6)
    save(tmp_path / "a.png", noisy(photo, 0.1))
    assert cli("denoise", tmp_path / "a.png", "--model", of_faces, "-o", tmp_path / "o").status == 0
    assert psnr(tmp_path / "o/a.png", photo) > psnr(tmp_path / "a.png", photo) + 6
    colour = np.mean(Image.open(tmp_path / "o/a.png"), axis=(0, 1))
    assert colour == pytest.approx(photo.mean(axis=(0, 1)), abs=3)


def test_a_hole_in_a_larger_photo_is_filled_and_the_rest_is_kept(cli, of_faces, orl, tmp_path):
    face = np.asarray(Image.fromarray(orl[1].images[0, 30:78, 26:66]).resize((80, 96)))
    holes = np.zeros(face.shape, bool)
    holes[40:52] = True
    save(tmp_path / "a.png", face * ~holes)
    save(tmp_path / "mask.png", 255 * holes)
    masking = ("--mask", tmp_path / "mask.png")
    cli("denoise", tmp_path / "a.png", "--model", of_faces, *masking, "-o", tmp_path / "o")
    errors = np.asarray(Image.open(tmp_path / "o/a.png"), float) - face
    assert not errors[~holes].any() and np.abs(errors[holes]).mean() < 15


@pytest.mark.parametrize(
    ("method", "reason"), [("mixture", "too unlike them"), ("shrink", "only --method mixture")]
)
def test_a_picture_that_the_examples_cannot_serve_is_refused(denoise, orl, method, reason):
    save(Path("face.png"), noisy(orl[1].images[0], 0.1))
    done = denoise("face.png", "noisy/a.png", "--json", method=method)
    assert done.status == 1 and reason in done.err and "92x112" in done.err
    assert [record.get("reason") for record in done.json] == ["unsuitable", None]
    assert not Path("out/face.png").exists()


@pytest.mark.parametrize(
    ("given", "data", "output"),
    [
        ("noisy", "examples.npz", "noisy"),
        ("noisy/a.png", "examples.npz", "noisy/deeper/.."),
        ("noisy", "examples.npz", "link"),
        ("noisy/a.png", "clean", "clean"),
    ],
)
def test_no_image_that_is_read_is_overwritten(denoise, digits, tmp_path, given, data, output):
    (tmp_path / "link").symlink_to("noisy")
    for name in ("a.png", "b.pgm"):
        save(tmp_path / "clean" / name, digits[name])
    before = contents(tmp_path)
    done = denoise(given, data=data, output=output)
    assert done.status == 1 and "write somewhere else" in done.err
    assert contents(tmp_path) == before


def test_a_second_run_does_not_denoise_the_copies_inside_its_input(denoise):
    first, second = (denoise("noisy", output="noisy/clean") for _ in range(2))
    assert (second.status, second.out) == (0, first.out)


def test_an_unreadable_image_is_reported_and_the_others_are_written(denoise, tmp_path):
    (tmp_path / "noisy/cut.png").write_bytes((tmp_path / "noisy/a.png").read_bytes()[:200])
    done = denoise("noisy", "--json")
    assert done.status == 1 and "cut.png" in done.err
    assert [r["file"] for r in done.json if r.get("reason") == "unreadable"] == ["noisy/cut.png"]
    assert len(contents(tmp_path / "out")) == 4


@pytest.mark.parametrize(
    ("arguments", "places", "cause"),
    [
        (["missing.png"], {}, "missing.png"),
        (["examples.npz"], {}, "examples.npz"),
        (["empty"], {}, "holds no images"),
        (["noisy"], {"data": "nowhere"}, "nowhere"),
        (["noisy"], {"data": "noisy/deeper"}, "at least two"),
        (["noisy"], {"output": "examples.npz"}, "a folder is needed"),
        (["noisy", "-l", 500], {}, "rank 199"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(denoise, tmp_path, arguments, places, cause):
    (tmp_path / "empty").mkdir()
    done = denoise(*arguments, **places)
    assert (done.status, done.out, len(done.err.splitlines())) == (1, "", 1)
    assert cause in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", [("--sigma", "-1"), ("--sigma", "nan"), ("-l", "many")])
def test_bad_options_are_bad_usage(denoise, option):
    assert denoise("noisy", *option).status == 2


def test_only_its_own_copies_are_replaced(denoise, digits, tmp_path):
    save(tmp_path / "out/a.png", digits["b.pgm"])
    own = (tmp_path / "out/a.png").read_bytes()
    assert denoise("noisy/b.pgm").status == denoise("noisy/b.pgm", method="truncate").status == 0
    done = denoise("noisy")
    assert done.status == 1 and "a.png: is no earlier clean copy" in done.err
    assert (tmp_path / "out/a.png").read_bytes() == own
