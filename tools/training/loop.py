"""The command line, optimiser loop and export that all the networks share."""

import argparse
import copy
import hashlib
import math
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edgeiris.images import find_images
from edgeiris.runtime import MODELS, thread_count

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
TRAINING_SETS = ("lamp", "interval", "iitd", "mmu1", "utiris")


def arguments(description: str | None, steps: int, batch: int, rate: float) -> argparse.Namespace:
    """Parse the options that every training command takes, and seed the run."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkpoint", type=Path, help="where to save the weights")
    parser.add_argument("--data", type=Path, help="holds images/SET/train/EYE/; without it, synthetic eyes alone")
    parser.add_argument("--start", type=Path, help="a checkpoint to go on from; without it, from scratch")
    parser.add_argument("--export", type=Path, default=MODELS, help="the folder for the graphs (default: models/)")
    parser.add_argument("--synthetic", type=int, default=600, help="synthetic images to draw (default: %(default)s)")
    parser.add_argument("--steps", type=int, default=steps, help="0 only exports (default: %(default)s)")
    parser.add_argument("--batch", type=int, default=batch, help="default: %(default)s")
    parser.add_argument("--rate", type=float, default=rate, help="peak learning rate (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    torch.set_num_threads(thread_count())
    cv2.setNumThreads(1)
    return options


def training_files(data: Path | None) -> list[Path]:
    """Every real image that may be trained on. No other split is ever opened."""
    folders = [data / "images" / name / "train" for name in TRAINING_SETS] if data else []
    return [path for folder in folders if folder.is_dir() for path in find_images(folder)]


def load(network: nn.Module, checkpoint: Path | None) -> None:
    """Put a network on the device, with a checkpoint's weights if there is one."""
    if checkpoint:
        network.load_state_dict(torch.load(checkpoint, map_location="cpu"))
    network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


def tensor(arrays: Sequence[Any]) -> Tensor:
    """Stack arrays into a batch on the device."""
    return torch.from_numpy(np.stack(arrays).astype(np.float32)).to(DEVICE)


def half_precision() -> torch.autocast:
    """bfloat16 where the hardware has it; emulating it is slower than float32."""
    native = torch.cuda.is_bf16_supported() if DEVICE.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=native)


def optimise(
    network: nn.Module,
    loss: Callable[[], Tensor],
    options: argparse.Namespace,
    groups: Iterable[dict[str, Any]] | None = None,
) -> None:
    """AdamW with a warm-up and a cosine decay. The checkpoint is saved as it goes, and ends on the CPU."""
    optimiser = torch.optim.AdamW(groups or network.parameters(), options.rate, (0.9, 0.98), weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(1, (step + 1) / 60) * (1 + math.cos(math.pi * step / max(options.steps, 1))) / 2
    )
    network.train()
    started, recent = time.monotonic(), []
    for step in range(1, options.steps + 1):
        value = loss()
        optimiser.zero_grad()
        value.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        recent.append(value.item())
        if step % 100 == 0:
            print(
                f"step {step}: loss {np.mean(recent[-100:]):.4f}, {time.monotonic() - started:.0f} s", file=sys.stderr
            )
            torch.save(network.state_dict(), options.checkpoint)
    network.eval().to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    torch.save(network.state_dict(), options.checkpoint)


def export(network: nn.Module, path: Path, inputs: Mapping[str, Tensor], any_size: bool = False) -> None:
    """Write an ONNX graph whose inputs have these names and, unless `any_size`, these shapes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    axes = {name: {2: f"{name}_height", 3: f"{name}_width"} for name in inputs} if any_size else None
    # The tracing exporter leaves no source paths in the file.
    torch.onnx.export(
        copy.deepcopy(network).eval(),
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        dynamic_axes=axes,
        opset_version=18,
        dynamo=False,
    )


def write_hashes(folder: Path) -> None:
    """List the folder's models in SHA256SUMS, which the runtime checks them against."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in {".onnx", ".tflite", ".npz", ".json"})
    lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n" for path in files)
    (folder / "SHA256SUMS").write_text("".join(lines))
