// Plots the hand's contacts, their recent paths, and the active zone.

import { drawDot, drawLine, drawPlot, getColor, getSeriesColorName } from "./canvas.js";
import { createElement } from "./dom.js";
import { computeRange } from "./stage.js";
import { store, TRACE_DURATION_S } from "./store.js";

const MIN_EXTENT_M = 0.25;
const MAX_GAP_S = 0.25;
const FADE_STEP_COUNT = 8;
// The fraction of the distance to the target extent that the view moves in each frame.
const EXTENT_SMOOTHING_FACTOR = 0.15;

export class TracePlot {
  element = createElement("canvas", { role: "img", "aria-label": "The hand's recent path" });
  #recentTrace = [];
  #extent = null;

  draw() {
    const { frame, trace, overview } = store;
    drawPlot(
      this.element,
      ["right (m)", "up (m)"],
      this.#updateExtent(),
      ({ context, toPixelX, toPixelY, box }) => {
        if (overview.zone_m)
          drawZone(context, toPixelX, toPixelY, overview.zone_m, frame.state === "outside" ? "warn" : "accent");
        for (const [id, rows] of Map.groupBy(trace, (row) => row[1])) {
          const points = rows.flatMap(([t, , x, y], index) => [
            ...(t - rows[index - 1]?.[0] > MAX_GAP_S ? [{ t, position: null }] : []),
            { t, position: [toPixelX(x), toPixelY(y)] },
          ]);
          for (let step = 0; step < FADE_STEP_COUNT; step++) {
            const startT = frame.t - TRACE_DURATION_S * (1 - step / FADE_STEP_COUNT);
            context.globalAlpha = 0.1 + 0.3 * (step / FADE_STEP_COUNT) ** 2;
            drawLine(
              context,
              points.filter(({ t }) => t >= startT).map(({ position }) => position),
              getSeriesColorName(id),
              3,
            );
          }
        }
        for (const [id, x, y] of frame.contacts) {
          context.globalAlpha = 0.2;
          drawDot(context, toPixelX(x), toPixelY(y), 13, getSeriesColorName(id));
          context.globalAlpha = 1;
          drawDot(context, toPixelX(x), toPixelY(y), 6, getSeriesColorName(id));
        }
        if (!trace.length && !frame.contacts.length) {
          Object.assign(context, {
            fillStyle: getColor("muted"),
            textAlign: "center",
            font: "13px Inter, system-ui, sans-serif",
          });
          context.fillText("No hand in view", box.x + box.width / 2, box.y + box.height / 2);
        }
      },
      { hasEqualAspect: true },
    );
  }

  /** Moves the extent towards the active zone or, on an unbounded axis, the range of the recent trace. */
  #updateExtent() {
    const { frame, overview } = store;
    this.#recentTrace = [...this.#recentTrace, ...frame.trace].filter(
      ([t]) => Math.abs(frame.t - t) < 4 * TRACE_DURATION_S,
    );
    const computeAxisRange = (axis) => {
      const zone = overview.zone_m?.[axis] ?? [null];
      const coordinates = zone.includes(null) ? this.#recentTrace.map((row) => row[2 + axis]) : zone;
      if (!coordinates.length) return this.#extent?.slice(2 * axis, 2 * axis + 2) ?? [-MIN_EXTENT_M, MIN_EXTENT_M];
      const [min, max] = [Math.min(...coordinates), Math.max(...coordinates)];
      return computeRange([min, max, (min + max - MIN_EXTENT_M) / 2, (min + max + MIN_EXTENT_M) / 2], 0.08);
    };
    const targetExtent = [...computeAxisRange(0), ...computeAxisRange(1)];
    this.#extent = (this.#extent ?? targetExtent).map(
      (bound, index) => bound + EXTENT_SMOOTHING_FACTOR * (targetExtent[index] - bound),
    );
    return this.#extent;
  }
}

function drawZone(context, toPixelX, toPixelY, [[left, right], [bottom, top]], colorName) {
  // An unbounded side of the zone is drawn outside the canvas.
  const offscreenM = 10;
  const corner = [toPixelX(left ?? -offscreenM), toPixelY(top ?? offscreenM)];
  const size = [toPixelX(right ?? offscreenM) - corner[0], toPixelY(bottom ?? -offscreenM) - corner[1]];
  context.save();
  Object.assign(context, {
    strokeStyle: getColor(colorName),
    fillStyle: getColor(colorName),
    lineWidth: 1.25,
    textAlign: "left",
  });
  context.setLineDash([5, 5]);
  context.strokeRect(...corner, ...size);
  context.fillText("active zone", corner[0] + 7, corner[1] + 11);
  context.globalAlpha = 0.05;
  context.fillRect(...corner, ...size);
  context.restore();
}
