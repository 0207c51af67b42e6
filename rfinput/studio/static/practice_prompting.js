// A practice round that prompts for a sequence of gestures or written characters.

import { formatMessage } from "./dialogs.js";
import { createButton, createElement, setChildren } from "./dom.js";
import { formatPercent } from "./format.js";
import { store } from "./store.js";
import { TracePlot } from "./trace.js";

const PROMPT_COUNT = 10;

function shuffleNames(names) {
  return names
    .map((name) => [Math.random(), name])
    .sort(([left], [right]) => left - right)
    .map(([, name]) => name);
}

export class PromptRound {
  #trace = new TracePlot();
  #promptElement = createElement(".practice-prompt.stack.compact", { "aria-live": "polite" });
  #prompts = [];
  #responses = [];
  #rejectedIds = new Set();
  #acceptedIds = new Set();
  #verb;

  constructor(names, verb) {
    while (this.#prompts.length < PROMPT_COUNT) this.#prompts.push(...shuffleNames(names));
    this.#verb = verb;
    const skipButton = createButton(".subtle", "Skip, as a miss", () => this.#recordResponse(null));
    this.element = createElement(
      ".prompt-round",
      {},
      createElement(".stack", {}, this.#promptElement, createElement("div", {}, skipButton)),
      store.overview.gives_contacts && this.#trace.element,
    );
    this.#renderPrompt("");
  }

  get isFinished() {
    return this.#responses.length >= PROMPT_COUNT;
  }

  onFrame({ movements }) {
    if (store.overview.gives_contacts) this.#trace.draw();
    for (const { id, name, reason } of movements.filter(({ id }) => !this.#acceptedIds.has(id))) {
      if (name) {
        // One recognizer may reject a movement before another accepts it.
        this.#rejectedIds.delete(id);
        this.#acceptedIds.add(id);
        this.#recordResponse(name);
      } else {
        this.#rejectedIds.add(id);
        this.#renderPrompt(createElement("span.pill.warn", {}, formatMessage(reason)));
      }
    }
  }

  getScores() {
    const correctCount = this.#responses.filter((name, index) => name === this.#prompts[index]).length;
    const responseCount = this.#responses.length;
    return {
      Asked: `${responseCount} of ${PROMPT_COUNT}`,
      Accuracy: responseCount ? formatPercent(correctCount / responseCount) : "–",
      "Wrong or skipped": String(responseCount - correctCount),
      "Rejected movements": String(this.#rejectedIds.size),
    };
  }

  #recordResponse(name) {
    if (this.isFinished) return;
    const expected = this.#prompts[this.#responses.length];
    this.#responses.push(name);
    this.#renderPrompt(
      name &&
        (name === expected
          ? createElement("span.pill.success", {}, `The last ${name} was right`)
          : createElement("span.pill.error", {}, `The last was ${name}, not ${expected}`)),
    );
  }

  #renderPrompt(feedback) {
    setChildren(
      this.#promptElement,
      createElement("span.muted", {}, this.#verb),
      createElement("strong", {}, this.#prompts[this.#responses.length]),
      feedback,
    );
  }
}
