"""The manual, followed word for word, but on ports and a database of the test's own."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from edgeiris.demo.broker import free_port
from tests.support import ROOT, program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models/README.md"]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
DATABASE = "postgresql://edgeiris@localhost/harbour"
LINK = re.compile(r"\]\(([^)#]*)#?([^)]*)\)")
WITH_COMMANDS = [page for page in PAGES if BLOCK.search(page.read_text())]
PRINTED = {
    "README": ['"stored_at_gallery":18', '"rechecks_found":8'],
    "cases": ["refiled from 'PM-0042'", "30 h since death"],
    "compression": ["soft.png: ", "small/16.dsi: "],
    "examining": ['"role":"examiner"', '"bodies":0'],
    "gallery": ["bodies: 3", "originals: 6", "imported: 2", "files: 3", "accepted: 5", "records erased: 1"],
    "interchange": ["written:\n  eye.png"],
    "kit": ["Taken in 'PM-0042'", "Consistent 'PM-0042'", "captures: 4", "sound: yes"],
    "protocol": ["/site-a/up "],
    "recognition": ["verdict: consistent", "usable area: "],
    "validating": ["images: 34 of 4 eyes", "matcher vendor (imported)", "codec JPEG, budget bpp 0.3"],
}


def test_the_pages_with_commands_and_their_links_are_found():
    assert [page.stem for page in WITH_COMMANDS] == list(PRINTED)
    assert {f"docs/{name}.md" for name in ("kit", "gallery")} <= {
        name for name, _ in LINK.findall(PAGES[0].read_text())
    }


@pytest.mark.slow
@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.stem)
def test_every_command_on_a_page_works(page, tmp_path, request):
    script = "".join(
        code if language == "sh" else f"python - <<'END'\n{code}END\n"
        for language, code in BLOCK.findall(page.read_text())
    )
    found = [program(name) for name in ("mosquitto", "mosquitto_sub", "curl") if name in script]
    if DATABASE in script:
        script = script.replace(DATABASE, request.getfixturevalue("postgresql"))
    workbench = free_port()
    script = script.replace("8883", str(free_port())).replace("8080", str(workbench))
    script = re.sub(
        r"edgeiris gallery init .*", rf"\g<0>\nsed -i 's/= 8080$/= {workbench}/' gallery/gallery.toml", script
    )
    script += "for job in $(jobs -p); do kill -0 $job; done\n"
    path = os.pathsep.join([*(str(Path(name).parent) for name in (sys.executable, *found)), os.environ["PATH"]])
    with (
        (log := tmp_path / "log").open("w") as output,
        subprocess.Popen(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as shell,
    ):
        try:
            status = shell.wait(1200)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert status == 0, log.read_text()[-3000:]
    assert "Traceback" not in log.read_text()
    assert [words for words in PRINTED[page.stem] if words not in log.read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for name, anchor in LINK.findall(page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings], anchor
