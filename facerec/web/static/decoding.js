// The two cards that turn scores back into an image. Each returns a function that takes a match.

import { decode, inTurn } from "./api.js";
import { element, percent, picture, showIn, whole } from "./dom.js";

const FIRST_COUNT = 10;
const REACH = 4; // of a slider, in standard deviations

export function makeReconstruction(part, model, onError) {
  const run = inTurn(part.reconstruction, onError);
  const slider = part.count;
  slider.max = model.n_components;
  slider.value = Math.min(FIRST_COUNT, model.n_components);
  let match;

  function redraw() {
    const count = match ? slider.valueAsNumber : 0;
    const asked = match;
    const share = model.explained_variance_ratio.slice(0, count).reduce((a, b) => a + b, 0);
    part.variance.textContent = match
      ? `${whole(count)} of ${whole(model.n_components)} components: ${percent(share)} of the ` +
        `training images' variance. The image has ${whole(model.size[0] * model.size[1])} pixels.`
      : "Give the model an image, then move ℓ to rebuild it from more and more components.";
    run(async () => {
      const image = await decode(model, asked?.scores.slice(0, count) ?? []);
      if (asked !== match) return;
      part.kept.textContent = count ? `From ℓ = ${count}` : "The mean";
      showIn(part.rebuilt, image, `The image from ${count} components`);
    });
  }

  slider.oninput = redraw;
  return (next) => {
    match = next;
    slider.disabled = !match;
    showIn(part.original, match?.seen, "The image as the model sees it");
    redraw();
  };
}

export function makeMixer(part, model, onError) {
  const run = inTurn(part.mixer, onError);
  const name = model.kind === "faces" ? "Eigenface" : model.handwriting ? "Eigendigit" : "Eigenimage";
  part.basis.textContent = `${name}s`;
  let match, scores;

  const rows = model.eigenimages.map((image, at) => {
    const slider = element("input", { type: "range", min: -REACH, max: REACH, step: 0.1 });
    slider.setAttribute("aria-label", `${name} ${at + 1}`);
    slider.oninput = () => {
      scores[at] = slider.valueAsNumber * model.deviations[at];
      redraw();
    };
    const value = element("span", { class: "value" });
    const title = element("span", {}, `${at + 1} · ${percent(model.explained_variance_ratio[at])}`);
    part.sliders.append(element("div", { class: "slider" }, picture(image), title, value, slider));
    return { slider, value };
  });

  function redraw() {
    rows.forEach(({ slider, value }, at) => {
      const deviations = scores[at] / model.deviations[at];
      slider.value = deviations;
      value.textContent = `${deviations < -0.05 ? "−" : "+"}${Math.abs(deviations).toFixed(1)} σ`;
    });
    run(async () => {
      showIn(part.mixed, await decode(model, scores), "The image that the sliders make");
    });
  }

  function startFrom(start) {
    scores = start ? [...start.scores] : rows.map(() => 0);
    redraw();
  }

  part["to-mean"].onclick = () => startFrom(null);
  part["to-image"].onclick = () => startFrom(match);
  return (next) => {
    match = next;
    part["to-image"].disabled = !match;
    startFrom(match);
  };
}
