"""Each training command runs, from scratch or from its checkpoint, and exports what the product can load."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

from edgeiris import runtime
from edgeiris.codec.model import packaged_models
from tests.support import ROOT, needs_module

STRIP = {"grey": (32, 256), "visibility": (32, 256)}


def train(name, folder, *options):
    needs_module("torch")
    command = [sys.executable, "-m", f"tools.train_{name}", folder / "weights.pt", "--export", folder, *options]
    subprocess.run(list(map(str, command)), cwd=ROOT, check=True)
    return [line.split()[1] for line in (folder / "SHA256SUMS").read_text().splitlines()]


def signature(path):
    graph = onnxruntime.InferenceSession(path)
    return [(given.name, given.type) for given in graph.get_inputs()], [made.type for made in graph.get_outputs()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "synthetic", "prefix"),
    [
        ("segmenter", 2, "segmenter"),
        ("encoder", 15, "encoder"),
        ("probe", 15, "probe"),
        ("lens", 15, "lens"),
        ("codec", 2, "dsslic-1/"),
        ("eoic", 2, "eoic/"),
    ],
)
def test_a_network_trains_from_scratch(tmp_path, name, synthetic, prefix):
    written = train(name, tmp_path, "--steps", 2, "--batch", 8, "--synthetic", synthetic)
    assert written == [file for file in runtime.model_hashes() if file.startswith(prefix)]
    graphs = [file for file in written if file.endswith(".onnx")]
    assert graphs
    assert [signature(tmp_path / file) for file in graphs] == [signature(runtime.MODELS / file) for file in graphs]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "shapes"), [("segmenter", {"view": (128, 160)}), ("encoder", STRIP), ("probe", STRIP), ("lens", STRIP)]
)
def test_the_checkpoint_is_the_packaged_network(tmp_path, name, shapes):
    train(name, tmp_path, "--steps", 0, "--synthetic", 0, "--start", ROOT / f"tools/checkpoints/{name}.pt")
    inputs = {key: np.random.default_rng(0).random((1, 1, *shape), np.float32) for key, shape in shapes.items()}
    exported = onnxruntime.InferenceSession(tmp_path / f"{name}.onnx").run(None, inputs)
    assert exported[0] == pytest.approx(runtime.run_model(f"{name}.onnx", **inputs)[0], abs=1e-2)


def test_the_prior_holds_only_integers():
    needs_module("onnx")
    import onnx

    priors = list(runtime.MODELS.glob("dsslic-*/prior.onnx"))
    assert len(priors) == len(packaged_models()) > 0
    for path in priors:
        graph = onnx.shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
        kinds = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.value_info, *graph.output)}
        assert kinds | {constant.data_type for constant in graph.initializer} == {
            onnx.TensorProto.INT32,
            onnx.TensorProto.INT64,
            onnx.TensorProto.UINT8,
        }
