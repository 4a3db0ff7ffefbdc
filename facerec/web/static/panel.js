// One model's part of the page: the ways to give it an image, and the cards that answer.

import { showAnswer, summaryOf } from "./answer.js";
import { explain, inTurn, OUTDATED } from "./api.js";
import { makeMixer, makeReconstruction } from "./decoding.js";
import { element, fileOf, percent, picture, whole } from "./dom.js";
import { makeMap } from "./map.js";
import { makePad } from "./pad.js";

const RATES = [0.001, 0.01, 0.05, 0.1, 0.2];
const USUAL_RATE = 0.05;
const PHONE = matchMedia("(width < 44rem)");

// `checkServer` is called when a request fails, or meets a newer version of the model.
export function makePanel(model, checkServer) {
  const root = document.getElementById("panel").content.firstElementChild.cloneNode(true);
  const part = Object.fromEntries(
    [...root.querySelectorAll("[data-part]")].map((node) => [node.dataset.part, node]),
  );
  const run = inTurn(part.answer, complain);
  const cards = [makeMap(part.map, part.legend, model)];
  if (model.eigenimages.length) {
    cards.push(makeReconstruction(part, model, complain), makeMixer(part, model, complain));
  }
  let images = []; // each has a `file`, the `face` that is chosen in it, and a `button`
  let showsPage = false; // a picture of several digits, which was not drawn on the pad
  let current = null; // the newest question; the answer to any other is dropped
  let isSuspended = false; // the server is away

  function complain(error) {
    if (error.status !== OUTDATED) part.problem.textContent = error.message;
    checkServer();
  }

  function show(image, result, error) {
    part.problem.textContent = "";
    if (error) complain(error);
    showAnswer(part, result, image?.face ?? 0, (match, at) => {
      if (result) image.face = at;
      cards.forEach((card) => card(match));
    });
    if (error) part.why.textContent = "";
    showsPage = result?.lines.length > 0 && image.file.name !== "drawing";
    placePhoto();
  }

  async function answerFor(image) {
    const [result, error] = await explain(model.model, image.file, question().rate).then(
      (reply) => [reply],
      (failure) => [null, failure],
    );
    image.button.lastChild.textContent = result ? summaryOf(result) : "no answer";
    return [result, error];
  }

  // Shows the answer for one image, and then fills in those of `others` on their buttons.
  function ask(image, others = [], onShown = () => {}) {
    const question = (current = { image });
    images.forEach(({ button }) => button.setAttribute("aria-pressed", button === image.button));
    run(async () => {
      const [result, error] = await answerFor(image);
      if (question !== current) return;
      if (result && result.version !== model.version) return checkServer();
      show(image, result, error);
      onShown();
      for (const other of others) {
        if (question === current && other !== image) await answerFor(other);
      }
    });
  }

  const unanswered = () => images.filter(({ button }) => !button.lastChild.textContent);

  function take(files, onShown) {
    part.news.hidden = true;
    images = files.map((file) => {
      const button = element("button", {}, element("span", {}, file.name), element("b"));
      const image = { file, button, face: 0 };
      button.onclick = () => ask(image, unanswered());
      return image;
    });
    part.files.replaceChildren(...(images.length > 1 ? images.map(({ button }) => button) : []));
    if (images.length) ask(images[0], images, onShown);
  }

  function open(files) {
    // On a phone the answer lies below the samples, and it grows when it arrives.
    const reveal = () => part.answer.scrollIntoView({ block: PHONE.matches ? "start" : "nearest" });
    wipePad();
    take(files, reveal);
    reveal();
  }

  function clear() {
    current = null;
    wipePad();
    take([]);
    show();
  }

  // A phone has no room for the photo beside its answer, so the photo goes into the answer's card.
  // So does a page of digits, since the pad has its place.
  function placePhoto() {
    if (part.stage.hidden ? showsPage : PHONE.matches) part.transcript.before(part.photo);
    else part.stage.append(part.photo);
    part.transcript.hidden = !showsPage;
  }

  // Goes on from where the panel of an earlier version of the model was.
  function succeed(earlier) {
    const { files, rate, drawing } = earlier.question();
    if ([...part.rate.options].some((option) => option.value === rate)) part.rate.value = rate;
    part.pad.getContext("2d").drawImage(drawing, 0, 0);
    take(files);
    part.news.hidden = false;
  }

  // No answer stays on show while the server is away, since another model may come back.
  function suspend(error) {
    if (!isSuspended) show();
    isSuspended = true;
    if (part.problem.textContent !== error.message) part.problem.textContent = error.message;
    images.forEach(({ button }) => (button.lastChild.textContent = ""));
  }

  function resume() {
    if (!isSuspended) return;
    isSuspended = false;
    show();
    if (current) ask(current.image, images);
  }

  const askAboutDrawing = () => take([fileOf(part.pad.toDataURL(), "drawing")]);
  const wipePad = makePad(part.pad, part.pen, askAboutDrawing, clear);
  part.clear.onclick = clear;
  part.dismiss.onclick = () => (part.news.hidden = true);
  part.choose.onclick = () => part.file.click();
  part.file.onchange = () => {
    if (part.file.files.length) open([...part.file.files]);
    part.file.value = ""; // so that the same file can be chosen again
  };
  part.rate.onchange = () => {
    images.forEach(({ button }) => (button.lastChild.textContent = ""));
    if (current) ask(current.image, images);
  };
  PHONE.addEventListener("change", placePhoto);

  fitToModel(root, part, model);
  offerRates(part, model);
  offerSamples(part, model, open);
  placePhoto();
  show();
  const question = () => ({
    files: images.map(({ file }) => file),
    rate: part.strictness.hidden ? null : part.rate.value, // null if the user had no choice
    drawing: part.pad,
  });
  return { root, open, succeed, suspend, resume, question, version: model.version };
}

function fitToModel(root, part, model) {
  const [width, height] = model.size;
  const labels = `${whole(model.labels.length)} label${model.labels.length > 1 ? "s" : ""}`;
  root.classList.add(`of-${model.kind}`);
  root.classList.toggle("of-whole-photos", model.detect);
  root.style.setProperty("--frame", `${width} / ${height}`);
  part.about.textContent =
    `Method ${model.method} · ${whole(model.n)} training images of ${width}×${height} pixels · ` +
    `${labels} · ℓ = ${whole(model.n_components)}, with ${percent(model.explained_variance)} of the variance`;

  const hasPad = model.handwriting && !model.crop;
  part.invitation.textContent = hasPad ? "Draw a digit or a number" : `Drop in ${model.kind === "faces" ? "a photo" : "an image"}`;
  part.drawing.hidden = !hasPad;
  part.stage.hidden = hasPad;
  if (model.crop) {
    part.framing.textContent = `This model looks at the box ${model.crop.join(", ")} of each image.`;
  } else if (model.kind === "faces" && !model.detect) {
    part.framing.textContent =
      "This model takes the whole image as one face. One trained with --detect finds faces.";
  }
  part.reconstruction.hidden = part.mixer.hidden = !model.eigenimages.length;
  part["no-pictures"].hidden = model.eigenimages.length > 0;
}

function offerRates(part, model) {
  const rates = RATES.filter((rate) => rate >= (model.least_false_accept ?? 1));
  part.rate.append(
    ...rates.map((rate) => new Option(`about ${percent(rate)}`, rate)),
    new Option("all of them", ""),
  );
  part.rate.value = rates.find((rate) => rate >= USUAL_RATE) ?? "";
  part.strictness.hidden = !rates.length;
  part.uncalibrated.hidden = rates.length > 0 || model.kind !== "faces";
}

function offerSamples(part, model, open) {
  const isKnown = (sample) => model.kind !== "faces" || model.labels.includes(sample.label);
  const groups = [
    [model.kind === "faces" ? "Test photos of people it knows" : "Or try a test digit", true],
    ["People not among its labels", false],
  ];
  for (const [title, known] of groups) {
    const buttons = model.samples
      .filter((sample) => isKnown(sample) === known)
      .map(({ label, image }) => {
        const button = element("button", { "aria-label": `Sample ${label}` }, picture(image), label);
        button.onclick = () => open([fileOf(image, `sample ${label}`)]);
        return button;
      });
    if (buttons.length) part.samples.append(element("h3", {}, title), element("div", {}, ...buttons));
  }
}
