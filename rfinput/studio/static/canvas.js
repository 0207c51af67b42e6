// Shared drawing functions: theme colors, high-DPI canvas setup, axes and heat maps.

import { createElement } from "./dom.js";
import { addListener } from "./store.js";

const MISSING_CELL = 255;
const SERIES_COLOR_COUNT = 6;
const colorCache = new Map();
const labelKeyByCanvas = new WeakMap();
let heatPalette = null;

addListener("theme", undefined, () => {
  colorCache.clear();
  heatPalette = null;
});

export function getColor(colorName) {
  if (!colorCache.has(colorName)) {
    const probe = document.body.appendChild(createElement("span"));
    probe.style.color = `var(--${colorName})`;
    colorCache.set(colorName, getComputedStyle(probe).color);
    probe.remove();
  }
  return colorCache.get(colorName);
}

export const getSeriesColorName = (seriesIndex) => `series-${Math.abs(seriesIndex) % SERIES_COLOR_COUNT}`;

/** Clears the canvas, and returns its size and a context whose units are CSS pixels. */
export function prepareCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const [pixelWidth, pixelHeight] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== pixelWidth || canvas.height !== pixelHeight)
    Object.assign(canvas, { width: pixelWidth, height: pixelHeight });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  Object.assign(context, {
    font: "11px Inter, system-ui, sans-serif",
    lineCap: "round",
    lineJoin: "round",
    globalAlpha: 1,
  });
  return { context, width, height };
}

export function drawDot(context, x, y, radius, colorName) {
  context.fillStyle = getColor(colorName);
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

/** A null in `points` leaves a gap in the line. */
export function drawLine(context, points, colorName, lineWidth) {
  Object.assign(context, { strokeStyle: getColor(colorName), lineWidth });
  context.beginPath();
  points.forEach((point, index) => point && (points[index - 1] ? context.lineTo(...point) : context.moveTo(...point)));
  context.stroke();
}

function computeTicks(min, max, maxTickCount) {
  const minStep = Math.abs(max - min) / Math.max(maxTickCount, 2);
  if (!(minStep > 0)) return [];
  const decade = 10 ** Math.floor(Math.log10(minStep));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= minStep * 0.999);
  const [firstMultiple, lastMultiple] = [
    Math.ceil(Math.min(min, max) / step - 1e-6),
    Math.floor(Math.max(min, max) / step + 1e-6),
  ];
  return Array.from({ length: lastMultiple - firstMultiple + 1 }, (_, index) =>
    Number(((firstMultiple + index) * step).toPrecision(6)),
  );
}

/** Draws the axes, then calls `drawContent` clipped to the plot area. `hasEqualAspect` gives both axes one scale. */
export function drawPlot(
  canvas,
  [xLabel, yLabel],
  [left, right, bottom, top],
  drawContent,
  { hasEqualAspect = false } = {},
) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  const box = { x: 50, y: 6, width: width - 62, height: height - 42 };
  if (box.width <= 0) return;
  if (hasEqualAspect) {
    const unitsPerPixel = Math.max((right - left) / box.width, (top - bottom) / box.height);
    const centreRange = (min, max, pixels) => [-1, 1].map((sign) => (min + max + sign * unitsPerPixel * pixels) / 2);
    [left, right, bottom, top] = [...centreRange(left, right, box.width), ...centreRange(bottom, top, box.height)];
  }
  const toPixelX = (value) => box.x + (box.width * (value - left)) / (right - left);
  const toPixelY = (value) => box.y + (box.height * (top - value)) / (top - bottom);
  const [xTicks, yTicks] = [computeTicks(left, right, box.width / 42), computeTicks(bottom, top, box.height / 30)];
  const tickPixels = [xTicks.map(toPixelX), yTicks.map(toPixelY)].map((pixels) => pixels.map(Math.round));
  const context = canvas.getContext("2d");
  // Text is slow to draw, so the labels are redrawn only when they change.
  const labelKey = String([
    width,
    height,
    devicePixelRatio,
    getColor("muted"),
    xLabel,
    yLabel,
    xTicks,
    yTicks,
    tickPixels,
  ]);
  if (labelKeyByCanvas.get(canvas) !== labelKey) {
    labelKeyByCanvas.set(canvas, labelKey);
    prepareCanvas(canvas);
    Object.assign(context, { fillStyle: getColor("muted"), textAlign: "center", textBaseline: "middle" });
    for (const tick of xTicks) context.fillText(tick, toPixelX(tick), box.y + box.height + 11);
    context.fillText(xLabel, box.x + box.width / 2, height - 8, width);
    context.save();
    context.rotate(-Math.PI / 2);
    context.fillText(yLabel, -box.y - box.height / 2, 7, height);
    context.restore();
    context.textAlign = "right";
    for (const tick of yTicks) context.fillText(tick, box.x - 5, toPixelY(tick));
  }
  context.save();
  context.beginPath();
  context.rect(box.x, box.y, box.width, box.height);
  context.clip();
  context.fillStyle = getColor("inset-background");
  context.fillRect(0, 0, width, height);
  context.fillStyle = getColor("border");
  for (const tickPixel of tickPixels[0]) context.fillRect(tickPixel, box.y, 1, box.height);
  for (const tickPixel of tickPixels[1]) context.fillRect(box.x, tickPixel, box.width, 1);
  drawContent({ context, toPixelX, toPixelY, box });
  context.restore();
}

/** Returns the values of a quantized grid from the server, bottom row first, with NaN for missing cells. */
export function decodeGrid({ cells, min, max }) {
  const bytes = atob(cells);
  const values = new Float32Array(bytes.length);
  for (let index = 0; index < bytes.length; index++) {
    const byte = bytes.charCodeAt(index);
    values[index] = byte === MISSING_CELL ? NaN : min + ((max - min) * byte) / (MISSING_CELL - 1);
  }
  return values;
}

function createHeatPalette() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  context.fillStyle = context.createLinearGradient(0, 0, 256, 0);
  for (let stopIndex = 0; stopIndex <= 4; stopIndex++)
    context.fillStyle.addColorStop(stopIndex / 4, getColor(`heat-${stopIndex}`));
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

const bufferByContext = new WeakMap();

/** Fills `box` with the colors of `getValue(row, column)`. Row 0 is at the bottom. */
export function drawHeatMap(context, box, { row_count: rowCount, column_count: columnCount, min, max }, getValue) {
  if (!rowCount || !columnCount) return;
  heatPalette ??= createHeatPalette();
  const image = new ImageData(columnCount, rowCount);
  const pixels = new Uint32Array(image.data.buffer);
  const scale = 255 / (max - min || 1);
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++) {
      const level = Math.min(Math.max((getValue(row, column) - min) * scale, 0), 255);
      if (level >= 0) pixels[(rowCount - 1 - row) * columnCount + column] = heatPalette[level | 0];
    }
  }
  // One buffer per context: drawing is deferred, so the browser would have to copy a shared buffer on each reuse.
  let buffer = bufferByContext.get(context);
  if (buffer?.width !== columnCount || buffer.height !== rowCount)
    bufferByContext.set(context, (buffer = new OffscreenCanvas(columnCount, rowCount)));
  buffer.getContext("2d").putImageData(image, 0, 0);
  // A coarse grid has only a few tags or bins, and interpolation would suggest detail that was not measured.
  context.imageSmoothingEnabled = false;
  context.drawImage(buffer, box.x, box.y, box.width, box.height);
}
