import struct
from dataclasses import replace
from datetime import UTC, datetime

import nistitl
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgeiris
from edgeiris.images import encode_png, is_lossy
from edgeiris.interchange import iso, nist
from edgeiris.interchange.eye_image import EyeImage
from edgeiris.interchange.files import images_in, retyped
from tests.support import ROOT, eye, refusal, run, run_json, template

SAMPLES = ROOT.parent / "shared/data/formats"
WHEN = datetime(2027, 1, 3, 4, 5, 6, 7000, UTC)
IMAGE = EyeImage(
    encode_png(eye(1)), "left", False, WHEN, "nir", body="PM-1", origin="postmortem", hours_since_death=12.5
)
TINY = replace(IMAGE, file=encode_png(eye(1)[:6, :8].copy()))


def at(*moment):
    return datetime(*moment, tzinfo=UTC)


@pytest.mark.skipif(not SAMPLES.exists(), reason="the third-party sample files are not beside the checkout")
@pytest.mark.parametrize(
    ("name", "size", "length", "expected"),
    [
        ("info_left_auth.iso", (391, 293), 9952, ("left", True, at(2022, 12, 28, 18, 32, 12, 109000), None, 7, (80,))),
        (
            "info_right_registration.iso",
            (380, 284),
            44105,
            ("right", False, at(2022, 12, 27, 12, 42, 45, 831000), None, 3, (50,)),
        ),
        ("iris01.iso2011", (76, 47), 7409, ("left", True, at(2005, 12, 15, 17, 35, 20), None, 1, (7, 76))),
        ("Sample_IRIS.iso", (640, 480), 19246, ("left", None, None, None, 1, (80,))),
        ("pass-type-17-mandatory-only.an2", (449, 312), 106971, (None, False, at(2012, 7, 30), None, 1, ())),
        ("pass-type-17.an2", (449, 312), 106971, (None, False, at(2012, 7, 30), None, 1, (0,))),
        ("pass-type-17-left-isf7-max.an2", (387, 270), 48441, ("left", False, at(2000, 1, 1), "nir", 7, (50,))),
        ("type-17-iris.an2", (449, 312), 106971, ("left", False, at(2003, 1, 8), None, 1, ())),
    ],
)
def test_other_peoples_files_read_with_their_known_values(name, size, length, expected):
    (image,) = images_in((SAMPLES / name).read_bytes(), name)
    assert (image.side, image.lossy, image.captured, image.spectrum, image.image_type, image.quality) == expected
    assert (image.pixels().shape[::-1], len(image.file)) == (size, length)


@pytest.mark.parametrize("image_type", [1, 2, 3, 7])
def test_each_iso_type_round_trips_pixel_for_pixel_and_still_matches(image_type):
    made = retyped(IMAGE, image_type)
    (read,) = iso.read(record := iso.write(made))
    assert np.array_equal(read.pixels(), made.pixels())
    assert (read.side, read.lossy, read.captured, read.image_type) == ("left", False, WHEN, image_type)
    assert struct.unpack_from(">IHBBI", record, 8) == (len(record), 1, 0, 1, len(record) - 16)
    assert edgeiris.compare(edgeiris.enroll(read.pixels()), template(1, 1)).verdict == "consistent"


def test_cropping_and_masking_follow_the_standards_geometry_and_spare_the_iris():
    found = edgeiris.segment(eye(1))
    cropped, masked = (retyped(IMAGE, kind).pixels() for kind in (3, 7))
    assert np.array(cropped.shape) / found.iris.radius == pytest.approx([2.4, 3.2], abs=0.02)
    assert set(np.bincount(masked.ravel()).argsort()[-1:]) <= {128, 200}
    iris = retyped(replace(IMAGE, file=encode_png(found.mask.astype(np.uint8))), 3, found).pixels() > 0
    assert iris.sum() == found.mask.sum() > 0
    assert np.array_equal(masked[iris], cropped[iris])
    assert retyped(replace(IMAGE, file=encode_png(np.pad(eye(1), 300))), 2).pixels().shape == (480, 640)


def test_raw_and_flipped_iso_images_come_out_upright():
    pixels, record = eye(1)[:6, :8], bytearray(iso.write(TINY)[:68])
    record[39:41], record[64:68] = bytes([iso.RAW, 0b0110]), pixels.size.to_bytes(4)
    assert np.array_equal(iso.read(bytes(record) + pixels[:, ::-1].tobytes())[0].pixels(), pixels)


@pytest.mark.parametrize(
    "body", ["PM-1", "-", "<script>", "=cmd()", "../a#+", "a\x1c\x1d\x1e\x1fb", "遺体 Łódź 100%41"]
)
def test_an_independent_reader_takes_our_transactions_and_text_stays_text(body):
    content = nist.write([replace(IMAGE, body=body), replace(TINY, side="right")], nist.Agencies("US", "THEM", "DEU"))
    message = nistitl.Message()
    message.parse(content)
    first, second = message.iter(17)
    assert (message[0].TOT, first._3, first._6, first._7, first._11, second._3) == (
        "DEU",
        "2",
        "640",
        "480",
        "PNG",
        "1",
    )
    assert (IMAGE.file, content) == (first.DATA, message.NIST)
    assert nist.read(content)[0] == replace(IMAGE, body=body, captured=at(2027, 1, 3))


def test_type_17_is_found_among_other_records():
    _, iris = nist.write([TINY], nist.Agencies()).split(b"\x1c", 1)
    fingerprint = (30).to_bytes(4) + b"\x1c\x1d17.001:" + bytes(17)
    face = nist._record(10, {2: "2"}, b"\x1c17.999:")
    listing = nist._record(1, {2: "0500", 3: "1\x1f4\x1e2\x1f0\x1e4\x1f1\x1e10\x1f2\x1e17\x1f3"})
    assert [image.file for image in nist.read(listing + nist._record(2, {2: "0"}) + fingerprint + face + iris)] == [
        TINY.file
    ]


@pytest.mark.parametrize("whole", [iso.write(TINY), nist.write([TINY], nist.Agencies())], ids=["iso", "nist"])
@given(place=st.floats(0, 1, exclude_max=True), value=st.integers(0, 255))
def test_a_damaged_file_reads_or_is_refused_and_a_cut_one_is_refused(whole, place, value):
    n = int(place * len(whole))
    with pytest.raises(edgeiris.EdgeIrisError):
        images_in(whole[:n], "cut")
    try:
        found = [image.pixels().ndim for image in images_in(whole[:n] + bytes([value]) + whole[n + 1 :], "damaged")]
    except edgeiris.EdgeIrisError:
        return
    assert found == [2]


def test_convert_goes_round_every_format_without_changing_a_pixel(tmp_path):
    (tmp_path / "0.png").write_bytes(IMAGE.file)
    names = ["0.png", "1.ISO", "2.an2", "3.jp2", "4.bmp"]
    for source, target in zip(names, names[1:], strict=False):  # noqa: RUF007
        run("convert", source, "-o", target, cwd=tmp_path)
    assert np.array_equal(edgeiris.read_image(tmp_path / "4.bmp"), eye(1))
    assert "exists already" in refusal("convert", "0.png", "-o", "4.bmp", cwd=tmp_path)
    assert "cannot write '.jpg'" in refusal("convert", "0.png", "-o", "5.jpg", cwd=tmp_path)


def test_several_images_give_numbered_files(tmp_path):
    (tmp_path / "both.an2").write_bytes(nist.write([IMAGE, TINY], nist.Agencies()))
    assert run_json("convert", "both.an2", "-o", "eye.png", cwd=tmp_path)["written"] == ["eye-1.png", "eye-2.png"]
    assert np.array_equal(edgeiris.read_image(tmp_path / "eye-1.png"), IMAGE.pixels())
    assert np.array_equal(edgeiris.read_image(tmp_path / "eye-2.png"), TINY.pixels())


def test_a_reconstruction_stays_marked_as_lossy_through_conversions(tmp_path):
    (tmp_path / "a.dsi").write_bytes(edgeiris.compress(eye(1)))
    for source, target in (("a.dsi", "a.an2"), ("a.an2", "a.iso"), ("a.iso", "a.png")):
        run("convert", source, "-o", target, cwd=tmp_path)
    assert b"learned reconstruction" in (tmp_path / "a.an2").read_bytes()
    assert is_lossy((tmp_path / "a.png").read_bytes())
