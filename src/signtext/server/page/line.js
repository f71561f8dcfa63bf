// One line of the transcript: what the model read, and what the user made of it.

import { $, clock, element, sentence } from "./dom.js";

const UNCLEAR = "[unclear]";

export class Line {
  element = $("line").content.firstElementChild.cloneNode(true);
  #part = (name) => this.element.querySelector(`.${name}`);

  constructor(segment, { onJump, onChange }) {
    this.segment = segment;
    const part = this.#part;
    const changed = () => {
      this.#show();
      onChange();
    };
    part("time").textContent = clock(segment.start);
    part("text").value = segment.text;
    part("signs").value = segment.glosses.map((sign) => sign.gloss).join(" ");
    part("jump").onclick = () => onJump(this);
    this.element.onclick = ({ target }) => {
      if (!target.closest("button, label")) onJump(this);
    };
    for (const name of ["text", "signs"]) {
      part(`${name}-right`).onchange = changed;
      part(name).oninput = () => {
        part(`${name}-right`).checked = part(name).value.trim() !== "";
        changed();
      };
    }
    const guesses = [segment.text, ...segment.alternatives].filter(Boolean);
    const reason = segment.doubt ? `${sentence(segment.doubt)} ` : "";
    part("reason").textContent = `${reason}Best guess first:`;
    part("doubt").hidden = segment.sure || !guesses.length;
    for (const guess of guesses) {
      const button = part("guesses").appendChild(element("button", guess));
      button.onclick = () => {
        part("text").value = guess;
        part("text-right").checked = true;
        onJump(this);
        changed();
      };
    }
    this.#show();
  }

  set open(open) {
    this.element.classList.toggle("open", open);
    this.#part("jump").ariaExpanded = open;
  }

  /** The text that the user vouches for, or "". */
  get confirmedText() {
    return this.#confirmed("text");
  }

  get shown() {
    return this.confirmedText || (this.segment.sure ? this.segment.text : UNCLEAR);
  }

  /** As subtitles take it: a corrected line is sure, and keeps no sign that might contradict it. */
  get corrected() {
    const { segment, confirmedText: text } = this;
    const signs = this.#confirmedSigns;
    let glosses = text && text !== segment.text ? [] : segment.glosses;
    if (signs.length) {
      const spans = signs.length === segment.glosses.length ? segment.glosses : [segment];
      const timed = signs.length === spans.length ? signs : [signs.join(" ")];
      glosses = timed.map((gloss, at) => ({ gloss, start: spans[at].start, end: spans[at].end, confidence: 1 }));
    }
    const vouched = text ? { text, sure: true, confidence: 1, alternatives: [], doubt: null } : {};
    return { ...segment, ...vouched, glosses };
  }

  /** As the corpus takes it. */
  get correction() {
    const { start, end, glosses } = this.segment;
    const recognised_spans = glosses.map((sign) => [sign.start, sign.end]);
    return { start, end, text: this.confirmedText, glosses: this.#confirmedSigns, recognised_spans };
  }

  get #confirmedSigns() {
    return this.#confirmed("signs").toUpperCase().split(/\s+/).filter(Boolean);
  }

  #confirmed(name) {
    return this.#part(`${name}-right`).checked ? this.#part(name).value.trim() : "";
  }

  #show() {
    const { segment, confirmedText: text } = this;
    const state = text ? (text === segment.text ? "Confirmed" : "Corrected") : segment.sure ? "Sure" : "Not sure";
    this.#part("shown").textContent = this.shown;
    this.#part("badge").textContent = state;
    this.element.classList.toggle("unsure", !text && !segment.sure);
  }
}
