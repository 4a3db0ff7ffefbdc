import numpy as np

from facerec.workflows.info import describe_data


def test_info_counts_the_images_and_labels(cli):
    shown = cli("info", "orl:test", "--json").json
    assert (shown["n"], shown["size"], shown["assumptions"]) == (200, [92, 112], [])
    assert shown["labels"] == [f"s{person}" for person in range(1, 41)]
    assert set(shown["images_per_label"].values()) == {5}


def test_info_says_what_was_assumed_and_draws_the_images(cli, mnist, tmp_path):
    np.save(tmp_path / "set.npy", (mnist[1].images[:30] > 127).astype(np.uint8))
    outcome = cli("info", tmp_path / "set.npy", "--json", "--report", tmp_path / "report")
    (assumed,) = outcome.json["assumptions"]
    assert outcome.json["labels"] == [] and outcome.err.count(assumed) == 1
    assert "1 as white" in (tmp_path / "report" / "index.html").read_text("utf-8")
    assert list((tmp_path / "report").rglob("*contact-sheet-1.png"))


def test_the_contact_sheet_shows_each_label_under_its_own_images(tmp_path):
    labels = np.array([200] * 50 + [100] * 2 + [30])
    np.savez(tmp_path / "set.npz", x=np.tile(labels[:, None, None], (1, 6, 6)), y=labels)
    (ax,) = describe_data(str(tmp_path / "set.npz"), {}, draw=True).figures["contact-sheet-1"].axes
    levels = [str(image.get_array()[0, 0]) for image in ax.images]
    assert levels == [text.get_text() for text in ax.texts] == ["30", "100", "100", *["200"] * 10]


def test_a_model_is_told_from_data_by_its_content(cli, tmp_path):
    cli("train", "orl:train", "--size", "8x8", "-o", tmp_path / "m.npz")
    assert cli("info", tmp_path / "m.npz", "--json").json["method"] == "eigen"
    assert cli("info", tmp_path / "m.npz", "--size", "4x4").status == 2


def test_the_reading_options_reach_every_command(cli, photos, tmp_path):
    photos("a.png", "b.png", "ж.png")
    (listing := tmp_path / "list.csv").write_bytes("a.png;Ия\nb.png;Ия\nж.png;Ян".encode("cp1251"))
    given = [listing, "--encoding", "cp1251", "--json"]
    assert cli("info", *given).json["labels"] == ["Ия", "Ян"]
    assert cli("embed", *given).json["labels"] == ["Ия", "Ия", "Ян"]
    cli("train", *given, "-o", tmp_path / "m")
    assert [each["label"] for each in cli("predict", tmp_path / "m", *given).json][-1] == "Ян"
    assert cli("evaluate", tmp_path / "m", *given).json["accuracy"] == 1
