"""Folders of drawn eyes, for the commands that read one."""

from edgeiris.images import encode_png
from tests.support import eye


def lay_out(folder, eyes):
    for name, captures in eyes.items():
        (folder / name).mkdir(parents=True)
        for n, shown in enumerate(captures):
            (folder / name / f"{n}.png").write_bytes(encode_png(eye(*shown)))
    return folder
