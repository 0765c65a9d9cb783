"""Refusals. Each message is one line that names the cause and, where there is one, the remedy."""


class EdgeIrisError(Exception):
    """The root of every refusal."""


class InvalidValueError(EdgeIrisError, ValueError):
    """An argument or a setting is outside what is allowed."""


class UnknownRecordError(InvalidValueError):
    """There is no such record or case, or it has been erased."""


class ImageError(InvalidValueError):
    """A file or an array is not a usable image."""


class FormatError(InvalidValueError):
    """Stored or received bytes are damaged, or come from a later release."""


class NoIrisError(EdgeIrisError):
    """The image shows no usable iris."""


class EncoderMismatchError(EdgeIrisError):
    """Two templates come from different encoders, so their bits mean different things."""


class ModelError(EdgeIrisError):
    """A packaged model is missing or altered."""


class StorageError(EdgeIrisError):
    """Something could not be written durably, or read back."""


class SensorError(EdgeIrisError):
    """A camera or another device gave no usable answer. It may recover."""
