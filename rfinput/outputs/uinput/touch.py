"""The virtual touchpad and touchscreen, which use the kernel's slot-based multi-touch protocol (type B)."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import count

from evdev import AbsInfo, ecodes

from rfinput.outputs.surface import Positions, Surface
from rfinput.outputs.touch_planner import Frame
from rfinput.outputs.uinput.device import Device, KernelEvent

_UNITS_PER_MM = 100
_SLOT_COUNT = 5
_MAX_TRACKING_ID = 65535
_MT_TOOL_FINGER, _MT_TOOL_PALM = 0, 2
_FINGER_COUNT_CODES = [
    ecodes.BTN_TOOL_FINGER,
    ecodes.BTN_TOOL_DOUBLETAP,
    ecodes.BTN_TOOL_TRIPLETAP,
    ecodes.BTN_TOOL_QUADTAP,
    ecodes.BTN_TOOL_QUINTTAP,
]


class TouchDevice(ABC):
    device: Device

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._tracking_ids = (index % _MAX_TRACKING_ID for index in count())
        self._contact_count = 0

    def is_nonblocking(self, step: Frame) -> bool:
        return True

    def write_step(self, step: Frame) -> None:
        self.device.write_frame(self._encode_frame(step))

    def release_inputs(self) -> None:
        self.write_step(Frame())

    @abstractmethod
    def _encode_frame(self, frame: Frame) -> Iterator[KernelEvent]:
        """Encode the full state; the kernel drops the values that have not changed."""

    def _encode_contacts(self, positions: Positions, *per_contact_events: KernelEvent) -> Iterator[KernelEvent]:
        for slot in range(max(len(positions), self._contact_count)):
            yield ecodes.EV_ABS, ecodes.ABS_MT_SLOT, slot
            if slot >= len(positions):
                yield ecodes.EV_ABS, ecodes.ABS_MT_TRACKING_ID, -1
                continue
            # Sent before the tracking ID; otherwise libinput uses the tool type of the slot's previous touch.
            yield from per_contact_events
            if slot >= self._contact_count:
                yield ecodes.EV_ABS, ecodes.ABS_MT_TRACKING_ID, next(self._tracking_ids)
            yield from self._encode_position(positions[slot], ecodes.ABS_MT_POSITION_X, ecodes.ABS_MT_POSITION_Y)
        if positions:
            yield from self._encode_position(positions[0], ecodes.ABS_X, ecodes.ABS_Y)
        yield ecodes.EV_KEY, ecodes.BTN_TOUCH, bool(positions)
        self._contact_count = len(positions)

    def _encode_position(self, position: complex, x_axis: int, y_axis: int) -> Iterator[KernelEvent]:
        yield ecodes.EV_ABS, x_axis, round((self._surface.width_mm / 2 + position.real) * _UNITS_PER_MM)
        yield ecodes.EV_ABS, y_axis, round((self._surface.height_mm / 2 - position.imag) * _UNITS_PER_MM)

    def _create_axes(self) -> list[tuple[int, AbsInfo]]:
        x = _create_axis(round(self._surface.width_mm * _UNITS_PER_MM), _UNITS_PER_MM)
        y = _create_axis(round(self._surface.height_mm * _UNITS_PER_MM), _UNITS_PER_MM)
        return [
            (ecodes.ABS_X, x),
            (ecodes.ABS_Y, y),
            (ecodes.ABS_MT_POSITION_X, x),
            (ecodes.ABS_MT_POSITION_Y, y),
            (ecodes.ABS_MT_SLOT, _create_axis(_SLOT_COUNT - 1)),
            (ecodes.ABS_MT_TRACKING_ID, _create_axis(_MAX_TRACKING_ID)),
        ]


class Touchpad(TouchDevice):
    def __init__(self, surface: Surface) -> None:
        super().__init__(surface)
        # The buttons are never pressed. With no button, libinput enables tapping; with one, thumb detection.
        keys = [ecodes.BTN_TOUCH, ecodes.BTN_LEFT, ecodes.BTN_RIGHT, *_FINGER_COUNT_CODES]
        # On any other bus the touchpad would count as internal, and be disabled while typing or with the lid closed.
        self.device = Device(
            "rfinput touchpad",
            {ecodes.EV_KEY: keys, ecodes.EV_ABS: self._create_axes()},
            [ecodes.INPUT_PROP_POINTER],
            ecodes.BUS_BLUETOOTH,
        )

    def _encode_frame(self, frame: Frame) -> Iterator[KernelEvent]:
        # libinput cancels a gesture when one finger lifts ahead of the others.
        positions = frame.positions[:-1] if frame.is_cancel else frame.positions
        yield from self._encode_contacts(positions)
        for finger_count, code in enumerate(_FINGER_COUNT_CODES, start=1):
            yield ecodes.EV_KEY, code, finger_count == len(positions)


class Touchscreen(TouchDevice):
    def __init__(self, surface: Surface) -> None:
        super().__init__(surface)
        axes = [*self._create_axes(), (ecodes.ABS_MT_TOOL_TYPE, _create_axis(_MT_TOOL_PALM))]
        self.device = Device(
            "rfinput touchscreen", {ecodes.EV_KEY: [ecodes.BTN_TOUCH], ecodes.EV_ABS: axes}, [ecodes.INPUT_PROP_DIRECT]
        )

    def _encode_frame(self, frame: Frame) -> Iterator[KernelEvent]:
        # libinput cancels a touch whose tool type changes to palm.
        tool = _MT_TOOL_PALM if frame.is_cancel else _MT_TOOL_FINGER
        return self._encode_contacts(frame.positions, (ecodes.EV_ABS, ecodes.ABS_MT_TOOL_TYPE, tool))


def _create_axis(maximum: int, units_per_mm: int = 0) -> AbsInfo:
    return AbsInfo(value=0, min=0, max=maximum, fuzz=0, flat=0, resolution=units_per_mm)
