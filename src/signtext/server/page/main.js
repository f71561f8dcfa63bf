// From a file or a recording to a transcript, its download and its corrections.

import { showModel } from "./about.js";
import * as api from "./api.js";
import { record } from "./camera.js";
import { $, counted, sentence } from "./dom.js";
import { Line } from "./line.js";
import { Player } from "./player.js";

let model, file, request;
let lines = [];
let unsaved = false;
const player = new Player(showCaption);

function showCaption(time) {
  // A video's clock may land a hair before the time that it was sent to.
  const current = lines.findLast(({ segment }) => segment.start - 0.01 <= time && time <= segment.end);
  $("caption").textContent = current?.shown ?? "";
  for (const line of lines) line.element.ariaCurrent = line === current;
}

/** `share` is how far the work has come: NaN if unknown, and left out once it has ended. */
function showStatus(text, share) {
  if ($("status").textContent !== text) $("status").textContent = text;
  $("progress").hidden = $("cancel").hidden = share === undefined;
  if (Number.isFinite(share)) $("progress").value = share;
  else $("progress").removeAttribute("value");
}

function showProblem(text) {
  $("problem").textContent = text && `Something went wrong: ${text}.`;
  if (text) $("problem").scrollIntoView({ block: "nearest" });
}

const reporting = (action) => async (...given) => {
  showProblem("");
  try {
    await action(...given);
  } catch (error) {
    showProblem(error.message);
  }
};

const confirmedLines = () => lines.filter((line) => line.confirmedText);

function refresh() {
  $("saved").textContent = "";
  $("download").disabled = !lines.length;
  $("save").disabled = !confirmedLines().length;
  player.show();
}

function jumpTo(chosen) {
  for (const line of lines) line.open = line === chosen;
  player.seek(chosen.segment.start);
}

function addLine(segment) {
  const onChange = () => {
    unsaved = true;
    refresh();
  };
  const line = new Line(segment, { onJump: jumpTo, onChange });
  lines.push(line);
  $("lines").append(line.element);
  line.open = lines.length === 1;
  refresh();
  return line;
}

const ON_EVENT = {
  uploading: ({ share }) => showStatus("Uploading…", share),
  queued: ({ ahead }) => showStatus(ahead ? `Waiting behind ${counted(ahead, "video")}…` : "Starting…", NaN),
  started({ duration }) {
    player.duration = duration;
    $("result").hidden = false;
    showStatus("Reading the signs…", 0);
  },
  progress(rows) {
    player.skeleton.add(rows);
    player.show();
    showStatus("Reading the signs…", rows.end / player.duration);
  },
  segment: ({ segment }) => addLine(segment),
  done({ why }) {
    const unsure = lines.filter((line) => !line.segment.sure).length;
    const found = `${counted(lines.length, "line")}${unsure ? `, ${unsure} unclear` : ""}`;
    showStatus(`Done: ${lines.length ? found : "no signing was found"}.`);
    $("why").textContent = why && sentence(why);
    $("why").hidden = !why;
    $("write").hidden = lines.length > 0;
  },
  cancelled: () => showStatus("Cancelled."),
  error({ detail }) {
    showStatus("");
    showProblem(detail);
  },
};

const mayDiscard = () => !unsaved || confirm("Discard your corrections? They are not downloaded or saved.");

function open(chosen) {
  if (chosen.size > model.max_megabytes * 1e6) {
    throw new Error(`${chosen.name} is larger than the limit of ${model.max_megabytes} MB; shorten it or scale it down`);
  }
  request?.abort();
  [file, lines, unsaved] = [chosen, [], false];
  $("name").textContent = file.name;
  $("lines").replaceChildren();
  $("result").hidden = $("why").hidden = $("write").hidden = true;
  player.open(file);
  refresh();
  showStatus("Uploading…", 0);
  request = api.translate(file, (event) => ON_EVENT[event.event]?.(event));
}

const openFiles = reporting((files) => {
  if (files.length > 1) throw new Error("the page takes one file at a time");
  if (files.length && mayDiscard()) open(files[0]);
});

$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  openFiles([...$("file").files]);
  $("file").value = "";
};
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop" && model) openFiles([...event.dataTransfer.files]);
  });
}
$("camera-open").onclick = reporting(async () => {
  const recording = mayDiscard() && (await record(model.max_minutes));
  if (recording) open(recording);
});
$("cancel").onclick = () => {
  request.abort();
  $("choose").focus();
};
$("write").onclick = () => {
  const blank = { text: "", confidence: 0, sure: false, glosses: [], alternatives: [], doubt: null };
  addLine({ ...blank, start: 0, end: player.duration }).element.querySelector(".text").focus();
  $("write").hidden = true;
};

$("download").onclick = reporting(async () => {
  const format = $("format").value;
  const content = await api.transcript(format, file.name, lines.map((line) => line.corrected));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = `${file.name.replace(/\.[^.]*$/, "")}.${format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  unsaved = false;
});

$("save").onclick = () => {
  $("notice-lines").textContent = `the ${counted(confirmedLines().length, "line")}`;
  $("notice").showModal();
};
$("notice-close").onclick = () => $("notice").close();
$("keep").onclick = reporting(async () => {
  $("notice").close();
  $("saved").textContent = "Saving…";
  try {
    const { saved, clips } = await api.saveCorrections(file, confirmedLines().map((line) => line.correction));
    $("saved").textContent = `Saved ${counted(saved, "line")}. The server now keeps ${clips}.`;
    unsaved = false;
  } catch (error) {
    $("saved").textContent = "Not saved.";
    throw error;
  }
});
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

reporting(async () => {
  model = await api.describeModel();
  showModel(model);
  $("choose").disabled = $("camera-open").disabled = false;
})();
