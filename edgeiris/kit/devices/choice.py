"""From the configuration to a sensor. There is no fallback: a kit with no camera says so."""

from pathlib import Path

from edgeiris.errors import InvalidValueError
from edgeiris.kit.config import SensorConfig
from edgeiris.kit.devices.folder import WatchedFolder
from edgeiris.kit.devices.irishield.sensor import IriShield
from edgeiris.kit.devices.sensor import Sensor
from edgeiris.kit.devices.v4l2 import VideoCamera


def open_sensor(config: SensorConfig) -> Sensor:
    """No device is touched until the first frame is asked for."""
    match config.type:
        case "irishield":
            return IriShield(config)
        case "v4l2":
            return VideoCamera(config.path or "/dev/video0", config.spectrum)
        case "folder":
            if not config.path:
                raise InvalidValueError("set sensor.path to the folder to watch")
            return WatchedFolder(Path(config.path), config.spectrum)
        case "mock":
            from edgeiris.kit.devices.mock import MockSensor  # Here, so that a real kit never loads it.

            return MockSensor()
