"""Everything that the template matcher fits to the examples and the background, in a form that can be cached."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rfinput.contracts import Take
from rfinput.observations import Channel, Quantity, View
from rfinput_recognizers.templates.distance_index import DistanceIndex
from rfinput_recognizers.templates.metric import ADAPTIVE_METRIC, MetricEmbedding
from rfinput_recognizers.templates.search import PrefixSet
from rfinput_recognizers.templates.template_set import TemplateSet
from rfinput_recognizers.templates.thresholds import RejectionThresholds
from rfinput_recognizers.templates.track import Layout, Track
from rfinput_recognizers.templates.views import Views


class TemplateModel(NamedTuple):
    names: list[str]
    """The gestures that have a template, by index."""
    layout: Layout
    template_set: TemplateSet
    thresholds: RejectionThresholds
    prefixes: PrefixSet
    background_s: float


TEMPLATE_MODEL_TYPES = (
    *(TemplateModel, Layout, TemplateSet, RejectionThresholds, PrefixSet),
    *(Channel, DistanceIndex, MetricEmbedding, Quantity, Track, View, Views),
)


def fit_template_model(examples: Mapping[str, Sequence[Take]], background: Sequence[Take]) -> TemplateModel | None:
    """Return None if no take has features."""
    layout = Layout(take for takes in examples.values() for take in takes)
    tracks = {name: group for name, takes in examples.items() if (group := _create_tracks(layout, takes))}
    if not tracks:
        return None
    template_set = TemplateSet(layout.channels, list(tracks.values()), metric_options=ADAPTIVE_METRIC)
    min_spread = max(channel.quantity.min_spread for channel in layout.channels)
    thresholds = RejectionThresholds(template_set, _create_tracks(layout, background), min_spread)
    background_s = sum(take[-1].t - take[0].t for take in background if take)
    return TemplateModel(list(tracks), layout, template_set, thresholds, PrefixSet(template_set), background_s)


def _create_tracks(layout: Layout, takes: Iterable[Take]) -> list[Track]:
    return [track for take in takes if (track := layout.create_track(take))]
