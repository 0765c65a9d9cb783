import os
import re
import subprocess
import sys
from importlib import metadata

import numpy as np
import pytest

import edgeiris
from edgeiris.images import encode_png, is_lossy
from tests.support import EDGEIRIS, eye, program, refusal, run, run_json


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "deeper").mkdir(parents=True)
    for name, pixels in {"a.png": eye(1), "a.bmp": eye(1, 1), "deeper/b.png": eye(2)}.items():
        (tmp_path / "in" / name).write_bytes(encode_png(pixels))
    return tmp_path / "in"


def test_compare(folder):
    assert run_json("compare", folder / "a.png", folder / "a.bmp")["verdict"] == "consistent"
    others = "compare", folder / "a.png", folder / "deeper/b.png"
    assert "verdict: inconclusive" in run(*others).stdout
    assert "verdict: conflict" in run(*others, "--spectrum", "nir", "--origin", "postmortem", "--hours", "9").stdout


def test_segment_writes_an_overlay_and_a_mask(folder):
    found = run_json("segment", folder / "a.png", "-o", folder / "overlay.png", "--mask", folder / "mask.png")
    assert found["iris"]["radius"] == pytest.approx(edgeiris.segment(eye(1)).iris.radius, abs=0.1)
    assert ((edgeiris.read_image(folder / "mask.png") > 0) == edgeiris.segment(eye(1)).mask).mean() > 0.9999
    assert edgeiris.read_image(folder / "overlay.png").shape == eye(1).shape
    assert 0 < (edgeiris.read_image(folder / "overlay.png") != eye(1)).mean() < 0.5


def test_a_folder_goes_there_and_back_past_a_bad_file(folder, tmp_path):
    (folder / "bad.png").write_bytes(b"")
    assert "bad.png is empty" in run("compress", folder, "-o", tmp_path / "small", status=1).stderr
    written = run_json("decompress", tmp_path / "small", "-o", tmp_path / "back")["bytes_written"]
    assert sorted(written) == [str(tmp_path / "back" / name) for name in ("a.bmp.png", "a.png.png", "deeper/b.png")]
    assert np.abs(edgeiris.read_image(tmp_path / "back/deeper/b.png") - eye(2).astype(int)).mean() < 3
    assert is_lossy((tmp_path / "back/deeper/b.png").read_bytes())


def test_an_original_is_never_overwritten_by_its_reconstruction(folder):
    original = (folder / "a.png").read_bytes()
    run("compress", folder / "a.png", "--bpp", "0.6")
    run("decompress", folder / "a.dsi")
    assert 0.3 < 8 * (folder / "a.dsi").stat().st_size / eye(1).size <= 0.6
    assert 0 < np.abs(edgeiris.read_image(folder / "a.reconstructed.png") - eye(1).astype(int)).mean() < 3
    assert "exists already" in refusal("decompress", folder / "a.dsi", "-o", folder / "a.png")
    assert (folder / "a.png").read_bytes() == original


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare a.png gone.png", "gone.png"),
        ("compare a.png blank.png", "blank.png: no iris"),
        ("decompress a.png", "not an image compressed"),
        ("compress a.png --bpp 9", "bpp must be"),
        ("gallery status", "is not a gallery"),
        ("kit status", "no token"),
    ],
)
def test_a_refusal_is_one_line(folder, command, cause):
    (folder / "blank.png").write_bytes(encode_png(np.zeros((99, 99), np.uint8)))
    assert cause in refusal(*command.split(), cwd=folder)


def test_help_loads_nothing_heavy():
    script = "import sys, edgeiris.cli; print(sorted({'numpy', 'numba', 'cv2', 'sqlalchemy'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_the_version_is_shown():
    assert run("--version").stdout == f"edgeiris {metadata.version('edgeiris')}\n"


@pytest.mark.slow
def test_the_demo_addresses_nothing_but_this_machine(tmp_path):
    no_network = [
        program("unshare"),
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        f'{program("ip")} link set lo up; "$@"',
        "-",
    ]
    trace = [
        program("strace"),
        "-f",
        "--seccomp-bpf",
        "-e",
        "connect,sendto,sendmsg,sendmmsg",
        "-o",
        tmp_path / "calls",
    ]
    subprocess.run([*no_network, *trace, *EDGEIRIS, "demo", "--json"], cwd=tmp_path, check=True)
    addressed = re.findall(r'port=htons\((\d+)\).*?"(.*?)"', (tmp_path / "calls").read_text())
    assert ({host for _, host in addressed}, "53" in dict(addressed)) == ({"127.0.0.1"}, False)


def test_a_run_leaves_no_telemetry_behind(folder, tmp_path):
    (home := tmp_path / "home").mkdir()
    fresh = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PATH": os.environ["PATH"]}
    assert "verdict: consistent" in run("compare", folder / "a.png", folder / "a.bmp", env=fresh).stdout
    assert list(home.iterdir()) == []
