// Creates, edits and removes mapping layers: modes and per-application rules.

import { openDialog, sendEdit } from "./dialogs.js";
import { createElement, createField, getNested } from "./dom.js";
import { store } from "./store.js";

const getPatterns = (name) => getNested(store.overview.effective_tables, "apps", name, "match") ?? [`*${name}*`];
const getTimeoutS = (name) => getNested(store.overview.effective_tables, "modes", name, "timeout_s") ?? 0;

export function describeLayer([kind, name]) {
  if (kind === "apps") return `While the application in front matches ${getPatterns(name).join(" or ")}.`;
  if (kind !== "modes") return "Unless a mode or an application rule says otherwise.";
  const timeoutClause = getTimeoutS(name) ? `, or ${getTimeoutS(name)} s pass without a gesture` : "";
  return `From a gesture mapped to “Switch mode”, until it comes again${timeoutClause}.`;
}

/** The field specific to `kind`: `timeout_s` for a mode, `match` for an application rule. */
function createLayerSetting(kind, name) {
  if (kind === "modes") {
    const input = createElement("input", {
      type: "number",
      min: 0,
      max: 3600,
      step: "any",
      value: getTimeoutS(name),
      required: true,
    });
    return {
      key: "timeout_s",
      element: createField("Ends after this many idle seconds (0 is never)", input),
      getValue: () => input.valueAsNumber,
    };
  }
  const input = createElement("input", {
    value: name ? getPatterns(name).join(", ") : "",
    placeholder: "*firefox*, *chrom*",
  });
  const getValue = (layerName) =>
    (input.value.trim() || `*${layerName}*`)
      .split(",")
      .map((pattern) => pattern.trim())
      .filter(Boolean);
  const focusedApplicationHint =
    store.frame.application &&
    createElement("p.muted.small", {}, "In front now: ", createElement("code", {}, store.frame.application));
  return {
    key: "match",
    element: [createField("Patterns for the application's name, with commas between", input), focusedApplicationHint],
    getValue,
  };
}

export function openAddLayerDialog(kind, onAdded) {
  const nameInput = createElement("input", {
    required: true,
    maxLength: 64,
    placeholder: kind === "modes" ? "writing" : "firefox",
  });
  const setting = createLayerSetting(kind, "");
  async function onSubmit() {
    const layerName = nameInput.value.trim();
    if (getNested(store.overview.effective_tables, kind, layerName))
      throw new Error(`there is one called ${layerName} already`);
    await sendEdit(
      "set_entry",
      { key_path: [kind, layerName, setting.key], value: setting.getValue(layerName) },
      `Added ${layerName}`,
    );
    onAdded([kind, layerName]);
  }
  openDialog(kind === "modes" ? "Add a mode" : "Add an application", { submitLabel: "Add", onSubmit }, () => [
    createField("Name", nameInput),
    setting.element,
  ]);
}

export function removeLayer(keyPath) {
  return sendEdit(
    "set_entry",
    { key_path: keyPath, expected_value: getNested(store.overview.saved_tables, ...keyPath) },
    `Removed ${keyPath[1]}`,
  );
}

export function openLayerSettingsDialog(layer) {
  const {
    saved_tables: savedTables,
    effective_tables: effectiveTables,
    recognizers,
    default_recognizers: defaultRecognizers,
  } = store.overview;
  const activeRecognizers = getNested(effectiveTables, ...layer, "recognizers") ?? defaultRecognizers;
  const checkboxes = recognizers.map((value) =>
    createElement("input", { type: "checkbox", value, checked: activeRecognizers.includes(value) }),
  );
  // The list order is the recognizers' precedence, so those that remain enabled keep their order.
  const getValue = () => {
    const checkedNames = checkboxes.filter((checkbox) => checkbox.checked).map((checkbox) => checkbox.value);
    return [...new Set([...activeRecognizers.filter((name) => checkedNames.includes(name)), ...checkedNames])];
  };
  const labels = checkboxes.map((checkbox) => createElement("label.check", {}, checkbox, checkbox.value));
  const element = createElement(
    "fieldset",
    {},
    createElement("legend", {}, "Built-in recognizers"),
    createElement(".row.fields", {}, labels),
  );
  const settings = [...(layer.length ? [createLayerSetting(...layer)] : []), { key: "recognizers", element, getValue }];
  const savedValues = settings.map((setting) => JSON.stringify(setting.getValue(layer[1])));
  async function onSubmit() {
    for (const [index, setting] of settings.entries()) {
      const [keyPath, value] = [[...layer, setting.key], setting.getValue(layer[1])];
      if (JSON.stringify(value) === savedValues[index]) continue;
      await sendEdit(
        "set_entry",
        { key_path: keyPath, value, expected_value: getNested(savedTables, ...keyPath) },
        "Saved the settings",
      );
      savedValues[index] = JSON.stringify(value);
    }
  }
  openDialog(`Settings for ${layer[1] ?? "everywhere"}`, { submitLabel: "Save", onSubmit }, () =>
    settings.map((setting) => setting.element),
  );
}
