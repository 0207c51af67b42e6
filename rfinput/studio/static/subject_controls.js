// Buttons that make the simulated subject perform a motion.

import { sendCommand } from "./connection.js";
import { showErrorToast } from "./dialogs.js";
import { createButton, createElement } from "./dom.js";
import { store } from "./store.js";

export function listMotions() {
  const { source, gestures } = store.overview;
  return [
    ...new Set([...source.enrolled_gestures.filter((name) => gestures.enrolled?.includes(name)), ...source.motions]),
  ];
}

export const performMotion = (motion) => sendCommand("perform_motion", { motion }).catch(showErrorToast);

export function createSubjectControls() {
  const chips = listMotions().map((motion) =>
    createButton(".chip", motion, () => performMotion(motion), `Perform ${motion}`),
  );
  return (
    chips.length > 0 &&
    createElement(
      ".card.row.subject-controls",
      {},
      createElement("span.muted.small", {}, "Ask the simulated person"),
      chips,
    )
  );
}
