"""Any camera that Linux shows as /dev/videoN."""

import cv2
import numpy as np

from edgeiris.errors import SensorError
from edgeiris.iris.template import Spectrum
from edgeiris.kit.devices.sensor import Aim, Frame

_RAW_FORMATS = {b"GREY", b"Y16 ", b"YUYV", b"UYVY", b"RGB3", b"BGR3"}


class VideoCamera:
    """Open only while a body is being worked on, so no frame of the last one is left in its buffers."""

    def __init__(self, device: str, spectrum: Spectrum | None, backend: int = cv2.CAP_V4L2) -> None:
        self._device, self._spectrum, self._backend = device, spectrum, backend
        self._video = cv2.VideoCapture()

    def read(self, aim: Aim) -> Frame:
        """The red channel of the next frame."""
        if not self._video.isOpened():
            self._video.open(self._device, self._backend)
            self._video.set(cv2.CAP_PROP_BUFFERSIZE, 1)
        found, picture = self._video.read()
        if not found:
            self.close()
            raise SensorError(f"the camera at {self._device} gives no picture; check its cable")
        lossy = (int(self._video.get(cv2.CAP_PROP_FOURCC)) % 2**32).to_bytes(4, "little") not in _RAW_FORMATS
        return Frame(np.ascontiguousarray(picture[..., 2], np.uint8), "V4L2 camera", self._spectrum, lossy=lossy)

    def close(self) -> None:
        """Let go of the device."""
        self._video.release()

    rest = close
