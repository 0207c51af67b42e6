// A practice round of pointing: targets on a ring, each opposite the previous one.

import { drawDot, prepareCanvas } from "./canvas.js";
import { createElement } from "./dom.js";
import { formatPercent } from "./format.js";
import { store } from "./store.js";
import { computeMean, computeThroughput } from "./throughput.js";

// Odd, so that stepping across the ring visits every target.
const TARGET_COUNT = 11;
const RING_RADIUS_FRACTION = 0.38;
const TARGET_RADIUS_PX = 28;

export class PointingRound {
  element = createElement("canvas", { tabIndex: 0, "aria-label": "Pointing pad; the space bar clicks" });
  /** In pixels from the pad's centre. */
  #cursor = [0, 0];
  #lastClick = null;
  #trials = [];

  constructor() {
    this.element.onkeydown = (event) => {
      if (event.key !== " ") return;
      event.preventDefault();
      if (!event.repeat) this.#recordClick(store.frame.t);
    };
  }

  get isFinished() {
    return this.#trials.length >= TARGET_COUNT;
  }

  onFrame({ events }) {
    const size = [this.element.clientWidth, this.element.clientHeight];
    const clampPosition = (position) =>
      position.map((pixels, axis) => Math.min(Math.max(pixels, -size[axis] / 2), size[axis] / 2));
    for (const event of events) {
      if (event.type === "move")
        this.#cursor = clampPosition([this.#cursor[0] + event.dx_px, this.#cursor[1] + event.dy_px]);
      if (event.type === "move_to") this.#cursor = [(event.x - 0.5) * size[0], (event.y - 0.5) * size[1]];
      if (event.type === "button" && event.down) this.#recordClick(event.t);
    }
    this.#drawPad();
  }

  getScores() {
    const trials = this.#trials;
    const throughput = computeThroughput(trials);
    return {
      Targets: `${trials.length} of ${TARGET_COUNT}`,
      Accuracy: trials.length ? formatPercent(computeMean(trials.map(({ isHit }) => isHit))) : "–",
      "Time for each": trials.length ? `${computeMean(trials.map(({ durationS }) => durationS)).toFixed(2)} s` : "–",
      Throughput: throughput === null ? "–" : `${throughput.toFixed(2)} bit/s`,
    };
  }

  #getTargetPosition(targetIndex = this.#lastClick ? this.#trials.length + 1 : 0) {
    const angle = (2 * Math.PI * targetIndex * Math.ceil(TARGET_COUNT / 2)) / TARGET_COUNT;
    const radius = RING_RADIUS_FRACTION * Math.min(this.element.clientWidth, this.element.clientHeight);
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  }

  /** Timing starts with a hit on the first target. Every later click is a trial, whether it hits or misses. */
  #recordClick(t) {
    const [target, click] = [this.#getTargetPosition(), this.#cursor];
    const isHit = Math.hypot(click[0] - target[0], click[1] - target[1]) <= TARGET_RADIUS_PX;
    if (this.isFinished || !(this.#lastClick || isHit)) return;
    if (this.#lastClick)
      this.#trials.push({ from: this.#lastClick.click, target, click, isHit, durationS: t - this.#lastClick.t });
    this.#lastClick = { click, t };
  }

  #drawPad() {
    const { context, width, height } = prepareCanvas(this.element);
    context.translate(width / 2, height / 2);
    for (let targetIndex = 0; targetIndex < TARGET_COUNT; targetIndex++)
      drawDot(context, ...this.#getTargetPosition(targetIndex), TARGET_RADIUS_PX, "border");
    drawDot(context, ...this.#getTargetPosition(), TARGET_RADIUS_PX, "accent");
    for (const { click, isHit } of this.#trials) drawDot(context, ...click, 3, isHit ? "muted" : "error");
    drawDot(context, ...this.#cursor, 9, "card-background");
    drawDot(context, ...this.#cursor, 6.5, "text");
  }
}
