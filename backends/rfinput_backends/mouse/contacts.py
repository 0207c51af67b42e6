"""Converts the kernel events of a mouse or touchpad to contacts."""

from collections.abc import Callable
from math import inf

from rfinput.samples import Contact

# From linux/input-event-codes.h, so that this module needs no evdev.
EV_KEY, EV_REL, EV_ABS = 1, 2, 3
REL_X, REL_Y = 0, 1
ABS_MT_SLOT, ABS_MT_POSITION_X, ABS_MT_POSITION_Y, ABS_MT_TRACKING_ID = 0x2F, 0x35, 0x36, 0x39
BUTTONS = {"left": 0x110, "right": 0x111, "middle": 0x112, "side": 0x113, "extra": 0x114}
# The contact remains this long after the button is released, so that it is detected as stopping, not as exiting.
RELEASE_HOLD_S = 0.35
# With no button configured, the contact ends after this long without motion, so an idle mouse costs no processing.
IDLE_TIMEOUT_S = 1.0


class MouseTracker:
    """Reports one contact while the button is held."""

    def __init__(self, button: int | None, metres_per_count: float) -> None:
        self._button = button
        self._scale = metres_per_count
        self._position = [0.0, 0.0]
        self._is_held = False
        self._expiry_t = -inf

    def process_event(self, t: float, event_type: int, code: int, value: int) -> None:
        if event_type == EV_KEY and code == self._button:
            self._is_held, self._expiry_t = bool(value), t + RELEASE_HOLD_S
        elif event_type == EV_REL and code in (REL_X, REL_Y) and (self._is_held or self._button is None):
            self._position[code] += value * self._scale
            self._expiry_t = t + IDLE_TIMEOUT_S

    def reset(self) -> None:
        self._is_held, self._expiry_t = False, -inf

    def get_contacts(self, t: float) -> tuple[Contact, ...]:
        if self._is_held or t < self._expiry_t:
            return (Contact(0, self._position[0], -self._position[1], 0.0),)
        self._position = [0.0, 0.0]
        return ()


class TouchpadTracker:
    """Reports one contact per finger while at least `min_finger_count` fingers are down."""

    def __init__(
        self,
        min_finger_count: int,
        centre: tuple[float, float],
        metres_per_unit: tuple[float, float],
        get_current_slot: Callable[[], int],
    ) -> None:
        """The kernel sends ABS_MT_SLOT only when the slot changes, so `get_current_slot` supplies the initial one."""
        self._min_finger_count = min_finger_count
        self._centre = centre
        self._scale = metres_per_unit
        self._get_current_slot = get_current_slot
        self._slot = get_current_slot()
        self._tracking_ids: dict[int, int] = {}
        # The kernel omits unchanged values, so a slot's position is kept after its touch ends.
        self._positions: dict[int, dict[int, int]] = {}

    def process_event(self, t: float, event_type: int, code: int, value: int) -> None:
        if event_type != EV_ABS:
            return
        if code == ABS_MT_SLOT:
            self._slot = value
        elif code == ABS_MT_TRACKING_ID and value < 0:
            self._tracking_ids.pop(self._slot, None)
        elif code == ABS_MT_TRACKING_ID:
            self._tracking_ids[self._slot] = value
        elif code in (ABS_MT_POSITION_X, ABS_MT_POSITION_Y):
            self._positions.setdefault(self._slot, {})[code] = value

    def reset(self) -> None:
        self._tracking_ids.clear()
        self._slot = self._get_current_slot()

    def get_contacts(self, t: float) -> tuple[Contact, ...]:
        (centre_x, centre_y), (scale_x, scale_y) = self._centre, self._scale
        contacts = tuple(
            Contact(
                tracking_id,
                (position[ABS_MT_POSITION_X] - centre_x) * scale_x,
                (centre_y - position[ABS_MT_POSITION_Y]) * scale_y,
                0.0,
            )
            for slot, tracking_id in self._tracking_ids.items()
            if len(position := self._positions.get(slot, {})) == 2
        )
        return contacts if len(contacts) >= self._min_finger_count else ()
