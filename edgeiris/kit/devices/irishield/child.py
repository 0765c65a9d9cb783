"""The child process: carries out the daemon's calls on one `Camera`, until the daemon goes."""

import resource
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from edgeiris.kit.devices.irishield.camera import CallError, Camera


def serve(daemon: Connection) -> None:
    """The first message opens the camera. Each is answered with its result or its error."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would put an iris on the card.
    camera = None
    while True:
        method, arguments = daemon.recv()
        try:
            if camera is None:
                camera, arguments = Camera(*arguments), ()
            daemon.send(getattr(camera, method)(*arguments))
        except (CallError, OSError, AttributeError) as error:
            daemon.send(error)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
