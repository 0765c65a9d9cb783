"""The measuring commands that the manual names run to the end, on a few drawn eyes."""

import json
import re
import subprocess
import sys

import pytest

from edgeiris import Calibration, read_image
from edgeiris.images import encode_png
from tests.support import ROOT, eye, needs_module, program
from tools.spoiled_pairs import SETS


def tool(name, *arguments):
    return subprocess.check_output([sys.executable, "-m", f"tools.{name}", *map(str, arguments)], cwd=ROOT, text=True)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for n, part in enumerate([*(f"{name}/val" for name in SETS), "lamp/train"]):
        for identity in range(4 * n + 1, 4 * n + (5 if n == 0 else 3)):
            (target := folder / "images" / part / f"{(identity - 1) // 2}_{'LR'[identity % 2]}").mkdir(parents=True)
            for seed in range(2):
                (target / f"{seed}.png").write_bytes(encode_png(eye(identity, seed)))
    return folder


def test_recognition_is_measured(data):
    figures = json.loads("{" + tool("measure_recognition", data).partition("{")[2])
    assert figures["postmortem"]["against the living"].keys() == {"conflict", "inconclusive", "scores"}
    assert [figures[name]["same eye"] for name in SETS] == [{"consistent": 4}] + [{"consistent": 2}] * 6
    assert figures["lamp"]["same body, among a million"] == {"consistent": 2}


def test_screening_is_measured(data):
    figures = json.loads(tool("measure_screening", data, "--strangers", 30_000).splitlines()[-1])
    nothing = dict.fromkeys(("lost_by_the_short_list", "lost_by_screening", "strangers"), 0)
    assert figures["post-mortem"] == {"probes": 4, "consistent": 4} | nothing


def test_the_codec_is_measured(data, tmp_path):
    told = tool("measure_codec", data / "images/lamp/val/0_R", tmp_path, "--codecs", "JPEG", "--bpp", 0.3)
    ours, jpeg, *_ = (json.loads(line) for line in told.splitlines() if line.startswith("{"))
    assert ours["Iris PSNR (dB)"] > jpeg["Iris PSNR (dB)"]
    drawn = {path.name: read_image(path).std() > 10 for path in tmp_path.iterdir()}
    assert drawn == {"iris-psnr.png": True, "frame-ms-ssim.png": True}


def test_thresholds_are_calibrated(tmp_path):
    needs_module("torch")
    for identity in range(1, 25):
        (target := tmp_path / f"images/lamp/train/{identity}").mkdir(parents=True)
        for seed in range(2):
            (target / f"{seed}.png").write_bytes(encode_png(eye(identity, seed)))
    told = tool("calibrate", tmp_path, "--export", tmp_path)
    assert int(re.search(r"None of (\d+) clean and spoiled same-eye pairs conflicts", told)[1]) > 24
    assert Calibration.load(tmp_path / "calibration.json").pairs == 48 * 46 / 2


def test_files_cross_between_thread_counts():
    report = json.loads(tool("check_portability"))
    assert (report["files"], report["sides"], report["symbols_identical"]) == (12, ["one thread", "four threads"], True)
    assert report["largest_pixel_difference"] <= 1


@pytest.mark.slow
def test_the_benchmark_reports():
    program("mosquitto")
    told = tool("bench", "search", "intake", "importing", "--scale", 0.004)
    rates = re.findall(r"(\S+) (\w+)/s$", told, re.MULTILINE)
    assert {unit for _, unit in rates} == {"templates", "pairs", "captures", "images"}
    assert all(float(rate.replace(",", "")) > 0 for rate, _ in rates)
