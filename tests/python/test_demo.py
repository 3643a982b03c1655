import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

import classify

GREYS = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)


def run_demo(*arguments, **environment):
    command = [sys.executable, classify.__file__, "--rounds=1", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_every_colour_mode_reads_alike(tmp_path, mode):
    Image.fromarray(GREYS).convert(mode).save(tmp_path / "a photo.tiff")
    assert (np.array(classify.read_photograph(tmp_path / "a photo.tiff")) == GREYS[..., None]).all()


def test_16_bit_grey_is_scaled(tmp_path):
    Image.fromarray(GREYS.astype(np.uint16) * 257).save(tmp_path / "scan.png")
    assert (np.array(classify.read_photograph(tmp_path / "scan.png")) == GREYS[..., None]).all()


def test_clear_pixels_are_white(tmp_path):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(tmp_path / "cutout.png")
    assert (np.array(classify.read_photograph(tmp_path / "cutout.png")) == 255).all()


def test_a_turned_camera_is_undone(tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(GREYS)).save(tmp_path / "turned.png", exif=exif)
    assert (np.array(classify.read_photograph(tmp_path / "turned.png")) == GREYS[..., None]).all()


@pytest.mark.parametrize(
    "content",
    [None, b"", b"notes", classify.SAMPLE.read_bytes()[:5000]],
    ids=["missing", "empty", "text", "truncated"],
)
def test_a_bad_file_is_named(tmp_path, monkeypatch, content):
    path = tmp_path / "my photo.png"
    if content is not None:
        path.write_bytes(content)
    monkeypatch.setattr(sys, "argv", ["classify", str(path)])
    with pytest.raises(SystemExit, match=r"Cannot read .*my photo\.png as a photograph: ."):
        classify.main()


def test_without_a_hub_the_weights_are_seeded(tmp_path):
    done = run_demo(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "seeded weights" in done.stdout
    assert "The labels are the same" in done.stdout


def test_the_pretrained_model_sees_a_cat():
    done = run_demo()
    assert done.returncode == 0, done.stderr
    if "seeded weights" in done.stdout:
        pytest.skip("no model hub in reach")
    assert " cat" in done.stdout.split("With tileDNN")[1].splitlines()[1]
