"""The camera's USB port. pyusb only finds and resets it, since the wire protocol is not public."""

from contextlib import suppress

import usb.core

from edgeiris.kit.devices.irishield.binding import USB_VENDOR


class UsbPort:
    """Works without libusb, but then knows nothing."""

    def occupied(self) -> bool | None:
        """Whether an IriShield is plugged in, if that can be told."""
        with suppress(usb.core.NoBackendError, usb.core.USBError):
            return usb.core.find(idVendor=USB_VENDOR) is not None
        return None

    def reset(self) -> None:
        """As near to unplugging it as software gets."""
        with suppress(usb.core.NoBackendError, usb.core.USBError):
            if device := usb.core.find(idVendor=USB_VENDOR):
                device.reset()
