import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from pullarm.datasets import TinyImageNetDataset

ROOT = "tiny-imagenet-200"


def levels(contexts):
    """A context as [64][64][3] from 0 to 255."""
    image = contexts.reshape(3, 64, 64).transpose(1, 2, 0)
    return 255 * (image * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406])


def jpeg(image):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=95)
    return file.getvalue()


def grey(level, side=64):
    return jpeg(Image.new("L", (side, side), level))


def pack(folder, files):
    with zipfile.ZipFile(folder / f"{ROOT}.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"{ROOT}/{name}", content)
    return folder


def listing(images):
    return [(round(levels(contexts).mean()), rewards.argmax()) for contexts, rewards in images]


FILES = {
    "train/n3/images/n3_0.JPEG": grey(30),
    "train/n2/images/n2_2.JPEG": grey(22),
    "train/n2/images/n2_10.JPEG": grey(20),
    "train/n2/n2_boxes.txt": "n2_2.JPEG\t0\t0\t9\t9\n",
    "val/images/val_0.JPEG": grey(130),
    "val/images/val_1.JPEG": grey(120),
    "val/images/val_2.JPEG": grey(110),
    "val/val_annotations.txt": "val_2.JPEG\tn1\t0\r\nval_0.JPEG\tn3\t0\r\nval_1.JPEG\tn2\t0\r\n",
    "test/images/test_0.JPEG": grey(200),
    "train/n1/images/n1_0.JPEG": grey(10),
}


@pytest.mark.parametrize(("split", "classes", "rows"), [("train", 2, 1000), ("val", 10, 500)])
def test_pixels_equal_pillows_on_the_real_images(data, split, classes, rows):
    images = TinyImageNetDataset(data, split, classes)
    assert (len(images), images.num_actions, images.context_size) == (rows, classes, 12288)
    with zipfile.ZipFile(data / "tiny-imagenet" / f"{ROOT}.zip") as archive:
        names = sorted(archive.read(f"{ROOT}/wnids.txt").decode().split())
        lines = archive.read(f"{ROOT}/val/val_annotations.txt").decode().splitlines()
        labels = dict(line.split()[:2] for line in lines)
        files = sorted(
            (names.index(labels.get(path.split("/")[-1], path.split("/")[2])), path)
            for path in archive.namelist()
            if f"/{split}/" in path and path.endswith(".JPEG")
        )
        modes = set()
        for (contexts, rewards), (label, path) in zip(images, files[:rows], strict=True):
            original = Image.open(archive.open(path))
            modes.add(original.mode)
            assert (contexts.shape, contexts.dtype) == ((1, 12288), np.float32)
            assert abs(levels(contexts) - np.array(original.convert("RGB"))).max() < 1.001
            assert rewards.tolist() == np.eye(classes)[label].tolist()
    assert modes == {"L", "RGB"}


@pytest.mark.parametrize("unpacked", [False, True])
def test_splits_and_classes(tmp_path, unpacked):
    folder = pack(tmp_path, FILES)
    if unpacked:
        folder = tmp_path / "elsewhere"
        with zipfile.ZipFile(tmp_path / f"{ROOT}.zip") as archive:
            archive.extractall(folder)
    assert listing(TinyImageNetDataset(folder, "train", 2)) == [(10, 0), (20, 1), (22, 1)]
    assert listing(TinyImageNetDataset(folder, "val", 2)) == [(110, 0), (120, 1)]
    assert listing(TinyImageNetDataset(folder, "val", 3))[2] == (130, 2)
    with pytest.raises(ValueError, match="max_classes is 10, but there are only 3"):
        TinyImageNetDataset(folder)


def test_the_test_split_is_indexed_but_not_played(tmp_path, cli):
    ((contexts, rewards),) = TinyImageNetDataset(pack(tmp_path, FILES), "test")
    assert round(levels(contexts).mean()) == 200
    assert np.isnan(rewards).tolist() == [True] * 10
    message = cli.refusal("run", "tiny_imagenet", "--data", tmp_path, "--set", "split=test")
    assert "no labels" in message


def test_a_zip_with_more_members_than_16_bits_can_count(tmp_path):
    pack(tmp_path, {f"train/n9/{i}.txt": "" for i in range(66000)} | FILES)
    assert b"PK\x06\x06" in (tmp_path / f"{ROOT}.zip").read_bytes()[-200:]
    assert listing(TinyImageNetDataset(tmp_path, "train", 1)) == [(10, 0)]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (grey(9)[:-20], "not a sound JPEG"),
        (b"", "not a sound JPEG"),
        (b"<html>", "not a sound JPEG"),
        (grey(9, side=65), "the image is 65 by 65"),
    ],
    ids=["cut", "empty", "text", "large"],
)
def test_a_bad_image_is_named_and_nothing_is_printed(tmp_path, capfd, content, words):
    pack(tmp_path, FILES | {"train/n1/images/n1_1.JPEG": content})
    with pytest.raises(ValueError, match=rf"n1_1\.JPEG: {words}"):
        TinyImageNetDataset(tmp_path, max_classes=1)
    assert capfd.readouterr() == ("", "")


def test_an_image_without_an_annotation_is_refused(tmp_path):
    pack(tmp_path, FILES | {"val/images/val_3.JPEG": grey(1)})
    with pytest.raises(ValueError, match=r"val_3\.JPEG is in no class"):
        TinyImageNetDataset(tmp_path, "val", 2)


def test_descriptors_see_layout_edges_colours_and_texture(tmp_path):
    stripes = np.tile(np.repeat([0, 255], 8), (64, 4)).astype(np.uint8)
    pictures = [
        Image.new("RGB", (64, 64), (255, 0, 0)),
        *map(Image.fromarray, [stripes, stripes.T]),
    ]
    pack(tmp_path, {f"train/n1/images/{i}.JPEG": jpeg(each) for i, each in enumerate(pictures)})
    images = TinyImageNetDataset(tmp_path, max_classes=1, native_features=True)
    rows = np.array([contexts[0] for contexts, _ in images])
    assert rows.shape == (3, images.context_size) == (3, 422)
    layout, edges, colours, texture = np.split(rows, [48, 176, 304], axis=1)
    np.testing.assert_allclose(layout[0], np.tile([-1 / 24, 0.5, 0.25], 16), atol=0.01)
    by_direction = edges.reshape(3, 16, 8).sum(axis=1)
    assert np.nonzero(by_direction > 0.5)[1].tolist() == [0, 4]
    assert np.flatnonzero(colours[0]).tolist() == [48, 64 + 48]
    assert np.flatnonzero(texture[0]).tolist() == [0, 59]
    np.testing.assert_allclose(np.linalg.norm(colours, axis=1), 0.6 * np.sqrt(2), 1e-5)
    np.testing.assert_allclose(np.linalg.norm(texture, axis=1), 1.6 * np.sqrt(2), 1e-5)
