// A take's thumbnail: its paths with their start points, or its features, above a histogram of movement over time.

import { decodeGrid, drawDot, drawHeatMap, drawLine, getColor, getSeriesColorName, prepareCanvas } from "./canvas.js";
import { createElement } from "./dom.js";
import { addListener } from "./store.js";

const HISTOGRAM_HEIGHT_PX = 16;
const MARGIN_PX = 10;
const MIN_EXTENT_M = 0.05;

export function createThumbnail(thumbnail, signal, ...caption) {
  const canvas = createElement("canvas", { role: "img", "aria-label": `A take of ${thumbnail.duration_s} seconds` });
  const redrawCanvas = () => canvas.isConnected && drawThumbnail(canvas, thumbnail);
  const resizeObserver = new ResizeObserver(redrawCanvas);
  resizeObserver.observe(canvas);
  signal.addEventListener("abort", () => resizeObserver.disconnect());
  addListener("theme", signal, redrawCanvas);
  return createElement("figure.take", {}, canvas, createElement("figcaption", {}, caption));
}

function drawThumbnail(canvas, { paths, grid, movement_histogram: histogram = [] }) {
  const { context, width, height } = prepareCanvas(canvas);
  const plotHeight = height - HISTOGRAM_HEIGHT_PX;
  if (grid) {
    const cells = decodeGrid(grid);
    drawHeatMap(
      context,
      { x: 0, y: 0, width, height: plotHeight - 2 },
      grid,
      (row, column) => cells[row * grid.column_count + column],
    );
  }
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => {
    const values = paths.flat().map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  const scale = (plotHeight - 2 * MARGIN_PX) / Math.max(right - left, top - bottom, MIN_EXTENT_M);
  const toPixels = ([x, y]) => [
    width / 2 + scale * (x - (left + right) / 2),
    plotHeight / 2 - scale * (y - (bottom + top) / 2),
  ];
  paths.forEach((path, pathIndex) => {
    drawLine(context, path.map(toPixels), getSeriesColorName(pathIndex), 2);
    drawDot(context, ...toPixels(path[0]), 3.5, getSeriesColorName(pathIndex));
  });
  const maxAmount = Math.max(...histogram, 1e-9);
  const binWidth = (width - 12) / histogram.length;
  context.fillStyle = getColor("control-border");
  histogram.forEach((amount, bin) =>
    context.fillRect(6 + bin * binWidth, height, binWidth - 1, -1 - ((HISTOGRAM_HEIGHT_PX - 2) * amount) / maxAmount),
  );
}
