import os
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from facerec import Dataset, FacerecError, FacerecWarning, load_dataset

pytestmark = pytest.mark.filterwarnings("error::facerec.errors.FacerecWarning")


def names(dataset):
    return [Path(file).name for file in dataset.files]


def test_subfolders_are_labels_in_natural_order(photos):
    dataset = load_dataset(photos("s10/1.png", "s2/10.png", "s2/9.PNG", "s2/old/1.png"))
    assert dataset.labels.tolist() == ["s2", "s2", "s2", "s10"]
    assert names(dataset) == ["9.PNG", "10.png", "1.png", "1.png"]
    assert (dataset.images.shape, dataset.matrix.shape) == ((4, 8, 6), (4, 48))
    assert (dataset.images.dtype, dataset.preparation.kind) == (np.uint8, "faces")


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("two_words_0001.png", "two_words"),
        ("subject01.happy", "subject01"),
        ("cat (3).png", "cat"),
        ("7-12.png", "7"),
        ("7.png", "7"),
        ("cafe\u0301_1.png", "café"),
    ],
)
def test_a_flat_folder_takes_labels_from_names(photos, name, label):
    assert load_dataset(photos(name)).labels.tolist() == [label]


def test_a_regex_finds_the_labels(photos):
    folder = photos("01-cat.png", "more/02-dog.png")
    assert load_dataset(folder, label_regex=r"-(\w+)").labels.tolist() == ["cat", "dog"]
    assert load_dataset(folder, label_regex=r"\d+").labels.tolist() == ["01", "02"]
    for regex, message in [("cat", r"02-dog\.png.*no label"), ("(", "not valid")]:
        with pytest.raises(FacerecError, match=message):
            load_dataset(folder, label_regex=regex)


def test_stray_files_are_passed_over(photos):
    folder = photos("a/1.png", "a/._1.png", ".cache/2.png", "__MACOSX/a/1.png")
    for name in ("README", "a/Thumbs.db", "a/notes.txt"):
        (folder / name).write_text("P1 is the first person")
    assert names(load_dataset(folder)) == ["1.png"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_a_looping_link_and_a_pipe_are_passed_over(photos):
    folder = photos("a/1.png")
    (folder / "a" / "up").symlink_to(folder)
    os.mkfifo(folder / "a" / "pipe")
    assert names(load_dataset(folder)) == ["1.png"]


def test_loose_images_beside_subfolders(photos):
    with pytest.warns(FacerecWarning, match=r"left out.*cover\.png"):
        assert len(load_dataset(photos("a/1.png", "cover.png"))) == 1
    with pytest.raises(FacerecError, match="labels are unclear"):
        load_dataset(photos("back.png"))


def test_train_and_test_folders_are_the_sides(photos):
    folder = photos("Train/a/1.png", "Train/b/2.png", "test/a_3.png")
    assert [side.labels.tolist() for side in load_dataset(folder).split()] == [["a", "b"], ["a"]]
    assert names(load_dataset(f"{folder}:test")) == ["a_3.png"]
    with pytest.warns(FacerecWarning, match="and not val"):
        assert len(load_dataset(photos("val/a/4.png"))) == 3


def test_a_quarter_is_held_out_and_an_only_image_trains(photos):
    counts = {"a": 8, "b": 2, "c": 1}
    folder = photos(*(f"{name}/{name}{n}.png" for name in counts for n in range(counts[name])))
    train, test = load_dataset(folder).split()
    assert Counter(train.labels) == {"a": 6, "b": 1, "c": 1}
    assert names(test) == names(load_dataset(f"{folder}:test")) == ["a3.png", "a7.png", "b1.png"]
    assert names(load_dataset(f"{folder}:test", ignore="a0.png", size="3x4")) == names(test)


def test_copies_stay_on_one_side(photos):
    folder = photos(*(f"a/{n}.png" for n in range(4)))
    for n in range(4):
        shutil.copy(folder / "a" / f"{n}.png", folder / "a" / f"{n}-copy.png")
    assert sorted(names(load_dataset(folder).split()[1])) == ["3-copy.png", "3.png"]


def test_single_images_cannot_be_split(photos):
    folder = photos("a/1.png", "b/1.png")
    with pytest.raises(FacerecError, match="two different images"):
        load_dataset(folder).split()
    with pytest.raises(FacerecError, match="is empty"):
        load_dataset(f"{folder}:test")


def test_one_side_splits_again_for_validation(orl):
    inner, validation = orl[0].split()
    assert (len(inner), len(validation)) == (160, 40)
    assert sorted(inner.files + validation.files) == sorted(orl[0].files)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"ignore": "*DARK*"}, ["1.png", "2.png"]),
        ({"ignore": ["b/"]}, ["1.png", "dark.png"]),
        ({"ignore": ["a/1*", "2.png"]}, ["dark.png"]),
        ({"min_images": 2}, ["1.png", "dark.png"]),
    ],
)
def test_filters(photos, options, kept):
    assert names(load_dataset(photos("a/1.png", "a/dark.png", "b/2.png"), **options)) == kept


@pytest.mark.parametrize("options", [{"ignore": "*"}, {"min_images": 2}])
def test_a_filter_that_leaves_nothing_is_refused(photos, options):
    with pytest.raises(FacerecError, match=r"leaves no images|the most is 1"):
        load_dataset(photos("a/1.png"), **options)


def test_an_unreadable_image_stops_the_reading_unless_skipped(photos):
    folder = photos("a/1.png", "b/3.png")
    (folder / "a" / "2.jpg").write_text("not a photo")
    dataset = load_dataset(folder)
    with pytest.raises(FacerecError, match=r"2\.jpg: unreadable"):
        list(dataset.batches())
    with pytest.warns(FacerecWarning, match=r"skipped .*2\.jpg"):
        assert load_dataset(folder, skip_bad=True).labels.tolist() == ["a", "b"]


def test_mixed_sizes_take_the_commonest(photos):
    photos("a/1.png", size=(20, 20))
    with pytest.warns(FacerecWarning, match="2 sizes.*6x8"):
        assert load_dataset(photos("a/2.png", "a/3.png")).images.shape == (3, 8, 6)


def test_batches_cover_the_images_in_order():
    images = np.random.default_rng(0).integers(0, 256, (7, 4, 5), np.uint8)
    dataset = Dataset.from_arrays(images, range(7))
    stacks, labels = zip(*dataset.batches(3), strict=True)
    assert ["".join(part) for part in labels] == ["012", "345", "6"]
    assert_array_equal(np.concatenate(stacks), images)
    assert dataset.subset(slice(0)).matrix.shape == (0, 20)


def test_a_folder_named_as_a_set_needs_its_dot(photos, monkeypatch):
    monkeypatch.chdir(photos("orl/a/1.png"))
    with pytest.warns(FacerecWarning, match=r"write \./orl"):
        assert len(load_dataset("orl")) == 400
    assert len(load_dataset("./orl")) == len(load_dataset(Path("orl"))) == 1


def test_cropped_yale_with_its_stray_files(shared_data):
    dataset = load_dataset(shared_data / "CroppedYale", ignore="*Ambient*")
    assert dataset.images.shape == (640, 192, 168)
    assert Counter(dataset.labels) == {f"yaleB{n:02}": 64 for n in range(1, 11)}


def test_both_spellings_of_a_name_are_one_label(photos):
    folder = photos("Zoë B/1.png", "Zoe\u0308 B/2.png", "李雷/1 é.png")
    assert load_dataset(folder).labels.tolist() == ["Zoë B", "Zoë B", "李雷"]
    assert load_dataset(folder, ignore="Zoë*").labels.tolist() == ["李雷"]


@pytest.mark.skipif(os.name != "posix", reason="names a folder as a drive")
def test_a_drive_letter_is_not_a_side(photos, monkeypatch):
    monkeypatch.chdir(photos(*(f"C:\\faces/a/{at}.png" for at in range(4))))
    sizes = [len(load_dataset(f"C:\\faces{side}")) for side in ("", ":train", ":test")]
    assert sizes == [4, 3, 1]


@pytest.mark.parametrize("sides", [("Training", "Testing"), ("train", "val")])
def test_the_sides_may_have_their_other_usual_names(photos, sides):
    train, test = load_dataset(photos(f"{sides[0]}/a/1.png", f"{sides[1]}/b/1.png")).split()
    assert (train.labels.tolist(), test.labels.tolist()) == (["a"], ["b"])


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        ("Dad1 Dad2 Mum1 Mum2", "Dad Dad Mum Mum"),
        ("Dad3 Mum3", "Dad Mum"),
        ("Dad Dad1 Dad2 Mum_1 Mum_2", "Dad Dad Dad Mum Mum"),
        ("Ann1_1 Ann1_2 Ann2_1 Bo1", "Ann1 Ann1 Ann2 Bo"),
    ],
)
def test_a_number_after_a_name_counts_that_persons_photos(photos, names, labels):
    folder = photos(*(f"{name}.jpg" for name in names.split()))
    assert load_dataset(folder).labels.tolist() == labels.split()


@pytest.mark.parametrize("names", ["s1 s2 s3", "f1 f2 m1 m2", "me subject01 subject02"])
def test_numbered_people_with_one_photo_each_stay_apart(photos, names):
    folder = photos(*(f"{name}.pgm" for name in names.split()))
    with pytest.warns(FacerecWarning, match="count as different labels") as caught:
        assert load_dataset(folder).labels.tolist() == names.split()
    regex = str(caught[0].message).split('"')[1]
    assert len(set(load_dataset(folder, label_regex=regex).labels)) <= 2


@pytest.mark.filterwarnings("error")
def test_numbered_people_get_no_warning(photos):
    folder = photos("s1_1.png", "s1_2.png", "s2_1.png", "s2_2.png")
    assert load_dataset(folder).labels.tolist() == ["s1", "s1", "s2", "s2"]


@pytest.mark.parametrize("word", ["User", "face"])
def test_opencvs_tutorials_number_the_person_between_dots(photos, word):
    folder = photos(*(f"{word}.{person}.{photo}.jpg" for person in (1, 2) for photo in (1, 2)))
    assert load_dataset(folder).labels.tolist() == [f"{word}.{person}" for person in "1122"]
