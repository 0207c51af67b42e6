"""Renders the printable sheet on which the tags are mounted."""

from itertools import product

from rfinput.settings import Settings
from rfinput_recognizers.front_ends.tag_array.layout import Layout

# The paper's AZ-9629 is 22.5 mm square at a pitch of 30 mm.
TAG_SIZE_FRACTION = 0.75
MARGIN_MM, CAPTION_MM = 10, 20
RULER_MM = 50


def render_sheet_svg(settings: Settings) -> str:
    """Render at true scale from `[front_end.tag_array]`. Adjacent tags are perpendicular, to reduce mutual coupling."""
    layout = Layout.from_settings(settings)
    pitch = layout.pitch_m * 1000
    side, bottom = TAG_SIZE_FRACTION * pitch, MARGIN_MM + layout.rows * pitch
    width, height = max(layout.columns * pitch, 150) + 2 * MARGIN_MM, bottom + CAPTION_MM + MARGIN_MM
    tags = (
        f'<g transform="translate({MARGIN_MM + (column + 0.5) * pitch:g} {MARGIN_MM + (row + 0.5) * pitch:g}) '
        f'rotate({90 * ((row + column) % 2)})">'
        f'<rect x="{-side / 2:g}" y="{-side / 2:g}" width="{side:g}" height="{side:g}" rx="1"/>'
        f'<path d="M{-side / 3:g} 0H{side / 3:g}m-2 -2l2 2l-2 2"/></g>'
        for row, column in product(range(layout.rows), range(layout.columns))
    )
    row_labels = (
        f'<text x="{MARGIN_MM - 2}" y="{MARGIN_MM + (row + 0.5) * pitch + 1:g}">{row + 1}</text>'
        for row in range(layout.rows)
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}mm" height="{height:g}mm" '
            f'viewBox="0 0 {width:g} {height:g}">',
            '<g fill="none" stroke="black" stroke-width="0.25">',
            *tags,
            f'<path d="M{MARGIN_MM} {bottom + 13:g}v2h{RULER_MM}v-2"/>',
            '</g><g font-family="sans-serif" font-size="3.5">',
            *row_labels,
            f'<text x="{MARGIN_MM}" y="{bottom + 7:g}">'
            "Stick one tag on each square, with its antenna along the arrow. This side faces you.</text>",
            f'<text x="{MARGIN_MM + RULER_MM + 3}" y="{bottom + 15:g}">'
            f"Print at 100%: this line is {RULER_MM} mm long.</text>",
            "</g></svg>\n",
        ]
    )
