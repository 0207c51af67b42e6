// The page's copy of the driver state, and the polling loop that updates it.

import { DisconnectedError, sendCommand } from "./connection.js";

// 40 Hz, so that one late frame does not bring the rate below 30 Hz.
const FRAME_INTERVAL_MS = 25;
const RETRY_DELAY_MS = 500;
const MAX_MOVEMENT_COUNT = 12;
export const TRACE_DURATION_S = 2.5;

export const store = {
  overview: null,
  frame: null,
  /** Newest first. */
  movements: [],
  /** Rows of t, id, x, y, z. */
  trace: [],
  includeStages: false,
};

const eventBus = new EventTarget();
const emitEvent = (topic, detail) => eventBus.dispatchEvent(new CustomEvent(topic, { detail }));

/** The topics are overview, frame, movement and theme. The listener is removed when `signal` aborts. */
export function addListener(topic, signal, listener) {
  eventBus.addEventListener(topic, ({ detail }) => listener(detail), { signal });
}

export const emitThemeChange = () => emitEvent("theme");

export async function refreshOverview() {
  const overview = await sendCommand("get_overview");
  // A reload that changed nothing must not rebuild the controls that the user is editing.
  if (JSON.stringify(overview) === JSON.stringify(store.overview)) return;
  store.overview = overview;
  emitEvent("overview", overview);
}

export async function pollFrames(onFailure) {
  let isConnected = true;
  async function fetchFrame() {
    try {
      const frame = await sendCommand("get_frame", { include_stages: store.includeStages });
      if (!store.overview) await refreshOverview();
      else if (frame.revision !== store.frame?.revision) refreshOverview().catch(onFailure);
      applyFrame(frame);
    } catch (error) {
      isConnected = !(error instanceof DisconnectedError);
      if (isConnected) onFailure(error);
      await sleepMs(RETRY_DELAY_MS);
    }
  }
  // Up to two requests are in flight, so that the server builds one frame while the page draws the other.
  for (let previousRequest = null; isConnected;) {
    await waitUntilVisible();
    const request = fetchFrame();
    await Promise.all([store.frame ? previousRequest : request, sleepMs(FRAME_INTERVAL_MS)]);
    previousRequest = request;
  }
}

function applyFrame(frame) {
  store.frame = frame;
  store.trace = [...store.trace, ...frame.trace].filter(([t]) => t > frame.t - TRACE_DURATION_S && t < frame.t + 1);
  emitEvent("frame", frame);
  for (const movement of frame.movements) {
    const otherMovements = store.movements.filter(({ id }) => id !== movement.id);
    store.movements = [movement, ...otherMovements].slice(0, MAX_MOVEMENT_COUNT);
    emitEvent("movement", movement);
  }
}

const sleepMs = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

async function waitUntilVisible() {
  while (document.hidden)
    await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}
