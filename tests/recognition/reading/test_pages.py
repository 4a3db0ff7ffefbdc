"""Each test draws its own page, in digits that the model has not seen."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from scipy.ndimage import gaussian_filter, label

from facerec import Dataset, FacerecError, Recognizer, load_dataset, load_model
from facerec.data.handwriting.drawing import drawn_digits, printed, written
from facerec.data.handwriting.styles import STYLES
from facerec.recognition.model_file import read_model
from facerec.recognition.training.enrollment import without
from facerec.recognition.unsure import distance_limit

HAND = dict(
    zip(
        "0123456789",
        ["0", "continental 1", "2", "3", "open 4", "5", "6", "crossed 7", "8", "hooked 9"],
        strict=True,
    )
)
LINES = ["3572 18", "90 4665"]


@pytest.fixture(scope="module")
def model_file(mnist, tmp_path_factory):
    some, (images, labels) = (
        mnist[0].subset(slice(800)),
        drawn_digits(700, np.random.default_rng(0)),
    )
    digits = Dataset.from_arrays(np.concatenate([some.images, images]), [*some.labels, *labels])
    path = tmp_path_factory.mktemp("reading") / "digits.model"
    Recognizer("pcanet", n_components=80).fit(digits).save(path)
    return path


@pytest.fixture(scope="module")
def model(model_file):
    return load_model(model_file)


def glyph(character):
    if character in HAND:
        image = Image.fromarray(written(STYLES[HAND[character]], 1, np.random.default_rng(4))[0])
        image = image.resize((70, 70), Image.Resampling.BICUBIC).point(lambda v: 2 * v - 200)
    else:
        image = printed(character, "DejaVuSans", 64)
    return image.crop(image.getbbox())


def page(lines=LINES, printing=None, gap=12, pitch=None):
    """The lines stand on y = 120, 220 and so on, and begin at x = 120."""
    image = Image.new("L", (760, 340), 240)
    if printing:
        printing(ImageDraw.Draw(image))
    for row, line in enumerate(lines):
        x = 120
        for character in line:
            if character != " ":
                ink = glyph(character)
                left = x + (pitch - ink.width) // 2 if pitch else x
                image.paste(30, (left, 120 + 100 * row - ink.height), ink)
            x += pitch or (55 if character == " " else ink.width + gap)
    return image


def ruled(draw):
    for y in range(18, 340, 50):
        draw.line((0, y, 760, y), 130, 2)


def bent(draw):
    for y in range(18, 340, 100):
        draw.line([(x, y + 14 * np.sin(x / 130)) for x in range(760)], 90, 2)


def squared(draw):
    ruled(draw)
    for x in range(0, 760, 50):
        draw.line((x, 0, x, 340), 160, 1)


def boxes(draw):
    for row, column in np.ndindex(2, 8):
        left, top = 123 + 70 * column, 55 + 100 * row
        draw.rectangle((left, top, left + 64, top + 78), None, 30, 2)


def comb(draw):
    for y in (128, 228):
        draw.line((120, y, 680, y), 30, 2)
        for x in range(120, 681, 70):
            draw.line((x, y - 30, x, y), 30, 2)


def labelled(draw):
    for y, word in ((100, "Date:"), (200, "Amount:")):
        draw.text((10, y), word, 0, ImageFont.load_default(24))
        draw.line((115, y + 24, 700, y + 24), 0, 2)


def open_frame(draw):
    draw.line((100, 340, 100, 50, 520, 50, 520, 340), 0, 1)


def finger(draw):
    draw.line((700, 345, 720, 290, 735, 345, 750, 300, 760, 345), 60, 9)


def shadowed(image):
    y, x = np.indices(image.size[::-1])
    light = 0.75 + 0.2 * np.tanh((x + y - 400) / 30)
    grain = np.random.default_rng(0).normal(0, 4, y.shape)
    return Image.fromarray((np.asarray(image) * light + grain).clip(0, 255).astype(np.uint8))


def on_desk(image):
    wood = np.random.default_rng(0).integers(50, 110, (120, 6), np.uint8)
    desk = Image.fromarray(wood).resize((1000, 560))
    desk.paste(image, (120, 110))
    return desk.rotate(4, Image.Resampling.BICUBIC, fillcolor=80)


PAGES = {
    "plain": page,
    "ruled": lambda: page(printing=ruled),
    "bent rules": lambda: page(printing=bent),
    "squared": lambda: page(printing=squared),
    "boxes": lambda: page(printing=boxes, pitch=70),
    "comb": lambda: page(printing=comb, pitch=70),
    "printed labels": lambda: page(printing=labelled),
    "slanted": lambda: page(printing=ruled).rotate(
        12, Image.Resampling.BICUBIC, True, fillcolor=240
    ),
    "open frame": lambda: page(printing=open_frame),
    "clutter at the edge": lambda: page(printing=finger),
    "squared and cut close": lambda: page(printing=squared).crop((112, 60, 470, 228)),
    "shadow": lambda: shadowed(page()),
    "desk": lambda: on_desk(page(printing=squared)),
    "chalk": lambda: page().point(lambda level: 255 - level),
}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_read(model, name):
    assert model.read(PAGES[name]()).lines == LINES


@pytest.mark.parametrize("printing", [None, squared, boxes, comb])
def test_an_empty_form_has_no_digits(model, printing):
    assert model.read(page([], printing)).lines == []


def test_digits_that_touch_are_cut_apart(model):
    image = page(["30"], gap=-5)
    assert label(np.asarray(image) < 128)[1] == 1
    assert str(model.read(image)) == "30"


def test_a_digit_in_two_strokes_is_one(model):
    draw = ImageDraw.Draw(image := page([]))
    draw.line((310, 72, 306, 94, 326, 92, 334, 106, 324, 120, 304, 117), 30, 4)
    draw.line((322, 71, 344, 68), 30, 4)
    draw.line((420, 70, 412, 100, 434, 100), 30, 4)
    draw.line((443, 72, 441, 122), 30, 4)
    assert [digit.label for digit in model.read(image).digits] == ["5", "4"]


def test_a_small_line_under_a_large_one_is_read(model):
    image = Image.new("L", (900, 340), 240)
    image.paste(page(["357"]).crop((100, 50, 400, 130)).resize((900, 240)))
    image.paste(page(["90266"]).crop((100, 50, 400, 130)).resize((270, 72)), (50, 255))
    assert model.read(image).lines == ["357", "90266"]


def test_a_saved_model_keeps_its_limit_until_it_learns_more(model_file):
    with np.load(model_file) as saved:
        limit = json.loads(saved["model.json"])["distance_limit"]
    model = read_model(model_file)
    assert model.distance_limit == limit == pytest.approx(distance_limit(model.gallery))
    assert without(model, ["2", "4", "5", "8"]).distance_limit != limit


def test_a_point_is_read_and_a_speck_is_not(model):
    image = page(["35"], gap=20)
    x = 130 + glyph("3").width
    ImageDraw.Draw(image).ellipse((x - 1, 117, x + 1, 119), 30)
    assert model.read(image).lines == ["35"]
    ImageDraw.Draw(image).ellipse((x - 3, 114, x + 4, 121), 30)
    assert model.read(image).lines == ["3.5"]


@pytest.mark.parametrize("text", ["13.4", "12,5", "-3.5", "34+65", "416191"])
def test_signs_and_print_come_out_as_written(model, text):
    image = Image.new("L", (330, 110), 240)
    ImageDraw.Draw(image).text((40, 20), text, 20, ImageFont.load_default(60))
    assert model.read(image).lines == [text]
    cell = image.crop((20, 10, 280, 105)).reduce(3).filter(ImageFilter.GaussianBlur(0.6))
    assert model.read(cell).lines == [text]


@pytest.mark.parametrize("mark", "×÷=Kn")
def test_another_mark_among_digits_is_a_question_mark(model, mark):
    image = page(["76", "52"])
    image.paste(page(["52"]).crop((110, 50, 260, 130)), (232 + glyph(mark).width - 10, 50))
    image.paste(30, (220, 96 - glyph(mark).height // 2), glyph(mark))
    reading = model.read(image)
    assert [(n.text, n.line, n.unsure) for n in reading.numbers] == [
        ("76?52", 0, True),
        ("52", 1, False),
    ]


def test_every_point_of_a_long_row_is_read(model):
    image, row = Image.new("L", (2000, 200), 240), ["2.5", "7.3", "4.8"] * 4
    ImageDraw.Draw(image).text((40, 60), "    ".join(row), 20, ImageFont.load_default(60))
    assert model.read(image).lines == [" ".join(row)]


def test_a_digit_of_half_the_height_is_read(model):
    image = page(["3 7"])
    small = glyph("0").reduce(2)
    image.paste(30, (140 + glyph("3").width, 120 - small.height), small)
    assert model.read(image).lines == ["307"]


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_page_is_read_and_its_boxes_stay_in_place(model, degrees):
    image = page(printing=ruled).rotate(-degrees, expand=True)
    reading = model.read(image)
    assert (reading.lines, reading.turned) == (LINES, degrees)
    first = image.crop(reading.numbers[0].box).rotate(degrees, expand=True)
    assert model.read(ImageOps.expand(first, 40, 240)).lines == ["3572"]


@pytest.mark.parametrize("corner", [(8, 900), (900, 8), (1490, 900), (900, 2290)])
def test_numbers_in_the_margins_are_read(model, corner):
    image = Image.new("L", (1654, 2339), 255)
    ImageDraw.Draw(image).text(corner, "7305", 0, ImageFont.load_default(44), "lt")
    ImageDraw.Draw(image).text((700, 1200), "982", 0, ImageFont.load_default(44))
    assert sorted(number.text for number in model.read(image).numbers) == ["7305", "982"]


def test_a_texture_gives_no_sure_number(model):
    grain = gaussian_filter(np.random.default_rng(0).normal(size=(500, 500)), 4)
    image = Image.fromarray((140 + 45 * grain / grain.std()).clip(0, 255).astype(np.uint8))
    assert all(digit.unsure for digit in model.read(image).digits)


def test_an_empty_cell_has_no_number(model):
    cell = Image.new("L", (60, 34), 200)
    ImageDraw.Draw(cell).rectangle((1, 1, 58, 32), None, 110)
    assert model.read(shadowed(cell).filter(ImageFilter.GaussianBlur(0.7))).lines == []


def test_a_model_with_labels_of_its_own_names_the_marks(mnist):
    letters = ["abcdefghij"[int(label)] for label in mnist[0].labels[:800]]
    named = Recognizer("pcanet", n_components=60).fit(mnist[0].images[:800], letters)
    assert named.read(page(["350"])).lines == ["dfa"]


def test_a_large_photo_of_small_digits_shows_several(model, tmp_path):
    image = Image.new("L", (2480, 3500), 250)
    for row in range(10):
        place, font = (300, 400 + 75 * row), ImageFont.load_default(60)
        ImageDraw.Draw(image).text(place, " ".join(10 * str(row)), 120, font)
    image.save(tmp_path / "sheet.jpg")
    shadowed(page(printing=squared)).save(tmp_path / "squared.jpg")
    found = model.match([tmp_path / "sheet.jpg", tmp_path / "squared.jpg"])
    assert [match.reason for match in found] == ["several-digits"] * 2


def test_the_command_needs_no_model(cli, model_file, tmp_path):
    page().save(photo := tmp_path / "page.png")
    assert cli("read", photo).out.splitlines() == LINES
    assert len(cli("read", photo, photo, "--json").json) == 2
    assert "name the images" in cli("read", model_file).err
    assert "no such model file" in cli("read", tmp_path / "typo.model", photo).err


def cells(folder, texts):
    """This writer's 4 looks like an H."""
    for at, text in enumerate(texts):
        cell = page([text.replace("4", "H")]).crop((100, 45, 320, 145)).resize((70, 32))
        cell.save(folder / f"{at}.png")
    return [f"{at}.png;{text}\n" for at, text in enumerate(texts)]


def test_a_hand_is_learnt_from_a_list_and_scored_on_another(cli, model_file, tmp_path):
    (mine := tmp_path / "mine.model").write_bytes(model_file.read_bytes())
    rows = cells(tmp_path, ["342", "475", "904", "647", "148", "523", "745", "246", "380", "57"])
    (taught := tmp_path / "taught.csv").write_text("".join(rows[:6]) + "5.png;80,96\n")
    (scored := tmp_path / "scored.csv").write_text("".join(rows[6:9]) + "9.png;59\n")
    before = cli("evaluate", mine, scored, "--texts", "--json").json
    assert (before["n"], before["accuracy"]) == (4, 0.25)
    learnt = cli("enroll", mine, taught, "--texts", "--json").json
    assert (learnt["paired"], learnt["unpaired"]) == (6, 1)
    assert cli("forget", mine, "8").status == 0  # which fits the rest of the model anew
    after = cli("evaluate", mine, scored, "--texts", "--json", "--report", tmp_path / "report").json
    assert after == {"n": 4, "accuracy": 0.75, "wrong_and_sure": 0.25}
    assert "59 is read as 57" in (tmp_path / "report" / "index.html").read_text("utf-8")


def test_a_list_whose_texts_do_not_fit_changes_nothing(cli, model_file, tmp_path):
    (mine := tmp_path / "mine.model").write_bytes(model_file.read_bytes())
    cells(tmp_path, ["372", "905"])
    (tmp_path / "list.csv").write_text("0.png;905\n1.png;372\n")
    refusal = cli("enroll", mine, tmp_path / "list.csv", "--texts")
    assert (refusal.status, "cannot be paired" in refusal.err) == (1, True)
    assert mine.read_bytes() == model_file.read_bytes()


def test_boxes_are_in_the_pixels_of_a_large_photo(model, cli, model_file, tmp_path):
    page(["7"]).resize((760 * 9, 340 * 9)).save(tmp_path / "large.jpg")
    (digit,) = cli("read", model_file, tmp_path / "large.jpg", "--json").json[0]["digits"]
    width, height = glyph("7").size
    assert np.divide(digit["box"], 9) == pytest.approx([120, 120 - height, 120 + width, 120], abs=3)


def test_few_digits_are_unsure_and_most_letters_are(model, mnist):
    assert np.mean([match.unsure for match in model.match(mnist[1].subset(slice(500)))]) <= 0.02
    letters = model.match([page([letter]) for letter in "EHKMNRWX"])
    assert sum(match.unsure and match.label is not None for match in letters) >= 6


def test_the_command_prints_draws_and_reports(cli, model_file, tmp_path):
    (folder := tmp_path / "pages").mkdir()
    page(["35 H", "90"]).save(folder / "a.png")
    assert cli("read", model_file, folder / "a.png").out == "35 ?\n90\n"
    (folder / "b.png").write_bytes(b"no image")
    outputs = ("--annotate", tmp_path / "drawn", "--report", tmp_path / "report")
    outcome = cli("read", model_file, folder, "--json", *outputs)
    good, bad = outcome.json
    assert (outcome.status, good["lines"], bad["reason"]) == (1, ["35 ?", "90"], "unreadable")
    assert list(good["digits"][0]) == ["label", "unsure", "box", "line", "confidence"]
    assert [digit["line"] for digit in good["digits"]] == [0, 0, 0, 1, 1]
    red, _, blue = np.moveaxis(np.asarray(Image.open(tmp_path / "drawn" / "a.jpg"), int), 2, 0)
    assert np.nonzero(red - blue > 60)[1].min() == pytest.approx(good["digits"][2]["box"][0], abs=4)
    assert list(good["numbers"][0]) == ["text", "line", "box", "unsure"]
    report = (tmp_path / "report" / "index.html").read_text("utf-8")
    assert all(part in report for part in ("is unsure of 1", "? in line 0 of a.png", "b.png"))
    (table,) = (tmp_path / "report").rglob("*numbers.csv")
    assert [row.split(",")[2] for row in table.read_text().splitlines()[1:]] == ["35", "?", "90"]


def test_a_program_reads_a_large_photo_as_the_command_does(cli, model, model_file, tmp_path):
    page(["35"]).crop((40, 0, 380, 340)).resize((3100, 3100)).save(photo := tmp_path / "large.jpg")
    (record,) = cli("read", model_file, photo, "--json").json
    assert record["lines"] == ["35"]
    confidences = [digit.confidence for digit in model.read(photo).digits]
    assert confidences == [digit["confidence"] for digit in record["digits"]]


def test_a_long_row_in_an_array_is_one_image(model):
    row = np.asarray(page(["3572 18 90"]).crop((60, 50, 760, 140)))
    assert model.read(row).lines == ["3572 18 90"]


def test_predict_refers_several_digits_to_read(cli, model_file, tmp_path):
    page(["72104"]).save(row := tmp_path / "row.png")
    page(["H"]).save(letter := tmp_path / "letter.png")
    outcome = cli("predict", model_file, row, letter, "--json")
    first, second = outcome.json
    assert (first["label"], first["reason"], second["unsure"]) == (None, "several-digits", True)
    assert "facerec read" in outcome.err
    assert cli("predict", model_file, letter).out.endswith("\tunsure\n")


def test_evaluate_gives_several_digits_no_label_either(cli, model, model_file, tmp_path):
    (tmp_path / "cells" / "7").mkdir(parents=True)
    page(["7"]).save(tmp_path / "cells" / "7" / "one.png")
    page(["777"]).save(tmp_path / "cells" / "7" / "three.png")
    outcome = cli("evaluate", model_file, tmp_path / "cells", "--json")
    assert outcome.json["accuracy"] == model.score(load_dataset(tmp_path / "cells")) == 0.5
    assert "1 of 2 images show several digits" in outcome.err


def test_a_hand_is_learnt_from_one_page(cli, model_file, tmp_path):
    (mine := tmp_path / "mine.model").write_bytes(model_file.read_bytes())
    page(["3H5", "90"]).save(photo := tmp_path / "page.png")  # this writer's 4 looks like an H
    for text, message in (("3459", "shows 5 digits, but the text has 4"), ("3x590", "holds 'x'")):
        refusal = cli("enroll", mine, photo, "--text", text)
        assert (refusal.status, message in refusal.err) == (1, True)
    assert mine.read_bytes() == model_file.read_bytes()
    assert cli("enroll", mine, photo, "--text", "345 90", "--json").json["change"] == 5
    assert cli("read", mine, photo).out == "345\n90\n"


def test_what_cannot_be_read_is_refused(model, orl):
    with pytest.raises(FacerecError, match="not one of handwritten digits"):
        Recognizer(n_components=5, calibrate=False).fit(orl[0]).read(page())
    with pytest.raises(FacerecError, match="one image"):
        model.read([page(), page()])
    dots = (np.random.default_rng(0).random((300, 300)) > 0.1).repeat(4, 0).repeat(4, 1)
    with pytest.raises(FacerecError, match="over 5,000 marks"):
        model.read(Image.fromarray(dots))


def test_the_handwriting_set_is_seeded_and_holds_no_test_digit(mnist):
    digits = load_dataset("handwriting")
    assert (len(digits), digits.preparation) == (70_000, mnist[0].preparation)
    held = {image.tobytes() for image in digits.images}
    assert all(image.tobytes() in held for image in mnist[0].images)
    assert not any(image.tobytes() in held for image in mnist[1].images)
    assert drawn_digits(8500, np.random.default_rng(0))[0][-1].tobytes() in held
