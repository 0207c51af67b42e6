// An input field for a key chord, which can be typed or recorded from a key press.

import { createButton, createElement, createField, setText } from "./dom.js";

const MODIFIERS = ["Control", "Shift", "Alt", "AltGraph", "Meta", "OS"];
const KEY_NAMES = new Map(
  Object.entries({
    " ": "space",
    "+": "plus",
    ArrowLeft: "left",
    ArrowRight: "right",
    ArrowUp: "up",
    ArrowDown: "down",
    ContextMenu: "menu",
    PrintScreen: "print",
    AudioVolumeUp: "volumeup",
    AudioVolumeDown: "volumedown",
    AudioVolumeMute: "mute",
    MediaPlayPause: "playpause",
    MediaTrackNext: "nextsong",
    MediaTrackPrevious: "previoussong",
    MediaStop: "stop",
    BrowserBack: "back",
    BrowserForward: "forward",
    BrowserRefresh: "refresh",
  }),
);

function formatChord(event) {
  const modifierStates = { ctrl: event.ctrlKey, alt: event.altKey, shift: event.shiftKey, super: event.metaKey };
  const key = KEY_NAMES.get(event.key) ?? event.key.toLowerCase();
  return [...Object.keys(modifierStates).filter((name) => modifierStates[name]), key].join("+");
}

export function createChordField(value = "") {
  const input = createElement("input", {
    value,
    required: true,
    placeholder: "ctrl+shift+t",
    autocomplete: "off",
    spellcheck: false,
  });
  const recordButton = createButton("", "Record", () => setRecording(recordButton.ariaPressed !== "true"));
  let recordedKeyCode = null;

  function setRecording(isRecording) {
    recordButton.ariaPressed = isRecording;
    setText(recordButton, isRecording ? "Press the keys…" : "Record");
    if (isRecording) recordButton.focus();
  }

  // One chord ends the recording, so Tab and Escape can be recorded and still never trap the keyboard.
  recordButton.onkeydown = (event) => {
    if (recordButton.ariaPressed !== "true" || event.repeat) return;
    event.preventDefault();
    if ([...MODIFIERS, "Dead", "Unidentified"].includes(event.key)) return;
    [input.value, recordedKeyCode] = [formatChord(event), event.code];
    input.dispatchEvent(new Event("change", { bubbles: true }));
    setRecording(false);
  };
  // The keyup event of a recorded space bar would activate the button again.
  recordButton.onkeyup = (event) => {
    if (event.code === recordedKeyCode) event.preventDefault();
    recordedKeyCode = null;
  };
  recordButton.onblur = () => setRecording(false);
  setRecording(false);
  const hint = createElement(
    "p.muted.small",
    {},
    "The browser or the desktop keeps some chords for itself, such as ctrl+t and alt+tab. Type those.",
  );
  return {
    element: [createElement(".row.fields", {}, createField("Keys", input), recordButton), hint],
    getValue: () => input.value,
  };
}
