"""Computes the views of a series that its channels' quantities give a weight."""

from collections.abc import Sequence

import numpy as np

from rfinput.observations import Channel, View
from rfinput_recognizers.templates.track import TEMPLATE_POINT_COUNT, Float32Array

# For the views that have no unit: a difference smaller than this means nothing.
RESOLUTIONS = {View.SHAPE: 0.3, View.HEADING: 0.3, View.EXTENT: 0.45, View.WINDING: 0.15}
ORDER_INVARIANT_VIEWS = (View.MEAN, View.EXTENT, View.WINDING)
# A step much shorter than the others has no meaningful direction.
MIN_STEP_FRACTION = 0.2
# A channel that varies much less than the others of its quantity shows only noise.
MIN_EXTENT_FRACTION = 0.25

POINT_MEAN = np.full((1, TEMPLATE_POINT_COUNT), 1 / TEMPLATE_POINT_COUNT, dtype=np.float32)
_SLOPE = np.gradient(np.eye(TEMPLATE_POINT_COUNT, dtype=np.float32), axis=0)


class Views:
    """Concatenates the views as columns. A group is the columns of one view of one quantity."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        quantities = {channel.quantity.name: channel.quantity for channel in channels}
        owner = np.array([list(quantities).index(channel.quantity.name) for channel in channels])
        self._columns = {}
        groups: list[int] = []
        trust: list[float] = []
        resolution, orderless = [], []
        for view in View:
            columns: list[int] = []
            for quantity_index, quantity in enumerate(quantities.values()):
                if quantity.trust.get(view):
                    members = np.flatnonzero(owner == quantity_index)[: 1 if view is View.WINDING else None].tolist()
                    columns += members
                    groups += [len(trust)] * len(members)
                    trust.append(quantity.trust[view])
                    columns_counted = len(members) if view is View.EXTENT else 1
                    resolution.append(RESOLUTIONS.get(view, quantity.resolution) * columns_counted**0.5)
                    orderless.append(view in ORDER_INVARIANT_VIEWS)
            if columns:
                self._columns[view] = np.array(columns)
        self.groups = np.array(groups)
        self.trust, self.resolution, self.orderless = np.array(trust), np.array(resolution), np.array(orderless)
        # Multiplying by these sums over each quantity's channels, and broadcasts the sum back to each channel.
        self._gather = np.eye(len(quantities), dtype=np.float32)[owner]
        self._scatter = np.ascontiguousarray(self._gather.T)
        self._noise = np.array([quantity.resolution**2 for quantity in quantities.values()], dtype=np.float32)

    def compute_views(self, series: Float32Array) -> Float32Array:
        mean = POINT_MEAN @ series
        change = series - mean
        variance = POINT_MEAN @ (change * change)
        size = np.sqrt(variance @ self._gather + self._noise) @ self._scatter
        slope = _SLOPE @ series
        squared_step = (slope * slope) @ self._gather
        rms_step = np.sqrt(POINT_MEAN @ squared_step + self._noise / TEMPLATE_POINT_COUNT)
        heading = slope / ((np.sqrt(squared_step) + MIN_STEP_FRACTION * rms_step) @ self._scatter)
        whole = {
            View.LEVEL: series,
            View.CHANGE: change,
            View.SHAPE: change / size,
            View.HEADING: heading,
            View.MEAN: mean,
            View.EXTENT: np.log(np.sqrt(variance) + MIN_EXTENT_FRACTION * size),
            View.WINDING: np.log(rms_step @ self._scatter / size),
        }
        views = np.empty((len(series), TEMPLATE_POINT_COUNT, len(self.groups)), dtype=np.float32)
        start = 0
        for view, columns in self._columns.items():
            views[:, :, start : start + len(columns)] = whole[view].take(columns, axis=2)
            start += len(columns)
        return views
