// A practice round of scaling or rotating a square to match an outline, with one attempt per target.

import { getColor, prepareCanvas } from "./canvas.js";
import { createElement } from "./dom.js";
import { formatPercent } from "./format.js";
import { computeMean } from "./throughput.js";

const SIDE_FRACTION = 0.36;
const TASKS = {
  pinch: {
    eventField: "scale",
    targets: [1.6, 0.6, 2, 0.5, 1.4, 0.7],
    computeError: (value, target) => Math.max(value / target, target / value) - 1,
    tolerance: 0.15,
    formatError: formatPercent,
  },
  rotate: {
    eventField: "rotation_deg",
    targets: [40, -40, 60, -30, 30, -60],
    computeError: (value, target) => Math.abs(value - target),
    tolerance: 10,
    formatError: (degrees) => `${degrees.toFixed(1)}°`,
  },
};

export class MatchingRound {
  element = createElement("canvas", { role: "img", "aria-label": "A square and the outline that it should fit" });
  #task;
  #transform = {};
  #errors = [];

  constructor(name) {
    this.#task = TASKS[name];
  }

  get isFinished() {
    return this.#errors.length >= this.#task.targets.length;
  }

  onFrame({ events }) {
    const { eventField, targets, computeError } = this.#task;
    for (const step of events.filter(({ type, name }) => type === "manipulation" && name !== "swipe")) {
      if (step.phase === "end" && !this.isFinished)
        this.#errors.push(computeError(step[eventField], targets[this.#errors.length]));
      this.#transform = ["begin", "update"].includes(step.phase) ? { [eventField]: step[eventField] } : {};
    }
    const { context, width, height } = prepareCanvas(this.element);
    context.translate(width / 2, height / 2);
    drawSquare(context, SIDE_FRACTION * height, this.#transform, false);
    drawSquare(context, SIDE_FRACTION * height, { [eventField]: targets[this.#errors.length] }, true);
  }

  getScores() {
    const [errors, { targets, tolerance, formatError }] = [this.#errors, this.#task];
    return {
      Attempts: `${errors.length} of ${targets.length}`,
      [`Accuracy, within ${formatError(tolerance)}`]: errors.length
        ? formatPercent(computeMean(errors.map((error) => error <= tolerance)))
        : "–",
      "Last error": errors.length ? formatError(errors.at(-1)) : "–",
      "Mean error": errors.length ? formatError(computeMean(errors)) : "–",
    };
  }
}

function drawSquare(context, baseSide, { scale = 1, rotation_deg: degrees = 0 }, isOutline) {
  const side = baseSide * scale;
  context.save();
  context.rotate((-degrees * Math.PI) / 180);
  Object.assign(context, {
    fillStyle: getColor("accent-background"),
    strokeStyle: getColor(isOutline ? "muted" : "accent"),
    lineWidth: 2,
  });
  context.setLineDash(isOutline ? [6, 6] : []);
  context.beginPath();
  context.roundRect(-side / 2, -side / 2, side, side, 10);
  if (!isOutline) context.fill();
  // A square looks the same after a 90° rotation, so a line marks its orientation.
  context.moveTo(0, 0);
  context.lineTo(0, -side / 2 - 16);
  context.stroke();
  context.restore();
}
