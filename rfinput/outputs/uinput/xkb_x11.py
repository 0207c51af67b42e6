"""Queries the X server for the layout. Under Wayland that is Xwayland, which has the compositor's keymap."""

from ctypes import CDLL, c_char_p, c_int, c_uint8, c_uint16, c_uint32, c_void_p, string_at
from functools import cache

from rfinput.outputs.uinput.xkb import (
    Layout,
    Signatures,
    extract_layout,
    get_xkbcommon,
    load_library,
    manage_object,
    open_context,
)

LIBRARY_NAME = "libxkbcommon-x11.so.0"
_MODIFIERS_LOCKED, _LAYOUT_EFFECTIVE = 1 << 2, 1 << 7
_DEFAULT_LED_CLASS, _DEFAULT_LED_ID = 0x300, 0x400
# IDs below 6 belong to the X server's built-in devices. A new device gets the lowest free ID.
_DEVICE_IDS = range(6, 64)

# The functions of libxcb and libc are resolved through libxkbcommon-x11, which links to them.
_SIGNATURES: Signatures = {
    "free": (None, c_void_p),
    "xcb_connect": (c_void_p, c_char_p, c_void_p),
    "xcb_connection_has_error": (c_int, c_void_p),
    "xcb_disconnect": (None, c_void_p),
    "xcb_xkb_get_device_info": (c_uint32, c_void_p, c_uint16, c_uint16, *[c_uint8] * 3, c_uint16, c_uint16),
    "xcb_xkb_get_device_info_reply": (c_void_p, c_void_p, c_uint32, c_void_p),
    "xcb_xkb_get_device_info_name": (c_void_p, c_void_p),
    "xcb_xkb_get_device_info_name_length": (c_int, c_void_p),
    "xkb_x11_setup_xkb_extension": (c_int, c_void_p, c_uint16, c_uint16, c_int, *[c_void_p] * 4),
    "xkb_x11_get_core_keyboard_device_id": (c_int, c_void_p),
    "xkb_x11_keymap_new_from_device": (c_void_p, c_void_p, c_void_p, c_int, c_int),
    "xkb_x11_state_new_from_device": (c_void_p, c_void_p, c_void_p, c_int),
}


@cache
def _get_xkbcommon_x11() -> CDLL:
    return load_library(LIBRARY_NAME, _SIGNATURES)


def query_display_layout(display: str, device_name: str) -> Layout:
    """Raise OSError if the library is missing, and LookupError if the X server is unavailable."""
    x11, xkb = _get_xkbcommon_x11(), get_xkbcommon()
    connection = x11.xcb_connect(display.encode(), None)
    try:
        if x11.xcb_connection_has_error(connection) or not x11.xkb_x11_setup_xkb_extension(
            connection, 1, 0, 0, *[None] * 4
        ):
            raise LookupError(f"cannot connect to the XKB extension of display {display}")
        core_id = x11.xkb_x11_get_core_keyboard_device_id(connection)
        # Xorg has a keymap per keyboard, and a new keyboard's may differ from the user's. The lock state is shared.
        device_id = next(
            (
                candidate_id
                for candidate_id in _DEVICE_IDS
                if _query_device_name(connection, candidate_id) == device_name.encode()
            ),
            core_id,
        )
        with (
            open_context() as context,
            manage_object("keymap", x11.xkb_x11_keymap_new_from_device(context, connection, device_id, 0)) as keymap,
            manage_object("state", x11.xkb_x11_state_new_from_device(keymap, connection, core_id)) as state,
        ):
            group = xkb.xkb_state_serialize_layout(state, _LAYOUT_EFFECTIVE)
            return extract_layout(keymap, group, xkb.xkb_state_serialize_mods(state, _MODIFIERS_LOCKED))
    finally:
        x11.xcb_disconnect(connection)


def _query_device_name(connection: int, device_id: int) -> bytes | None:
    x11 = _get_xkbcommon_x11()
    request = x11.xcb_xkb_get_device_info(connection, device_id, 0, 0, 0, 0, _DEFAULT_LED_CLASS, _DEFAULT_LED_ID)
    reply = x11.xcb_xkb_get_device_info_reply(connection, request, None)
    if not reply:
        return None
    name = string_at(x11.xcb_xkb_get_device_info_name(reply), x11.xcb_xkb_get_device_info_name_length(reply))
    x11.free(reply)
    return name
