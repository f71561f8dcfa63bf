// The tracked hands, drawn over the video or on their own.

const FINGERS = [[0, 1, 2, 3, 4], [5, 6, 7, 8], [9, 10, 11, 12], [13, 14, 15, 16], [17, 18, 19, 20]];
const PALM = [0, 1, 5, 9, 13, 17, 0];
const COLOURS = ["#ffd166", "#6ee7d2", "#7cc4ff", "#c3a6ff", "#ff9eb5"];
const MARGIN = 0.04;

export class Skeleton {
  #rows = [];
  #rate = 1;
  #aspect = 1;
  #reach = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };

  /** All that was added, from which it can be made again. */
  parts = [];

  constructor(parts = []) {
    for (const part of parts) this.add(part);
  }

  add({ hands, rate, aspect }) {
    this.parts.push({ hands, rate, aspect });
    this.#rows.push(...hands);
    this.#rate = rate;
    this.#aspect = aspect ?? this.#aspect;
    const reach = this.#reach;
    for (const hand of hands.flat()) {
      for (let at = 0; at < hand.length; at += 2) {
        reach.left = Math.min(reach.left, hand[at] - MARGIN);
        reach.right = Math.max(reach.right, hand[at] + MARGIN);
        reach.top = Math.min(reach.top, hand[at + 1] - MARGIN);
        reach.bottom = Math.max(reach.bottom, hand[at + 1] + MARGIN);
      }
    }
  }

  /** With no picture to match, the view closes in on where the hands go. */
  draw(canvas, time, alone) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const view = alone ? this.#reach : { left: 0, top: 0, right: 1, bottom: 1 };
    const down = Math.min(
      canvas.height / (view.bottom - view.top),
      canvas.width / (view.right - view.left) / this.#aspect,
    );
    const place = (x, y) => [
      canvas.width / 2 + (x - (view.left + view.right) / 2) * down * this.#aspect,
      canvas.height / 2 + (y - (view.top + view.bottom) / 2) * down,
    ];
    const pen = canvas.getContext("2d");
    pen.lineCap = pen.lineJoin = "round";
    pen.lineWidth = canvas.width / (alone ? 130 : 240);
    for (const hand of this.#rows[Math.round(time * this.#rate)] ?? []) {
      drawHand(pen, (point) => place(hand[2 * point], hand[2 * point + 1]));
    }
  }
}

function drawHand(pen, at) {
  function trace(points, colour) {
    pen.beginPath();
    for (const point of points) pen.lineTo(...at(point));
    pen.strokeStyle = colour;
    pen.stroke();
  }
  trace(PALM, "#ffffff80");
  pen.fillStyle = "#ffffff18";
  pen.fill();
  pen.fillStyle = "#fff";
  FINGERS.forEach((finger, index) => {
    trace(finger, COLOURS[index]);
    for (const point of finger) {
      pen.beginPath();
      pen.arc(...at(point), pen.lineWidth * 0.7, 0, 2 * Math.PI);
      pen.fill();
    }
  });
}
