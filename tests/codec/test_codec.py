import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgeiris
from edgeiris import compress, decompress, preview
from edgeiris.codec import container, layout, rans
from edgeiris.codec.model import packaged_models
from edgeiris.codec.planes import plane_symbols, read_plane
from tests.support import FRESH, eye, template

IMAGE = eye(1)
SMALL = compress(IMAGE[200:264, 280:360], 1)
TABLES = packaged_models()[-1].tables


def psnr(a, b, where=...):
    return 10 * np.log10(255**2 / np.mean((a[where] - b[where].astype(float)) ** 2))


def test_every_budget_is_met_and_used_and_buys_quality():
    qualities = []
    for bpp in (0.1, 0.15, 0.3, 0.6, 1, 2):
        data = compress(IMAGE, bpp)
        assert 0.98 * bpp <= 8 * len(data) / IMAGE.size <= bpp
        qualities.append(psnr(IMAGE, decompress(data)))
    assert qualities == sorted(qualities)
    assert qualities[2] > 38


def test_the_iris_gets_the_bits_and_keeps_them_below_the_default():
    iris = edgeiris.segment(IMAGE).mask
    favoured, even, low = (
        decompress(compress(IMAGE, bpp, mask=mask)) for bpp, mask in ((0.3, None), (0.3, iris & False), (0.15, None))
    )
    assert psnr(IMAGE, favoured, iris) > psnr(IMAGE, even, iris) + 2
    assert (
        psnr(IMAGE, favoured, iris) - psnr(IMAGE, low, iris)
        < 1.5
        < psnr(IMAGE, favoured, ~iris) - psnr(IMAGE, low, ~iris)
    )


def test_a_reconstruction_still_matches():
    again = edgeiris.enroll(decompress(compress(IMAGE)), **FRESH)
    assert edgeiris.compare(again, template(1, 1)).distance == pytest.approx(
        edgeiris.compare(template(1), template(1, 1)).distance, abs=0.015
    )


@pytest.mark.parametrize("bpp", [0.1, 0.3, 2])
@pytest.mark.parametrize("shape", [(64, 64), (65, 127), (333, 71), (64, 1000)])
@pytest.mark.parametrize("content", ["noise", "salt", "black", "white", "checks", "eye"])
def test_any_content_of_any_size_fits(content, shape, bpp):
    rng, (y, x) = np.random.default_rng(0), np.indices(shape)
    image = {
        "noise": rng.integers(0, 256, shape),
        "salt": 255 * rng.integers(0, 2, shape),
        "black": 0 * y,
        "white": 0 * y + 255,
        "checks": 255 * ((y // 8 + x // 8) % 2),
        "eye": IMAGE[(y + 150) % 480, (x + 250) % 640],
    }[content].astype(np.uint8)
    data = compress(image, bpp)
    assert 8 * len(data) <= bpp * image.size
    decoded = decompress(data)
    assert (decoded.shape, decoded.dtype) == (shape, np.uint8)
    if content in {"black", "white"}:
        assert np.abs(decoded - image.astype(int)).mean() < 2


@pytest.mark.parametrize("bpp", [0, -1, 0.001, 2.5, float("nan"), "0.3", None])
def test_an_impossible_budget_is_refused(bpp):
    with pytest.raises(edgeiris.EdgeIrisError, match="bpp must be"):
        compress(IMAGE, bpp)


@pytest.mark.parametrize("shape", [(63, 500), (64, 9000), (4200, 4200)])
def test_sizes_past_the_limits_are_refused(shape):
    with pytest.raises(edgeiris.ImageError, match="64 to 8192"):
        compress(np.zeros(shape, np.uint8))


def test_a_preview_needs_only_the_start_of_the_file():
    data = compress(IMAGE)
    early = preview(data[: len(data) // 4])
    assert np.array_equal(early, preview(data))
    assert 24 < psnr(IMAGE, early) < psnr(IMAGE, decompress(data))
    with pytest.raises(edgeiris.FormatError, match="cut short"):
        preview(data[:100])


def test_every_truncation_extension_and_flipped_bit_is_refused():
    flips = (SMALL[:n] + bytes([SMALL[n] ^ 1 << bit]) + SMALL[n + 1 :] for n in range(len(SMALL)) for bit in range(8))
    for damaged in (*(SMALL[:n] for n in range(len(SMALL))), SMALL + b"\0", *flips):
        with pytest.raises(edgeiris.FormatError):
            decompress(damaged)


def test_a_header_that_claims_a_huge_image_is_refused():
    forged = SMALL[:8] + struct.pack(">HH", 65535, 65535) + SMALL[12:-4]
    with pytest.raises(edgeiris.FormatError, match="claims to be 65535x65535"):
        decompress(forged + zlib.crc32(forged).to_bytes(4))


def test_an_unknown_model_is_named():
    file = container.unpack(SMALL)
    with pytest.raises(edgeiris.FormatError, match="model 6e657721"):
        decompress(container.pack(container.Container(b"new!", *list(vars(file).values())[1:])))


@given(st.binary(max_size=200), st.booleans())
def test_rubbish_behind_a_valid_checksum_is_refused(rubbish, in_preview):
    file = container.unpack(SMALL)
    layers = (rubbish, file.residual) if in_preview else (file.preview, rubbish + b"\0")
    with pytest.raises(edgeiris.FormatError):
        decompress(container.pack(container.Container(file.model, file.shape, file.compact_step, *layers)))


@given(
    st.lists(
        st.tuples(
            st.integers(-3, 3) | st.integers(-rans.MAX_VALUE, rans.MAX_VALUE), st.integers(0, layout.CONTEXTS - 1)
        ),
        min_size=1,
    )
)
def test_the_entropy_coder_round_trips(pairs):
    values, contexts = np.array(pairs, np.int32).T
    reader = rans.Reader(rans.encode(values, contexts.astype(np.int16), TABLES), TABLES)
    assert reader.read(contexts.astype(np.int16)).tolist() == values.tolist()
    reader.finish()


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 1000))
def test_planes_round_trip(rows, columns, seed):
    plane = np.random.default_rng(seed).integers(0, 256, (rows, columns), dtype=np.int32)
    reader = rans.Reader(rans.encode(*plane_symbols(plane, layout.COMPACT_CONTEXT), TABLES), TABLES)
    assert np.array_equal(read_plane(reader, plane.shape, layout.COMPACT_CONTEXT, 255), plane)
