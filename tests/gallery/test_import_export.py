import csv
import io
from dataclasses import replace
from datetime import date

import msgspec
import numpy as np
import openpyxl
import pytest

from edgeiris.errors import EdgeIrisError
from edgeiris.gallery.admin.erasure import erase_case
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.casework.reenrolling import reenrol
from edgeiris.gallery.transfer.import_plan import Item, plan
from edgeiris.gallery.transfer.importing import Imported, Importer
from edgeiris.images import encode_png, read_image
from edgeiris.interchange import iso, nist
from edgeiris.interchange.eye_image import EyeImage
from edgeiris.interchange.files import images_in
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.capture.viewfinder import View
from edgeiris.tables import read_table
from tests.support import AWKWARD, eye, run, run_json, template

CLEAN = "file,reference,eye,name,date\nin/a.png,007,left,Zoë Ng,2024-03-25\nb.png,AM-2,right,,\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images/in").mkdir(parents=True)
    for name, identity in (("in/a.png", 1), ("b.png", 2)):
        (tmp_path / "images" / name).write_bytes(encode_png(eye(identity)))
    return tmp_path / "images"


def listed(folder, text, order=None):
    (folder / "list.csv").write_text(text, newline="")
    return plan(folder, folder / "list.csv", order).items


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + CLEAN.replace(",", " , "),
        "Missing people, district 4\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("file,reference,eye", "File Name,REF.,Side")
        .replace("left", "L")
        .replace("in/a.png", "IN\\A.PNG"),
        *(
            CLEAN.replace("2024-03-25", day)
            for day in (
                "25/03/2024",
                "3/25/2024",
                "25.3.2024",
                "25 Mar 2024",
                '"March 25, 2024"',
                "2024-03-25T10:00:00Z",
            )
        ),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(folder, text):
    assert listed(folder, text) == [
        Item(folder / "in/a.png", "007", True, "left", name="Zoë Ng", captured=date(2024, 3, 25)),
        Item(folder / "b.png", "AM-2", True, "right"),
    ]


def test_a_workbook_reads_as_it_is_shown(folder):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("people")
    for row in (["A title"], [], *csv.reader(io.StringIO(CLEAN))):
        sheet.append(row)
    sheet["B4"], sheet["E4"], sheet["B4"].number_format = 7, date(2024, 3, 25), "000"
    book.save(folder / "list.xlsx")
    assert plan(folder, folder / "list.xlsx").items == listed(folder, CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2024-03-25", "03/04/2024", "line 2: date '03/04/2024' could be day-first or month-first"),
        ("2024-03-25", "March 2024", "not a whole date"),
        ("left", "both", "line 2: eye 'both' should be one of"),
        ("007", "", "reference '' is empty"),
        ("b.png", "../b.png", "is outside"),
        ("b.png", "in/a.png", "listed twice"),
        ("Zoë Ng", "Ng, Zoë", "more cells than the header"),
        ("reference", "who", "no header row that names these columns: file, reference"),
        ("name", "case", "two columns could be the reference"),
    ],
)
def test_an_unclear_list_is_refused_with_its_line_and_value(folder, old, new, message):
    with pytest.raises(EdgeIrisError, match=message):
        listed(folder, CLEAN.replace(old, new))


@pytest.mark.parametrize(("order", "month"), [("day-first", 4), ("month-first", 3)])
def test_the_order_of_a_date_can_be_given(folder, order, month):
    assert listed(folder, CLEAN.replace("2024-03-25", "03/04/2024"), order)[0].captured.month == month


@pytest.mark.parametrize(
    ("name", "body", "side"),
    [
        ("0042/left/a.png", "0042", "left"),
        ("0042/a_R_2.png", "0042", "right"),
        ("0042_L/1.png", "0042", "left"),
        ("0042-Right.png", "0042", "right"),
        ("north/7/a.png", "north/7", None),
        ("carl.png", "carl", None),
    ],
)
def test_without_a_list_names_say_whose_eye_it_is(tmp_path, name, body, side):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True), (tmp_path / name).touch()
    assert plan(tmp_path, None).items == [Item(tmp_path / name, body, side=side)]


def test_import_takes_every_format_gives_reasons_and_resumes(either_database, folder):
    incident, kit = either_database, either_database.kit("a")
    kit.visit("PM-1", 3), incident.exchange(kit)
    three, four, five = (EyeImage(encode_png(eye(n, 1)), "left") for n in (3, 4, 5))
    files = {
        "c.iso": iso.write(three),
        "d.an2": nist.write([four, five], nist.Agencies()),
        "cut.iso": iso.write(four)[:99],
        "notes.txt": b"",
        "blank.png": encode_png(np.zeros((99, 99), np.uint8)),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    Importer(incident.store, "living", "earlier run").run(plan(folder, None).items[:1], Imported())
    report = run_json("gallery", "import", folder, "--dir", incident.gallery.path, status=1)
    assert (report["imported"], report["already_there"], report["kept_for_correction"]) == (
        5,
        1,
        [str(folder / "blank.png")],
    )
    assert ("cut short" in report["not_used"][str(folder / "cut.iso")], list(report["left_out"])) == (
        True,
        [str(folder / "notes.txt")],
    )
    assert run_json("gallery", "reconcile", "--dir", incident.gallery.path) == {
        "compared": 5,
        "consistent": 1,
        "new": 0,
    }
    incident.exchange(kit)
    assert (len(kit.recorder.known), incident.verify().sound) == (1, True)
    assert erase_case(incident.gallery, incident.store, "c", "living", "lead") == 2  # With its match.
    assert Importer(incident.store, "living", "again").run(plan(folder / "c.iso", None).items, Imported()).imported == 1


def test_a_file_that_contradicts_the_import_is_not_used(incident, folder):
    image = EyeImage(encode_png(eye(1)), "left")
    importer = Importer(incident.store, "living", "lead")
    with pytest.raises(EdgeIrisError, match="the list says right"):
        importer.add(Item(folder, "AM-1", True, "right"), iso.write(image))
    with pytest.raises(EdgeIrisError, match="says that it is postmortem"):
        importer.add(Item(folder, "AM-1"), nist.write([replace(image, origin="postmortem")], nist.Agencies()))


@pytest.mark.parametrize("kind", ["png", "iso", "an2"])
def test_export_keeps_text_as_text_and_says_what_is_lossy(incident, tmp_path, kind):
    fast, thin = incident.kit("fast"), incident.kit("thin", link="satellite")
    for body in AWKWARD:
        fast.visit(body, 1)
    thin.visit("thin", 2), incident.exchange(fast), incident.exchange(thin)
    report = run_json("gallery", "export", out := tmp_path / "out", "--format", kind, "--dir", incident.gallery.path)
    assert report == {
        "files": len(AWKWARD) + 1,
        "lossy_reconstructions": 1,
        "not_exported": {},
        "unplaced_visits_left_out": {},
    }
    rows = {row["reference"]: row for row in csv.DictReader(io.StringIO((out / "captures.csv").read_text("utf-8-sig")))}
    assert set(rows) == {*AWKWARD, "thin", "'=cmd()"} - {"=cmd()"}
    assert {path.name for path in out.rglob("*")} == {"captures.csv", *(row["file"] for row in rows.values())}
    for body, row in rows.items():
        (image,) = images_in((out / row["file"]).read_bytes(), body)
        assert (image.lossy, row["lossy"] == "yes", np.array_equal(image.pixels(), eye(1))) == (
            body == "thin",
            body == "thin",
            body != "thin",
        )


def test_export_can_crop_one_case(incident, tmp_path):
    kit = incident.kit("a")
    kit.visit("PM-1", 1), kit.visit("PM-2", 2), incident.exchange(kit)
    run("gallery", "export", tmp_path / "out", "--body", "PM-2", "--type", "3", "--dir", incident.gallery.path)
    (path,) = (tmp_path / "out").glob("*.png")
    assert (path.name[:10], read_image(path).shape < (480, 640)) == ("PM-2_right", True)


def test_reenrolment_remakes_old_templates_and_sends_them_to_the_kits(either_database, monkeypatch):
    incident = either_database
    kit, thin = incident.kit("a"), incident.kit("thin", link="satellite")
    with monkeypatch.context() as patch:
        patch.setattr(View, "template", lambda *_: replace(template(9), encoder="00000000"))
        for each, body, identity in ((kit, "PM-1", 1), (thin, "PM-2", 2)):
            each.visit(body, identity), incident.exchange(each)
    assert kit.visit("PM-1", 1, seed=1, purpose="transfer").signal is Signal.INCONCLUSIVE

    for expected in ({"remade": 1, "originals_requested": 1}, {"remade": 1}, {"remade": 0, "originals_requested": 0}):
        assert msgspec.to_builtins(reenrol(incident.gallery, incident.store, "lead", print)).items() >= expected.items()
        match_backlog(incident.gallery, incident.store), incident.exchange(thin), incident.exchange(kit)
    kit.close(), kit.start()
    assert [kit.visit(f"PM-{n}", n, seed=2, purpose="release").signal for n in (1, 2)] == [Signal.PASS] * 2


@pytest.mark.parametrize(
    ("rows", "hours"),
    [
        ("x,1.200\ny,5", 1.2),
        ("x;1.200\ny;5.5", 1.2),
        ("x;1,200\ny;5,5", 1.2),
        ("x;1.200\ny;5,5", None),
        ("x;1.200", None),
    ],
)
def test_a_mark_before_three_digits_is_read_only_where_the_list_shows_its_meaning(tmp_path, rows, hours):
    (path := tmp_path / "list.csv").write_text(f"file{rows[1]}hours\n{rows}")
    row = read_table(path, {"file": (), "hours": ()}, {})[0]
    if hours:
        assert row.number("hours") == hours
    else:
        with pytest.raises(EdgeIrisError, match="decimal or a thousands point"):
            row.number("hours")


@pytest.mark.parametrize(("others", "month"), [("25/03/2024", 4), ("03/25/2024", 3), ("25/03/2024\n03/25/2024", None)])
def test_other_rows_can_show_the_order_of_a_date(tmp_path, others, month):
    (path := tmp_path / "list.csv").write_text(f"date\n03/04/2024\n{others}")
    row = read_table(path, {"date": ()}, {})[0]
    if month:
        assert row.date("date", None).month == month
    else:
        with pytest.raises(EdgeIrisError, match="day-first or month-first"):
            row.date("date", None)
