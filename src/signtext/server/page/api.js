// The server's routes.

import { isReadable } from "./dom.js";

export const UNREACHABLE = "the connection to the server was lost; check that it is running and try again";

// The token leaves the address bar at once, so that it is not copied with the link.
if (location.hash.startsWith("#token=")) {
  sessionStorage.setItem("token", location.hash.slice("#token=".length));
  history.replaceState(null, "", location.pathname);
}
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());
const token = sessionStorage.getItem("token");
const headers = token ? { Authorization: `Bearer ${token}` } : {};

function refusal(status, body) {
  try {
    return new Error(JSON.parse(body).detail);
  } catch {
    return new Error(`the server answered with status ${status}`);
  }
}

/** A browser reports a file that it can no longer read as it does a lost connection. */
async function whyUnsent(file) {
  if (await isReadable(file)) return UNREACHABLE;
  return `${file.name} was moved, renamed or changed; choose it again, and your edits will stay`;
}

async function call(path, body, file) {
  const method = body ? "POST" : "GET";
  const response = await fetch(`api/${path}`, { method, headers, body }).catch(async () => {
    throw new Error(await whyUnsent(file));
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

const named = (file) => new URLSearchParams({ name: file.name });

export const describeModel = async () => (await call("model")).json();

export const transcript = async (format, input, segments) =>
  (await call(`transcripts/${format}`, JSON.stringify({ input, segments }))).blob();

export const readTranscript = async (file) => (await call(`segments?${named(file)}`, file, file)).json();

export async function saveCorrections(file, lines, withdrawn) {
  const body = new Blob([JSON.stringify({ keep_video: true, lines, withdrawn }), "\n", file]);
  return (await call(`corrections?${named(file)}`, body, file)).json();
}

/** Calls `onEvent` with each of the server's events, and with "uploading" before them. */
export function translate(file, onEvent) {
  // Unlike fetch, this reports how far an upload has come.
  const request = new XMLHttpRequest();
  let read = 0;
  let ended = false;
  let aborted = false;
  let job;

  function report(event) {
    if (ended) return;
    job ??= event.job;
    ended = ["done", "error", "cancelled"].includes(event.event);
    onEvent(event);
  }

  function readLines() {
    if (request.status !== 200) return;
    const text = request.responseText;
    for (let end; (end = text.indexOf("\n", read)) >= 0; read = end + 1) {
      report(JSON.parse(text.slice(read, end)));
    }
  }

  request.upload.onprogress = ({ loaded, total }) => {
    if (!read) report({ event: "uploading", share: loaded / (total || 1) });
  };
  request.onprogress = request.onload = readLines;
  request.onloadend = async () => {
    // A browser may go on reading an answer that it gave up on, so the server would not notice.
    if (job && !ended) fetch(`api/jobs/${job}`, { method: "DELETE", headers, keepalive: true }).catch(() => {});
    if (aborted) return report({ event: "cancelled" });
    const refused = request.status >= 400 && refusal(request.status, request.responseText);
    report({ event: "error", detail: refused ? refused.message : await whyUnsent(file) });
  };
  request.onabort = () => (aborted = true);
  request.open("POST", `api/translations?${named(file)}`);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  request.send(file);
  return request;
}
