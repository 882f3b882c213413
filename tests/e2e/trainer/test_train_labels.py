"""Tables of labels, archives, and copies of images."""

import csv
import io
import json
import random
import shutil
import tarfile
import zipfile

import pytest
from PIL import Image, PngImagePlugin

from harness import assert_mentions, write_tree
from training import COLOURS, MNIST, QUICK, photo, refusal, save, train, write_photos

ROWS = [(f"{number:03}", list(COLOURS)[number % 3]) for number in range(15)]


def write_flat(folder, rows=ROWS):
    for name, label in rows:
        save(photo(COLOURS[label], f"{folder.name}/{name}"), folder / f"{name}.png")


def table(header, row, rows=ROWS, end="\n"):
    lines = [row.format(id=name, label=label, n=int(name)) for name, label in rows]
    return end.join([header, *lines, ""])


def scored(trained):
    with (trained.folder / "predictions.csv").open(newline="") as file:
        return {row["image"]: row["class"] for row in csv.DictReader(file)}


def classes_of(trained):
    return [each["name"] for each in trained.report["classes"]]


def one_hot(label):
    return ",".join(str(int(label == name)) for name in COLOURS)


TABLES = {
    "names": table("id,label", "{id}.png,{label}"),
    "stems": table("image_id,colour", "{id},{label}"),
    "no zeros": table("id,label", "{n},{label}"),
    "floats": table("id,label", "{n}.0,{label}"),
    "no header": table("", "{id}.png,{label}"),
    "pandas": table(",Class,width,File Name", "{n},{label},40,{id}.png"),
    "paths from elsewhere": table("path,label", r"C:\data\train_images\{id}.png,{label}"),
    "a spreadsheet": table("\ufeffLabels;\r\n;\r\nID;Label", '"{id}";" {label}"', end="\r\n"),
    "tabs": table("id\tlabel", "{id}\t{label}"),
    "one hot": "id,blue,green,red\n" + "".join(f"{n},{one_hot(label)}\n" for n, label in ROWS),
    "gaps": table("id,label\ngone,red", "{id},{label}") + "000,blue\nalso-gone,\n001,NA\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_table_gives_the_labels(client, folder, text):
    write_flat(folder / "data/train_images")
    write_flat(folder / "data/test_images", ROWS[:4])
    dummies = table("id,label", "{id},blue", ROWS[:4])
    write_tree(folder / "data", {"train.csv": text, "sample_submission.csv": dummies})

    trained = train(client, "data", *QUICK, "--max-steps", 0)

    assert (classes_of(trained), trained.report["training_images"]) == (list(COLOURS), 12)
    assert len(scored(trained)) == 3
    assert scored(trained).items() <= {(f"train_images/{n}.png", label) for n, label in ROWS}
    assert_mentions(trained.log, "train.csv", "4 images without a label")


@pytest.mark.parametrize(
    "tables",
    [
        {"train.csv": ROWS[:12], "test.csv": ROWS[12:]},
        {"all.csv": [(n, f"{label},{'train' if n < '012' else 'Test'}") for n, label in ROWS]},
    ],
)
def test_tables_give_the_splits(client, folder, tables):
    write_flat(folder / "data/images")
    for name, rows in tables.items():
        (folder / "data" / name).write_text(table("id,label,split", "{id},{label}", rows))

    trained = train(client, "data", *QUICK)

    assert trained.report["split"] == "test"
    assert scored(trained) == {f"images/{n}.png": label for n, label in ROWS[12:]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (table("id,dx,site", "{id},{label},arm"), ("dx, site", "--label-column")),
        (table("id,label", "{id},{label}") + "001,red\n", ("line 17", "both green and red")),
        (table("id,label", "{id},{label}") + "001,Green\n", ("line 17", "Green", "one way")),
        (table("id,label", "{id},{label}") + "001,red,dark\n", ("line 17", "3 cells")),
        (table("id,label", "{id},{label}") + '001,"red\n', ("line 17", "quote")),
        (table("id,label", "{id},{n}"), ("label of its own",)),
        (table("id,label", "{id},{label}").encode("utf-16"), ("UTF-16",)),
        (table("id,label", "{id},{label}é").encode("latin-1"), ("line 2", "UTF-8")),
        ("", ("splits and not classes", "no row of train.csv")),
    ],
)
def test_table_that_leaves_doubt_is_refused_before_anything_is_sent(client, folder, text, words):
    write_flat(folder / "data/train_images")
    write_flat(folder / "data/test_images", ROWS[:4])
    (folder / "data/train.csv").write_bytes(text if isinstance(text, bytes) else text.encode())

    assert_mentions(client.cli("train", "--data", "data", status=2).err, *words)


def test_named_column_is_used_where_the_folders_are_mere_parts(cluster, folder):
    write_flat(folder / "data/images_part_1", ROWS[:7])
    write_flat(folder / "data/images_part_2", ROWS[7:])
    (folder / "data/metadata.csv").write_text(table("image_id,dx,site", "{id},{label},arm"))
    command = ("train", "--data", "data", "--gpus", 1, *QUICK)

    assert_mentions(cluster.cli(*command, status=2).err, "--label-column")
    assert_mentions(cluster.cli(*command, "--label-column", "DX").out, "blue, green, red")


def test_dummy_labels_of_test_images_are_not_scored(client, folder):
    write_flat(folder / "data/images")
    labels = {
        "train.csv": table("id,label", "{id},{label}", ROWS[:12]),
        "test.csv": table("id,label", "{id},red", ROWS[12:]),
    }

    trained = train(client, write_tree(folder / "data", labels), *QUICK)

    assert trained.report["split"] == "held-out"
    assert_mentions(trained.log, "placeholder")


def test_classes_outrank_a_table_of_something_else_and_a_copy_of_themselves(client, folder):
    write_photos(folder / "data")
    shutil.copytree(folder / "data", folder / "copy")
    (folder / "copy").rename(folder / "data/flowers")
    rows = [f"{name}/{n}.png,CC{n % 2}" for name in COLOURS for n in range(8)]
    (folder / "data/credits.csv").write_text("\n".join(["file,licence", *rows]))

    trained = train(client, "data", *QUICK)

    assert classes_of(trained) == list(COLOURS)
    assert_mentions(trained.log, "credits.csv", "--label-column", "24 images outside")


def test_folders_stay_the_classes_beside_a_table_that_adds_nothing(client, folder):
    clean = train(client, write_photos(folder / "data"), *QUICK, out="clean")
    rows = [f"{name}/{number}.png,{name[0]}" for name in COLOURS for number in range(4)]
    sizes = [f"{row},40" for row in rows]
    write_tree(
        folder / "data",
        {
            "some.csv": "\n".join(["file,label", *rows]),
            "sizes.csv": "\n".join(["file,a,b", *sizes]),
        },
    )

    assert train(client, "data", *QUICK).model_bytes == clean.model_bytes


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_archive_trains_as_its_folder_does_and_leaves_nothing(client, folder, kind):
    write_photos(folder / "photos/train", classes={"青": "blue", "rød": "red"})
    # All are mistakes, whose pictures the first rank reads after the other has left.
    write_photos(folder / "photos/test", classes={"青": "red", "rød": "blue"})
    archive = shutil.make_archive(folder / "packed", kind, folder, "photos")
    (scratch := folder / "scratch").mkdir()

    trained = train(client, archive, *QUICK, nodes="aa", env={"TMPDIR": str(scratch)})

    assert trained.model_bytes == train(client, "photos", *QUICK, nodes="aa", out="b").model_bytes
    assert classes_of(trained) == ["rød", "青"]
    assert len(list(trained.folder.glob("mistakes/*"))) == 16
    assert list(scratch.iterdir()) == []


def test_archives_travel_as_a_file_a_folder_or_a_data_set(cluster, folder):
    write_flat(folder / "train")
    write_tree(folder, {"download/train.csv": TABLES["names"]})
    shutil.make_archive(folder / "download/train", "zip", folder, "train")
    digits = shutil.make_archive(folder / "digits", "zip", MNIST.parent, MNIST.name)
    cluster.cli("data", "add", "zipped-digits", digits)
    options = ("--gpus", 1, "--model", "mlp", "--max-steps", 1)

    assert_mentions(cluster.cli("train", "--data", "download", *options).out, "of 3 classes")
    for source in ("digits.zip", "zipped-digits"):
        assert_mentions(cluster.cli("train", "--data", source, *options).out, "of 10 classes")


def test_bad_archives_are_refused_and_write_nothing_elsewhere(client, folder):
    whole = shutil.make_archive(folder / "whole", "zip", write_photos(folder / "photos"))
    (folder / "short.zip").write_bytes((folder / whole).read_bytes()[:2000])
    (folder / "page.zip").write_text("<html>Sign in</html>")
    with zipfile.ZipFile(folder / "climbs.zip", "w") as archive:
        archive.writestr("../../escaped.png", "x")
    with tarfile.open(folder / "link.tar", "w") as archive:
        link = tarfile.TarInfo("red/1.png")
        link.type, link.linkname = tarfile.SYMTYPE, str(folder / "photos/red/1.png")
        archive.addfile(link, io.BytesIO())
    (scratch := folder / "scratch").mkdir()

    for name, cause in {
        "short.zip": "whole zip",
        "page.zip": "whole zip",
        "climbs.zip": "outside",
        "link.tar": "only as a link",
    }.items():
        assert_mentions(refusal(client, name, env={"TMPDIR": str(scratch)}), name, cause)
    assert list(scratch.iterdir()) == []


def noise(seed):
    return Image.frombytes("RGB", (16, 16), random.Random(seed).randbytes(768))


def save_with_copies(image, first, second):
    """The same pixels in other bytes: as PNG and BMP, and as JPEG with and without notes."""
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Software", "another")
    save(image, first.with_suffix(".png"))
    save(image, second.with_suffix(".png"), pnginfo=notes, compress_level=0)
    save(image, second.with_suffix(".bmp"))
    save(image.rotate(90), first.with_suffix(".jpg"))
    save(image.rotate(90), second.with_suffix(".jpg"), comment="x" * 40_000)


def test_copies_stay_on_one_side_of_a_drawn_split(client, folder):
    for name in "ab":
        for number in range(20):
            place = folder / "data" / name
            save_with_copies(noise(f"{name}{number}"), place / f"{number}", place / f"{number} (1)")

    trained = train(client, "data", "--model", "mlp", "--epochs", 30, "--lr", 0.01, "--no-augment")

    # A fifth of the files is held out, and the copies among those count once.
    assert trained.report["training_images"] == 160
    assert 12 <= len(scored(trained)) <= 20
    assert trained.report["accuracy"] < 0.85  # Of noise that it knows by heart.
    assert_mentions(trained.log, "copies")


def test_given_splits_lose_their_copies_of_training_images(client, folder):
    for name in "ab":
        trained_on, tested = folder / "data/train" / name, folder / "data/test" / name
        for number in range(5):
            save_with_copies(
                noise(f"{name}{number}"), trained_on / f"{number}", tested / f"{number}"
            )
        save(noise(f"new {name}"), tested / "new.png")
        save(noise(f"new {name}"), folder / "data/val" / name / "seen.png")

    trained = train(client, "data", *QUICK, nodes="ab")

    assert scored(trained) == {"test/a/new.png": "a", "test/b/new.png": "b"}
    assert_mentions(trained.log, "32 images out of the scoring")


@pytest.mark.parametrize(("options", "images"), [((), 6), (("--keep-best",), 3)])
def test_scored_images_choose_nothing(client, folder, options, images):
    """Whatever the scored images are, the same model comes out."""
    write_photos(folder / "data/train")
    write_photos(folder / "data/val", 2)
    options = (*QUICK, "--epochs", 8, *options)
    first = train(client, "data", *options, env={"MUSTER_EVENTS": "events"})
    for path, label in scored(first).items():
        save(photo("red" if label == "blue" else "blue", path), folder / "data" / path)

    second = train(client, "data", *options, out="second")

    assert len(scored(first)) == images
    assert second.model_bytes == first.model_bytes
    assert second.report["accuracy"] < first.report["accuracy"]
    last_event = json.loads((folder / "events").read_text().splitlines()[-1])
    assert last_event["metrics"] == {"test_accuracy": first.report["accuracy"]}
