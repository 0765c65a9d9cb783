import json
import shutil
import subprocess
import sys
import sysconfig

import pytest

import edgeiris
from tests.folders import lay_out
from tests.support import ROOT, refusal, run, run_json

FIELDS = ("captured", "stored_at_gallery", "rechecks", "rechecks_found", "false_matches")


@pytest.mark.slow
def test_the_demo_shows_matches_bytes_and_a_picture(tmp_path):
    shown = run("demo", cwd=tmp_path).stdout
    assert "18 of 18 captures" in shown
    assert "8 of 8, with 0 false matches" in shown
    assert edgeiris.read_image(tmp_path / "edgeiris-demo.png").shape[1] == 1200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("eyes", "expected"),
    [
        ({"a": [(1, 0), (1, 1), (1, 2)], "b": [(2, 0), (2, 1)], "c": [(3, 0)]}, [6, 6, 3, 3, 0]),
        ({"a": [(1, 0), (2, 1)], "b": [(2, 0), (1, 1)], "c": [(3, 0), (3, 1)]}, [6, 6, 3, 1, 2]),
    ],
    ids=["labelled rightly", "shuffled"],
)
def test_the_demo_scores_a_folder_honestly(tmp_path, eyes, expected):
    report = run_json("demo", "--images", lay_out(tmp_path, eyes))
    assert [report[field] for field in FIELDS] == expected
    assert 0.29 < report["max_bpp"] <= 0.3


def test_the_demo_refuses_a_folder_with_nothing_in_it(tmp_path):
    assert "holds 0 images" in refusal("demo", "--images", tmp_path)


@pytest.mark.slow
def test_a_built_wheel_runs_the_demo_without_the_checkout_or_pytorch(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(
        ROOT,
        source,
        symlinks=True,
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tools"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target, source], check=True
    )
    shutil.rmtree(source)
    # -S leaves out the hook that points at the checkout; the dependencies are named by hand.
    script = (
        f"import sys; sys.path += [{str(target)!r}, {sysconfig.get_path('purelib')!r}]; sys.modules['torch'] = None;"
        "from edgeiris.cli import main; main()"
    )
    shown = subprocess.check_output(
        [sys.executable, "-I", "-S", "-c", script, "demo", "--json"], cwd=tmp_path, text=True
    )
    assert [json.loads(shown)[field] for field in FIELDS] == [18, 18, 8, 8, 0]
