// Plays a video under its landmarks or, where there is no picture to show, the landmarks alone.

import { $, clock } from "./dom.js";
import { Skeleton } from "./skeleton.js";

export class Player {
  skeleton = new Skeleton();
  duration = 0;
  #video = $("video");
  #time = 0;
  #playing = false;
  #frame = 0;
  #onTime;

  constructor(onTime) {
    this.#onTime = onTime;
    $("play").onclick = () => this.#setPlaying(!this.#playing);
    $("seek").oninput = () => this.seek($("seek").valueAsNumber);
    $("overlay").onchange = () => this.show();
    this.#video.onended = () => this.#setPlaying(false);
    // The server reads more formats than a browser plays.
    this.#video.onerror = () => this.#showPicture(false);
    this.#video.onloadedmetadata = () => this.#showPicture(this.#video.videoWidth > 0);
    new ResizeObserver(() => this.show()).observe($("stage"));
  }

  open(file) {
    this.#setPlaying(false);
    this.skeleton = new Skeleton();
    this.duration = this.#time = 0;
    URL.revokeObjectURL(this.#video.src);
    const hasPicture = !/\.(npy|pose|parquet)$/i.test(file.name);
    if (hasPicture) this.#video.src = URL.createObjectURL(file);
    else this.#video.removeAttribute("src");
    this.#video.load();
    this.#showPicture(hasPicture);
  }

  seek(time) {
    this.#time = time;
    if (!this.#video.hidden) this.#video.currentTime = time;
    this.show();
  }

  show() {
    const alone = this.#video.hidden;
    $("landmarks").hidden = !alone && !$("overlay").checked;
    this.skeleton.draw($("landmarks"), this.#time, alone);
    $("seek").max = this.duration;
    $("seek").value = this.#time;
    $("clock").textContent = $("seek").ariaValueText = `${clock(this.#time)} / ${clock(this.duration)}`;
    this.#onTime(this.#time);
  }

  #showPicture(shown) {
    this.#video.hidden = $("overlay-choice").hidden = !shown;
    $("undecoded").hidden = shown || !this.#video.hasAttribute("src");
    this.show();
  }

  #setPlaying(playing) {
    this.#playing = playing;
    $("play").textContent = playing ? "Pause" : "Play";
    cancelAnimationFrame(this.#frame);
    if (!playing) return this.#video.pause();
    if (this.#video.ended || this.#time >= this.duration - 0.05) this.seek(0);
    // A pause that comes before the first frame rejects this, and is no fault.
    if (!this.#video.hidden) this.#video.play().catch(() => {});
    this.#advance(performance.now());
  }

  #advance(before) {
    const now = performance.now();
    const alone = this.#video.hidden;
    const unaided = Math.min(this.duration, this.#time + (now - before) / 1000);
    this.#time = alone ? unaided : this.#video.currentTime;
    this.show();
    if (alone && this.#time >= this.duration) this.#setPlaying(false);
    else this.#frame = requestAnimationFrame(() => this.#advance(now));
  }
}
