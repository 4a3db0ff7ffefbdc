// The answer: the photo with its boxes, the label, and the nearest training images.

import { element, picture, shape, showIn } from "./dom.js";

const NOTHING = {
  "no-face": ["no face", "No face was found. Faces in profile and very small ones are missed."],
  "no-ink": ["no ink", "The image is blank."],
  "several-digits": ["no digit", "The image shows several marks, but none could be read."],
};

const nameOf = (match) => (match.label ?? "unknown") + (match.unsure ? "?" : "");

const figure = (distance) =>
  distance.toLocaleString("en", { maximumSignificantDigits: distance < 1000 ? 3 : 4 });

// A name may break after an underscore or a hyphen, as well as at a space, but not inside a word.
const wordsOf = (name) => name.split(/(?<=[_\s-])/);
const breakable = (name) => wordsOf(name).flatMap((word) => [word, element("wbr")]);

export const summaryOf = ({ matches, lines }) =>
  lines.join(" / ") || matches.map((match) => NOTHING[match.reason]?.[0] ?? nameOf(match)).join(", ");

function wordsFor(match) {
  if (!match) return ["", "Nothing has been asked yet."];
  if (match.reason in NOTHING) return NOTHING[match.reason];
  if (match.label === null) {
    return ["unknown", "It is not close enough to anyone whom the model knows, so it gets no name."];
  }
  if (match.unsure) return [nameOf(match), "It is unlike every training digit, and may be no digit at all."];
  return [match.label, `Its nearest training image with this label is ${figure(match.distance)} away.`];
}

// `lines` is what a whole page says. The label then shows that, and the rest is about one digit.
function showMatch(part, match, lines = []) {
  let [label, why] = wordsFor(match);
  if (lines.length) [label, why] = [lines.join("\n"), `The digit on show is read as ${match.label}. ${why}`];
  part.label.replaceChildren(...(label ? breakable(label) : []));
  part.label.style.setProperty("--letters", Math.max(1, ...wordsOf(label).map((word) => word.length)));
  part.label.classList.toggle("lines", lines.length > 2);
  part.guess.replaceChildren(...(match?.best_guess ? breakable(`Best guess: ${match.best_guess}`) : []));
  part.why.replaceChildren(...breakable(why));
  part.echo.textContent = part.label.textContent; // on a phone the answer is out of sight of the pad
  part.label.classList.toggle("none", Boolean(match?.reason || (match?.unsure && !lines.length)));
  part.label.classList.toggle("short", Boolean(match?.label) && label.length < 3);
  showIn(part.seen, match?.seen, "The image as the model sees it");
  part.neighbours.hidden = !match?.nearest;
  part.nearest.replaceChildren(
    ...(match?.nearest ?? []).map((near) =>
      element(
        "li",
        { class: near.label === match.label ? "same" : "", title: near.file ?? near.label },
        element("div", { class: "frame" }, picture(near.image, near.file ?? "")),
        element("b", {}, near.label),
        element("span", {}, figure(near.distance)),
      ),
    ),
  );
}

function boxOf(match, at, { size: [width, height], lines }) {
  const [left, top, right, bottom] = match.box;
  const box = element("div", { class: match.reason || match.unsure ? "box none" : "box" });
  // On a page, a tag would cover the next line. The transcript gives the readings instead.
  if (lines.length) box.classList.add("mark");
  else box.append(element("span", { "data-number": at + 1 }, element("b", {}, nameOf(match))));
  Object.assign(box.style, {
    left: `${(100 * left) / width}%`,
    top: `${(100 * top) / height}%`,
    width: `${(100 * (right - left)) / width}%`,
    height: `${(100 * (bottom - top)) / height}%`,
  });
  return box;
}

// A blank page of the same shape, with each reading where its handwriting is.
function transcriptOf({ matches, size }) {
  const heights = matches.map(({ box }) => box[3] - box[1]).sort((a, b) => a - b);
  const readings = matches.map(({ box: [left, top, right, bottom], label, unsure }) => {
    const place = { x: (left + right) / 2, y: bottom, class: unsure ? "none" : "" };
    return shape("text", place, unsure ? "?" : label);
  });
  const sheet = { viewBox: `0 0 ${size.join(" ")}`, "font-size": 1.1 * heights[heights.length >> 1] };
  return [shape("svg", { ...sheet, "aria-hidden": true }, ...readings), readings];
}

function offerCopy(part, text) {
  part.copy.hidden = !text;
  part.copy.textContent = "Copy the text";
  part.copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      part.copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(part.label);
      part.copy.textContent = "Selected: now copy it";
    }
  };
}

// `result` is the reply of /explain, or null. The face numbered `first` from 0 is on show to begin
// with. `onSelect` gets each match that comes on show, if it has scores, and its number.
export function showAnswer(part, result, first, onSelect) {
  const matches = result?.matches ?? [];
  const boxes = matches.filter((match) => match.box).map((match, at) => boxOf(match, at, result));
  const [transcript, readings] = result?.lines.length ? transcriptOf(result) : ["", []];
  const buttons = (matches.length > 1 ? matches : []).map((match, at) =>
    element("button", {}, picture(match.seen), element("span", {}, result.lines.length ? "" : `${at + 1}: `, ...breakable(nameOf(match)))),
  );

  function select(chosen) {
    buttons.forEach((button, at) => button.setAttribute("aria-pressed", at === chosen));
    for (const marks of [boxes, readings]) {
      marks.forEach((mark, at) => mark.classList.toggle("chosen", at === chosen));
    }
    showMatch(part, matches[chosen], result?.lines);
    onSelect(matches[chosen]?.scores ? matches[chosen] : null, chosen);
  }

  for (const choices of [boxes, readings, buttons]) {
    choices.forEach((choice, at) => (choice.onclick = () => select(at)));
  }
  part.faces.replaceChildren(...buttons);
  part.photo.replaceChildren(...(result ? [picture(result.preview, "Your image"), ...boxes] : []));
  part.transcript.replaceChildren(transcript);
  if (result) part.photo.closest(".panel").style.setProperty("--shape", result.size[0] / result.size[1]);
  offerCopy(part, result?.lines.join("\n"));
  part.photo.hidden = !result;
  part.target.hidden = Boolean(result);
  part.warnings.textContent = result?.warnings.map((text) => `Warning: ${text}.`).join(" ") ?? "";
  select(first < matches.length ? first : 0);
}
