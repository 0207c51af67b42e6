"""The US layout, for systems without libxkbcommon and for shortcuts on layouts without Latin letters."""

from typing import NamedTuple

# The kernel's key codes.
SHIFT, ALTGR, SPACE = 42, 100, 57


class Stroke(NamedTuple):
    code: int
    modifiers: tuple[int, ...] = ()


# Each row of keys has consecutive codes.
_ROWS = {
    2: ("1234567890-=", "!@#$%^&*()_+"),
    16: ("qwertyuiop[]", "QWERTYUIOP{}"),
    30: ("asdfghjkl;'`", 'ASDFGHJKL:"~'),
    43: ("\\zxcvbnm,./", "|ZXCVBNM<>?"),
}
US_STROKES = {" ": Stroke(SPACE)} | {
    character: Stroke(first_code + index, modifiers)
    for first_code, levels in _ROWS.items()
    for characters, modifiers in zip(levels, [(), (SHIFT,)], strict=True)
    for index, character in enumerate(characters)
}
# With the extra keys of ISO, Brazilian and Japanese keyboards. Not the keypad, which depends on Num Lock.
CHARACTER_CODES = (*sorted({stroke.code for stroke in US_STROKES.values()}), 86, 89, 124)
