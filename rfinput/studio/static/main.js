// Entry point: starts polling, and renders the section that the URL fragment names.

import { socketClosed, socketOpened } from "./connection.js";
import { showErrorToast } from "./dialogs.js";
import { createElement, createEmptyState, setChildren } from "./dom.js";
import { createLiveSection } from "./live.js";
import { createMapSection } from "./map.js";
import { createPracticeSection } from "./practice.js";
import { renderStatus } from "./status.js";
import { addListener, pollFrames, store } from "./store.js";
import { createTeachSection } from "./teach.js";

const SECTIONS = new Map(
  Object.entries({
    live: createLiveSection,
    teach: createTeachSection,
    map: createMapSection,
    practice: createPracticeSection,
  }),
);
const mainElement = document.querySelector("main");
const pageController = new AbortController();
let sectionController = null;

function renderSection() {
  const name = SECTIONS.has(location.hash.slice(1)) ? location.hash.slice(1) : "live";
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  sectionController?.abort();
  sectionController = new AbortController();
  setChildren(mainElement, SECTIONS.get(name)(sectionController.signal));
}

setChildren(mainElement, createEmptyState("Connecting…"));
renderStatus(pageController.signal);
let displayedSensor = null;
addListener("frame", pageController.signal, () => {
  if (displayedSensor === store.overview.sensor) return;
  displayedSensor = store.overview.sensor;
  renderSection();
});
addEventListener("hashchange", () => store.frame && renderSection(), { signal: pageController.signal });
socketOpened.then(() => pollFrames(showErrorToast));
socketClosed.then(() => {
  pageController.abort();
  sectionController?.abort();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const instructions = createElement(
    "p",
    {},
    "If it still runs, reload this page. Otherwise start ",
    createElement("code", {}, "rfinput studio"),
    " again and open the new address.",
  );
  setChildren(
    mainElement,
    createElement(".card", { role: "alert" }, createEmptyState("The connection to the studio has ended", instructions)),
  );
});
