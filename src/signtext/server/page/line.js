// One line of a transcript, as a value that is never changed in place.
//
// A line has a segment's fields, with `signs` and their `spans` in place of `glosses`. `confirmed`
// lists the parts that a person typed or ticked: "text", "signs" or both. Only those are saved as
// training labels. `guess` is the text that it came with, and `retimed` says that a person set its
// span.

const UNCLEAR = "[unclear]";
export const SHORTEST_SECONDS = 0.04;

const words = (text) => text.split(/[\s\x00-\x1f\x7f-\x9f]+/).filter(Boolean);
const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");
export const overlap = (a, b) => Math.min(a.end, b.end) - Math.max(a.start, b.start);
export const typedSigns = (typed) => words(typed.toUpperCase());

export function fromSegment({ glosses = [], ...segment }) {
  const blank = { text: "", confidence: 0, sure: false, alternatives: [], doubt: null, confirmed: [] };
  const signs = glosses.flatMap(({ gloss }) => words(gloss));
  const spans = glosses.map(({ start, end, confidence }) => ({ start, end, confidence }));
  return { ...blank, ...segment, id: newId(), guess: segment.text ?? "", signs, spans, retimed: false };
}

export function fromCorrection({ start, end, text, glosses, recognised_spans }) {
  const confirmed = [text && "text", glosses.length && "signs"].filter(Boolean);
  const spans = recognised_spans.map(([start, end]) => ({ start, end, confidence: 1 }));
  return { ...fromSegment({ start, end, confirmed }), text: text ?? "", signs: glosses, spans };
}

// What is shown. The list, the caption and the downloads all read these.

export const isConfirmed = (line, part) => line.confirmed.includes(part);
export const isClear = (line) => line.sure || isConfirmed(line, "text");
export const shownText = (line) => (isClear(line) ? words(line.text).join(" ") : UNCLEAR);
export const isUnclear = (line) => shownText(line).includes(UNCLEAR);

/** A line whose text was emptied stays in the list, to be typed in, but is in no download. */
export const isEmpty = (line) => !shownText(line) && !(isConfirmed(line, "signs") && line.signs.length);

/** `signsClear` keeps sure signs in view where a split has left them without words. */
const showsSigns = (line) => isClear(line) || isConfirmed(line, "signs") || Boolean(line.signsClear);

export function shownSigns(line) {
  if (isEmpty(line)) return [];
  return showsSigns(line) ? line.signs : line.signs.map(() => UNCLEAR);
}

const isTimed = (line) => line.signs.length === line.spans.length;

/** Signs whose own times are unknown share one gloss, which spans the line. */
function glosses(line, signs) {
  const sure = isConfirmed(line, "signs") ? { confidence: 1 } : {};
  if (isTimed(line)) return signs.map((gloss, at) => ({ gloss, ...line.spans[at], ...sure }));
  const { start, end, confidence } = line;
  return signs.length ? [{ gloss: signs.join(" "), start, end, confidence, ...sure }] : [];
}

/** As JSON has it: an unclear line keeps its guess, beside `sure`. */
export function toSegment(line) {
  const { start, end, confidence, sure, alternatives, doubt, confirmed } = line;
  return {
    ...{ start, end, text: words(line.text).join(" "), confidence, sure, alternatives, doubt },
    ...(isConfirmed(line, "text") && { sure: true, confidence: 1, alternatives: [], doubt: null }),
    ...(confirmed.length && { confirmed }),
    glosses: glosses(line, line.signs),
  };
}

/** As every other format has it. */
export const toShownSegment = (line) => ({
  ...toSegment(line),
  text: shownText(line),
  sure: true,
  glosses: glosses(line, shownSigns(line)),
});

/** As the corpus takes it, or null if it has nothing to learn from. */
export function toCorrection(line) {
  const text = (isConfirmed(line, "text") && !isUnclear(line) && shownText(line)) || null;
  const legible = !line.signs.some((sign) => sign.toLowerCase() === UNCLEAR);
  const signs = isConfirmed(line, "signs") && legible ? line.signs : [];
  if (!text && !signs.length) return null;
  const { start, end, spans } = within(line, line.start, line.end);
  const recognised_spans = signs.length && isTimed(line) ? spans.map((span) => [span.start, span.end]) : [];
  return { start, end, text, glosses: signs, recognised_spans };
}

// Edits. Each returns a new line.

const confirming = (line, part) => ({ ...line, confirmed: [...new Set([...line.confirmed, part])].sort() });

export function withText(line, text) {
  // The model's sureness was about its own words.
  const changed = text === line.text ? {} : { text, sure: false };
  return confirming({ ...line, ...changed }, "text");
}

export const withSigns = (line, typed) => confirming({ ...line, signs: typedSigns(typed) }, "signs");

export const withConfirmation = (line, ticked) => ({ ...line, confirmed: ticked ? ["signs", "text"] : [] });

/** The line over another span. If that leaves a sign outside, the signs' own times are dropped. */
export function within(line, start, end) {
  const spans = line.spans.map((span) => ({
    ...span,
    start: Math.max(start, span.start),
    end: Math.min(end, span.end),
  }));
  return { ...line, start, end, spans: spans.every((span) => span.start <= span.end) ? spans : [] };
}

export const retimed = (line, start, end) => ({ ...within(line, start, end), retimed: true });

/** Two lines that meet at `time`. The text parts at `caret` or, without one, in proportion. */
export function split(line, time, caret) {
  const share = (time - line.start) / (line.end - line.start);
  const inProportion = (count) => Math.min(Math.max(Math.round(count * share), 1), Math.max(count - 1, 1));
  const parted = (items, at = inProportion(items.length)) => [items.slice(0, at), items.slice(at)];
  const texts = caret ? parted(line.text, caret).map(words) : parted(words(line.text));
  const earlier = line.spans.filter((span) => span.start + span.end < 2 * time).length;
  const signs = parted(line.signs, isTimed(line) ? earlier : undefined);
  const spans = parted(line.spans, earlier);
  const edges = [line.start, time, line.end];
  return [line.id, newId()].map((id, half) => {
    const text = texts[half].join(" ");
    // A half that got no words is unclear, not emptied.
    const confirmed = line.confirmed.filter((part) => part !== "text");
    const unsaid = !text && { sure: false, confirmed, signsClear: showsSigns(line) };
    const parts = { id, text, signs: signs[half], spans: spans[half], alternatives: [], guess: "" };
    return retimed({ ...line, ...parts, ...unsaid }, edges[half], edges[half + 1]);
  });
}

/** Joining never passes a guess off as sure, and never hides what was clear. */
export function join(first, second) {
  const both = [first, second];
  const sure = both.some(isClear);
  const signsClear = both.some(showsSigns);
  return {
    ...first,
    end: Math.max(first.end, second.end),
    text: words(both.map((line) => (sure ? shownText(line) : line.text)).join(" ")).join(" "),
    signs: both.flatMap((line) => (signsClear ? shownSigns(line) : line.signs)),
    spans: both.every(isTimed) ? both.flatMap((line) => (isEmpty(line) ? [] : line.spans)) : [],
    confidence: Math.min(first.confidence, second.confidence),
    confirmed: first.confirmed.filter((part) => isConfirmed(second, part)),
    ...{ sure, signsClear, alternatives: [], guess: "", retimed: true },
  };
}

/** A saved correction, with the model's reading of the parts that nobody confirmed. */
export function completed(saved, read) {
  const { text, sure, confidence, alternatives, doubt, guess, signs, spans } = within(read, saved.start, saved.end);
  return {
    ...saved,
    ...{ confidence, alternatives, doubt, guess, sure: sure && (!saved.text || saved.text === text) },
    ...(!isConfirmed(saved, "text") && { text }),
    ...(!isConfirmed(saved, "signs") && { signs, spans }),
  };
}
