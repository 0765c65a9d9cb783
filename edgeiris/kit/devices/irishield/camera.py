"""The vendor library's call sequences. This runs in the child process, where a hang or a crash does no harm."""

import ctypes as c
from dataclasses import dataclass, replace
from typing import Any

from edgeiris.kit.devices.irishield import binding as sdk
from edgeiris.kit.devices.irishield.binding import Code

MAX_IMAGE_BYTES = 16 * 2**20
_NO_FRAME = Code.SE_NO_FRAME_AVAILABLE, Code.DEV_FUNCTION_DISABLED
_NO_RESULT = Code.SE_NO_QUALIFIED_FRAME, Code.SE_NO_FRAME_AVAILABLE
_ONE_EYE_ONLY = Code.SE_RIGHT_FRAME_UNQUALIFIED, Code.SE_LEFT_FRAME_UNQUALIFIED


class CallError(Exception):
    """The function's name and its result."""


@dataclass(frozen=True)
class Description:
    """What a camera says of itself."""

    product: str
    serial: str
    firmware: str
    library: str
    abi: str
    binocular: bool
    compares: bool
    streams_full_size: bool
    shape: tuple[int, int]


@dataclass(frozen=True)
class Picture:
    """Bytes copied out of the library, which reuses its memory."""

    shape: tuple[int, int]
    jpeg: bool
    content: bytes
    result: bool = False
    template: bytes | None = None
    distance: float | None = None


class Camera:
    """One open device."""

    def __init__(self, library: str, abi: str, port: str, baud: int) -> None:
        self._library, self._handle, self._side = c.CDLL(library), c.c_void_p(), ""
        if abi == "auto":
            abi = "new" if hasattr(self._library, "Iddk_GetDeviceInfoEx") else "old"
        self._image_type = sdk.NewImage if abi == "new" else sdk.OldImage
        self._open(port, baud)
        raw = self._fetch("GetDeviceInfo", self._handle)
        # A product id, such as 0xF001, has zeros in its upper bytes; a name does not.
        info = sdk.DeviceInfo.from_buffer(raw, 4 if raw.raw[2:4] == b"\0\0" else 0)
        streams, width, height = self._ask_for_full_size_stream(), c.c_int(), c.c_int()
        self._call("InitCamera", self._handle, c.byref(width), c.byref(height))
        version = self._library.Iddk_GetSdkVersion()
        self._description = Description(
            info.product.decode(errors="replace"),
            info.serial.decode(errors="replace"),
            firmware=f"{info.firmware_major}.{info.firmware_minor}",
            library=f"{version >> 24 & 255}.{version >> 16 & 255}.{version & 255}",
            abi=abi,
            binocular=bool(info.binocular),
            compares=info.features & sdk.MAKES_AND_COMPARES_TEMPLATES == sdk.MAKES_AND_COMPARES_TEMPLATES,
            streams_full_size=streams,
            shape=(height.value, width.value),
        )

    def describe(self) -> Description:
        """As found on opening."""
        return self._description

    def picture(self, side: str, templates: tuple[bytes, ...]) -> Picture | None:
        """The next stream frame or, when the camera has finished a capture of its own, that."""
        if side != self._side:
            self.rest()
            eye = sdk.EYE_SUBTYPES[side] if self._description.binocular else sdk.UNKNOWN_EYE
            modes = sdk.TIME_BASED, 1, sdk.NORMAL_QUALITY, sdk.AUTO_CAPTURE
            self._call("StartCapture", self._handle, *modes, eye, c.c_uint8(1), None, None)
            self._side = side
        images, number, status = c.POINTER(self._image_type)(), c.c_int(), c.c_int()
        outputs = c.byref(images), c.byref(number), c.byref(status)
        streamed = self._call("GetStreamImage", self._handle, *outputs, allow=_NO_FRAME) == Code.OK
        picture = self._copy(images, number.value, side) if streamed else None
        if not streamed:
            self._call("GetCaptureStatus", self._handle, c.byref(status))
        if status.value in {sdk.COMPLETE, sdk.ABORT}:
            self._call("StopCapture", self._handle)
            picture = (status.value == sdk.COMPLETE and self._result(side, templates)) or picture
            self._forget()
        return picture

    def rest(self) -> None:
        """Stop, and wipe the image that the device holds."""
        if self._side:
            self._call("StopCapture", self._handle)
            self._forget()

    def recover(self, step: int) -> None:
        """One rung of the vendor's ladder."""
        self._side = ""
        self._call("Recovery", self._handle, step)
        self._library.Iddk_StopCapture(self._handle)

    def close(self) -> None:
        """Results are ignored, as there is nothing left to do about them."""
        for name in ("StopCapture", "DeinitCamera", "CloseDevice"):
            self._library[f"Iddk_{name}"](self._handle)

    def _open(self, port: str, baud: int) -> None:
        raw = self._fetch("GetSdkConfig")
        config = sdk.SdkConfig.from_buffer(raw)
        config.communication, config.baud, config.reset_on_open = sdk.COMM_UART if port else sdk.COMM_USB, baud, 1
        self._call("SetSdkConfig", raw)
        name = port.encode()
        if not port:
            names, number = c.POINTER(c.c_char_p)(), c.c_int()
            self._call("ScanDevices", c.byref(names), c.byref(number))
            if number.value < 1:
                raise CallError("ScanDevices", Code.DEVICE_NOT_FOUND)
            name = names[0]
        self._call("OpenDevice", name, c.byref(self._handle), allow=(Code.DEVICE_ALREADY_OPEN,))

    def _ask_for_full_size_stream(self) -> bool:
        """The camera's own capture may never accept a dead eye, so the stream is what we rely on."""
        raw = self._fetch("GetDeviceConfig", self._handle)
        config = sdk.DeviceConfig.from_buffer(raw)
        if (config.stream, config.stream_scale) == (1, 1):
            return True
        config.stream = config.stream_scale = 1
        return self._call("SetDeviceConfig", self._handle, raw, allow=(Code.SEC_PRIVILEGE_RESTRICTED,)) == Code.OK

    def _result(self, side: str, templates: tuple[bytes, ...]) -> Picture | None:
        images, number = c.POINTER(self._image_type)(), c.c_int()
        # The last 0 turns off the newer library's liveness check. The older one ignores it.
        arguments = sdk.ORIGINAL_KIND, sdk.RAW, c.c_uint8(1), c.byref(images), c.byref(number), 0
        if self._call("GetResultImage", self._handle, *arguments, allow=_NO_RESULT + _ONE_EYE_ONLY) in _NO_RESULT:
            return None
        if not (picture := self._copy(images, number.value, side)):
            return None
        own, distances = sdk.Buffer(), []
        # A second opinion is a bonus, so its failure must not cost the image.
        fetch = self._library.Iddk_GetResultTemplate
        if not self._description.compares or fetch(self._handle, c.byref(own)) not in (0, *_ONE_EYE_ONLY):
            return replace(picture, result=True)
        template = c.string_at(own.data, own.size) if own.data and 0 < own.size < MAX_IMAGE_BYTES else None
        for other in templates:
            given, distance = sdk.Buffer(len(other), c.cast(other, c.c_void_p)), c.c_float()  # type: ignore[arg-type]
            if not self._library.Iddk_Compare11WithTemplate(self._handle, c.byref(given), c.byref(distance)):
                distances.append(distance.value)
        return replace(picture, result=True, template=template, distance=min(distances, default=None))

    def _copy(self, images: Any, number: int, side: str) -> Picture | None:
        index = sdk.EYE_INDEXES[side] if self._description.binocular else 0
        if not images or index >= number or not (image := images[index]).data:
            return None
        whole = image.length == image.width * image.height if image.format == sdk.RAW else image.format == sdk.JPEG
        if not whole or min(image.width, image.height) < 1 or not 0 < image.length <= MAX_IMAGE_BYTES:
            raise CallError("GetStreamImage", Code.IMAGE_CORRUPTED)
        return Picture((image.height, image.width), image.format == sdk.JPEG, c.string_at(image.data, image.length))

    def _forget(self) -> None:
        self._side = ""
        self._call("ClearCapture", self._handle, sdk.UNKNOWN_EYE)

    def _fetch(self, name: str, *arguments: Any) -> "c.Array[c.c_char]":
        output = c.create_string_buffer(sdk.SPARE_BYTES)
        self._call(name, *arguments, output)
        return output

    def _call(self, name: str, *arguments: Any, allow: tuple[int, ...] = ()) -> int:
        code: int = self._library[f"Iddk_{name}"](*arguments)
        if code != Code.OK and code not in allow:
            raise CallError(name, code)
        return code
