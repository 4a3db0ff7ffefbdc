// Requests to the server. A failure is an Error with a message for the user, and any `status`.

const MAX_UPLOAD_MB = 32;
export const [NOT_FOUND, OUTDATED] = [404, 409];
const NEAREST = 6;
const headers = { Authorization: `Bearer ${new URLSearchParams(location.search).get("token")}` };

async function call(path, options) {
  let response;
  try {
    response = await fetch(`/api/models${path}`, { ...options, headers });
  } catch {
    throw new Error("The server does not answer. Is facerec serve still running?");
  }
  if (response.status === 403) {
    throw new Error("The server was started again. Open the new address that it printed.");
  }
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

const pathOf = (model) => `/${encodeURIComponent(model)}`;

export const listModels = () => call("");

export const details = (model) => call(pathOf(model));

export const versionOf = (model) => call(`${pathOf(model)}/version`);

export async function explain(model, file, rate) {
  if (file.size > MAX_UPLOAD_MB * 2 ** 20) {
    throw new Error(`${file.name}: is over ${MAX_UPLOAD_MB} MB, the limit`);
  }
  const body = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name}: cannot be read; give one image file`);
  });
  const query = new URLSearchParams({ name: file.name, nearest: NEAREST });
  if (rate) query.set("false_accept", rate);
  else if (rate === "") query.set("always_name", 1);
  return call(`${pathOf(model)}/explain?${query}`, { method: "POST", body });
}

// Scores mean something only to the version of the model that gave them. Another refuses them.
export async function decode({ model, version }, scores) {
  const body = JSON.stringify({ scores, version });
  return (await call(`${pathOf(model)}/decode`, { method: "POST", body })).image;
}

// Runs one job at a time, and of those that wait only the newest. So answers come in the order
// of their questions, and a dragged slider builds no queue. `busy` has aria-busy meanwhile.
export function inTurn(busy, onError) {
  let waiting = null;
  return async (job) => {
    waiting = job;
    if (busy.getAttribute("aria-busy")) return;
    busy.setAttribute("aria-busy", "true");
    while (waiting) {
      const next = waiting;
      waiting = null;
      await next().catch(onError);
    }
    busy.removeAttribute("aria-busy");
  };
}
