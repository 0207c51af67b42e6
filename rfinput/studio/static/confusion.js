// The confusion matrix of the user's own gestures.

import { sendCommand } from "./connection.js";
import { formatMessage } from "./dialogs.js";
import { createButton, createElement, setChildren } from "./dom.js";
import { formatPercent } from "./format.js";

// With more takes, cross-validation runs for seconds in the driver's process, so it starts only on a click.
const MAX_AUTOMATIC_TAKE_COUNT = 30;

export function createConfusionCard(signal) {
  const body = createElement(".stack.compact");
  const showMessage = (text) => setChildren(body, createElement("p.muted", {}, text));
  let latestRequestId = 0;

  async function requestMatrix() {
    const requestId = ++latestRequestId;
    showMessage("Cross-validating the takes…");
    const result = await sendCommand("get_confusion_matrix").then(renderMatrix, (error) =>
      createElement("p.notice.error", {}, formatMessage(error.message)),
    );
    if (requestId === latestRequestId && !signal.aborted) setChildren(body, result);
  }

  function update(groups) {
    latestRequestId++;
    if (!groups.some(({ takes }) => takes.length > 1))
      showMessage("Once a gesture has two takes, this shows what each take is mistaken for.");
    else if (groups.flatMap(({ takes }) => takes).length <= MAX_AUTOMATIC_TAKE_COUNT) requestMatrix();
    else setChildren(body, createElement("div", {}, createButton("", "Compute", requestMatrix)));
  }

  return {
    element: createElement(
      "section.card.stack.compact",
      { "aria-label": "Confusion" },
      createElement("h2", {}, "Confusion"),
      body,
    ),
    update,
  };
}

function renderMatrix({
  true_labels: trueLabels,
  predicted_labels: predictedLabels,
  matrix: counts,
  correct_count: correctCount,
  take_count: takeCount,
}) {
  const createHeaderCell = (scope, text) =>
    createElement("th", { scope }, createElement("span", { title: text }, text));
  const rows = trueLabels.map((gesture, rowIndex) => {
    const total = counts[rowIndex].reduce((sum, count) => sum + count);
    return createElement(
      "tr",
      {},
      createHeaderCell("row", gesture),
      counts[rowIndex].map((count, columnIndex) => {
        const cell = createElement(
          predictedLabels[columnIndex] === gesture
            ? "td.correct"
            : predictedLabels[columnIndex] === null
              ? "td.rejected"
              : "td",
          {},
          count || "",
        );
        cell.style.setProperty("--fraction", count / total);
        return cell;
      }),
    );
  });
  const headerRow = createElement(
    "tr",
    {},
    createElement("th"),
    predictedLabels.map((label) => createHeaderCell("col", label ?? "rejected")),
  );
  return [
    createElement(
      "p",
      {},
      createElement("strong", {}, `${correctCount} of ${takeCount} takes right`),
      takeCount > 0 && ` (${formatPercent(correctCount / takeCount)})`,
    ),
    createElement(
      ".matrix",
      {},
      createElement("table", {}, createElement("thead", {}, headerRow), createElement("tbody", {}, rows)),
    ),
    createElement(
      "p.muted.small",
      {},
      "Rows are what you made, columns what it was taken for. Each take is matched against the other takes only.",
    ),
  ];
}
