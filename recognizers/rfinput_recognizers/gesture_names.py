"""Properties of the gesture names that several recognizers report."""

SWIPES = frozenset({"swipe_left", "swipe_right", "swipe_up", "swipe_down"})
# The return stroke after either gesture of a pair resembles the other. Enrolled gestures with these names are included.
OPPOSITES = (
    ("swipe_left", "swipe_right"),
    ("swipe_up", "swipe_down"),
    ("zoom_in", "zoom_out"),
    ("rotate_left", "rotate_right"),
)
