"""The structures and constants of the IDDK 2000 library, in both of its known layouts."""

import ctypes as c
from enum import IntEnum

USB_VENDOR = 0x1F63
COMM_USB, COMM_UART = 1, 2
TIME_BASED, NORMAL_QUALITY, AUTO_CAPTURE = 1, 1, 1
UNKNOWN_EYE, EYE_SUBTYPES, EYE_INDEXES = 0, {"right": 1, "left": 2}, {"right": 0, "left": 1}
COMPLETE, ABORT = 3, 5
ORIGINAL_KIND, RAW, JPEG = 1, 2, 6
MAKES_AND_COMPARES_TEMPLATES = 0b11
CANCEL_IO, RESET_PIPES, CYCLE_PORT, SOFT_RESET = 0, 1, 3, 4
SPARE_BYTES = 512  # Each output gets this much, in case the library's structure is larger than ours.


class Code(IntEnum):
    """The results that are handled or explained."""

    OK = 0
    DEVICE_NOT_FOUND = 2
    DEVICE_OPEN_FAILED = 3
    DEVICE_NOT_OPEN = 4
    DEVICE_ALREADY_OPEN = 5
    DEVICE_ACCESS_DENIED = 6
    DEVICE_IO_FAILED = 8
    DEVICE_IO_TIMEOUT = 9
    DEVICE_IO_DATA_INVALID = 10
    IMAGE_CORRUPTED = 21
    DEV_IO_FAILED = 0x1005
    DEV_FUNCTION_DISABLED = 0x1009
    DEV_LOCKED = 0x100A
    SEC_PRIVILEGE_RESTRICTED = 0x2010
    SE_NO_FRAME_AVAILABLE = 0x3005
    SE_NO_QUALIFIED_FRAME = 0x3006
    SE_RIGHT_FRAME_UNQUALIFIED = 0x3007
    SE_LEFT_FRAME_UNQUALIFIED = 0x3008


_IMAGE = (
    ("kind", c.c_uint8),
    ("format", c.c_uint8),
    ("width", c.c_int),
    ("height", c.c_int),
    ("data", c.c_void_p),
    ("length", c.c_int),
)


class OldImage(c.Structure):
    """IddkImage in the older library."""

    _fields_ = _IMAGE


class NewImage(c.Structure):
    """IddkImage in the library that exports Iddk_GetDeviceInfoEx."""

    _fields_ = (*_IMAGE, ("liveness", c.c_int), ("eye_side", c.c_int), ("flipped", c.c_bool))


class Buffer(c.Structure):
    """IddkDataBuffer."""

    _fields_ = (("size", c.c_int), ("data", c.c_void_p))


class SdkConfig(c.Structure):
    """IddkConfig."""

    _fields_ = (
        ("communication", c.c_int),
        ("log", c.c_uint8),
        ("baud", c.c_uint32),
        ("flow_control", c.c_int),
        ("reset_on_open", c.c_uint8),
    )


class DeviceInfo(c.Structure):
    """IddkDeviceInfo, from the product's name on. Some libraries put a product id before it."""

    _fields_ = (
        ("product", c.c_char * 64),
        ("binocular", c.c_uint8),
        ("serial", c.c_char * 17),
        ("properties", c.c_uint32),
        ("firmware_major", c.c_uint32),
        ("firmware_minor", c.c_uint32),
        ("features", c.c_uint32),
    )


class DeviceConfig(c.Structure):
    """The start of IddkDeviceConfig. The rest is passed back as it came."""

    _fields_ = (("before", c.c_uint8 * 14), ("stream", c.c_uint8), ("stream_scale", c.c_uint8))
