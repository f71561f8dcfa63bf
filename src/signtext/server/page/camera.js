// Recording from the camera, without sound.

import { $ } from "./dom.js";

const COUNTDOWN_SECONDS = 3;
const PROBLEMS = {
  NotAllowedError: "the camera is blocked; allow it for this page, or choose a file",
  NotFoundError: "no camera was found; connect one, or choose a file",
  NotReadableError: "the camera is in use by another program; close that and try again",
};

/** The recording as a file, or null if the user backs out. */
export async function record(mostMinutes) {
  if (!navigator.mediaDevices) {
    throw new Error("browsers allow the camera only on localhost or over HTTPS; choose a file instead");
  }
  const wanted = { audio: false, video: { facingMode: "user", width: 640, height: 480 } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch((error) => {
    throw new Error(PROBLEMS[error.name] ?? error.message);
  });
  try {
    return await recordFrom(stream, mostMinutes);
  } finally {
    for (const track of stream.getTracks()) track.stop();
    $("preview").srcObject = null;
  }
}

function recordFrom(stream, mostMinutes) {
  const [dialog, button] = [$("camera"), $("record")];
  const recorder = new MediaRecorder(stream);
  let timer;

  function offer(label, status, action) {
    button.textContent = label;
    button.onclick = action;
    $("camera-status").textContent = status;
    dialog.classList.toggle("recording", recorder.state === "recording");
  }

  // The signer needs a moment to step back from the keyboard.
  function countDown(seconds) {
    clearTimeout(timer);
    if (seconds) {
      offer("Start now", `Recording starts in ${seconds}…`, () => countDown(0));
      timer = setTimeout(countDown, 1000, seconds - 1);
    } else {
      recorder.start();
      offer("Stop and translate", "Recording.", () => recorder.stop());
      timer = setTimeout(() => recorder.stop(), mostMinutes * 60_000 - 500);
    }
  }

  $("preview").srcObject = stream;
  $("camera-close").onclick = () => dialog.close();
  offer("Start recording", "Sit so that your head and both hands are in view.", () => countDown(COUNTDOWN_SECONDS));
  dialog.showModal();
  return new Promise((resolve) => {
    recorder.ondataavailable = ({ data }) => {
      const name = `recording.${data.type.includes("mp4") ? "mp4" : "webm"}`;
      resolve(new File([data], name, { type: data.type }));
      dialog.close();
    };
    dialog.onclose = () => {
      clearTimeout(timer);
      resolve(null);
    };
  });
}
