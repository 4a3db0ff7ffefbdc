// The choice of model, the watch on the server, and images that are dropped or pasted anywhere.

import { details, listModels, NOT_FOUND, versionOf } from "./api.js";
import { element } from "./dom.js";
import { makePanel } from "./panel.js";

const CHECK_EVERY_MS = 2000;
const main = document.querySelector("main");
const panels = new Map(); // promises, by the model's name
let chosen;
let isChecking = false;

const problemOf = (error) => element("p", { class: "problem", role: "alert" }, error.message);

function panelOf(name) {
  if (!panels.has(name)) {
    const panel = details(name).then((model) => makePanel(model, check));
    panel.catch(() => panels.delete(name)); // so that choosing it again tries again
    panels.set(name, panel);
  }
  return panels.get(name);
}

// Keeps the panel on show in step with the server, which may stop, return or load a new model.
async function check() {
  if (isChecking || !chosen) return;
  isChecking = true;
  const name = chosen;
  const panel = await panels.get(name)?.catch(() => null);
  try {
    const version = await versionOf(name);
    if (!panel) await choose(chosen);
    else if (version === panel.version) panel.resume();
    else await renew(name, panel);
  } catch (error) {
    if (error.status === NOT_FOUND) location.reload(); // it has come back with other models
    else panel?.suspend(error);
  }
  isChecking = false;
}

async function renew(name, earlier) {
  const panel = makePanel(await details(name), check);
  panels.set(name, Promise.resolve(panel));
  const scrolled = scrollY;
  earlier.root.replaceWith(panel.root);
  panel.succeed(earlier);
  scrollTo({ top: scrolled });
}

async function choose(name) {
  chosen = name;
  main.replaceChildren(element("p", { class: "waiting", role: "status" }, `Preparing ${name}…`));
  const content = await panelOf(name).then((panel) => panel.root, problemOf);
  if (chosen === name) main.replaceChildren(content);
}

async function take(event, files) {
  if (!files.length) return;
  event.preventDefault();
  const copy = [...files]; // the list is emptied once the event is over
  (await panels.get(chosen))?.open(copy);
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("dropping"));
addEventListener("drop", (event) => {
  event.preventDefault(); // or a dropped link would take the page away
  document.body.classList.remove("dropping");
  take(event, event.dataTransfer.files);
});
addEventListener("paste", (event) => take(event, event.clipboardData.files));
addEventListener("focus", check); // the user may be back from training
setInterval(() => document.hidden || check(), CHECK_EVERY_MS);

try {
  const names = await listModels();
  for (const name of names) {
    const radio = element("input", { type: "radio", name: "model" });
    radio.checked = name === names[0];
    radio.onchange = () => choose(name);
    document.getElementById("models").append(element("label", {}, radio, name));
  }
  await choose(names[0]);
  if (names.length > 1) panelOf(names[1]); // the demo's faces train while the user draws
} catch (error) {
  main.replaceChildren(problemOf(error));
}
