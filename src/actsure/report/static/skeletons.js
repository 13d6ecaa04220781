/** Skeletons on a canvas, as footage/skeletons.py draws them: over a video, or with a clock of their own. */

/**
 * @typedef {{size: number[], frames: number, end: number, rows: string, edges: number[][],
 *   individuals: [string, number[]][], guides: number[][], captions: [string, number][], paper: number[] | null,
 *   guide: number[], line: number}} Skeletons Written by page_skeletons.py.
 */

const rgb = (/** @type {number[]} */ colour) => `rgb(${colour.join(" ")})`;

/** Each column's values, end to end. @param {Skeletons} skeletons */
async function unpack({ rows, frames }) {
  const text = atob(rows);
  const deflated = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = bytes.length / 4;
  const values = new Int32Array(count);
  for (let i = 0; i < count; i++) {
    const change = bytes[i] | (bytes[count + i] << 8) | (bytes[2 * count + i] << 16) | (bytes[3 * count + i] << 24);
    values[i] = (i % frames ? values[i - 1] : 0) + ((change >>> 1) ^ -(change & 1));
  }
  return values;
}

/** @param {CanvasRenderingContext2D} pen @param {Skeletons} skeletons */
function paintBackdrop(pen, { size: [width, height], paper, guide, guides, captions, individuals }) {
  const size = Math.max(width, height) / 32;
  pen.reset();
  pen.fillStyle = paper ? rgb(paper) : "transparent";
  pen.fillRect(0, 0, width, height);
  pen.font = `${size}px sans-serif`;
  pen.fillStyle = pen.strokeStyle = rgb(guide);
  for (const [x0, y0, x1, y1] of guides) pen.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
  for (const [text, left] of captions) pen.fillText(text, left + size / 2, height - size / 2);
  Object.assign(pen, { textAlign: "right", strokeStyle: "#000", lineWidth: 4, lineJoin: "round" });
  for (const [row, [name, colour]] of individuals.length > 1 ? individuals.entries() : []) {
    pen.fillStyle = rgb(colour);
    pen.strokeText(name, width - size / 2, 1.2 * size * (row + 1));
    pen.fillText(name, width - size / 2, 1.2 * size * (row + 1));
  }
}

/** @param {CanvasRenderingContext2D} pen @param {Skeletons} skeletons @param {Int32Array} values @param {number} frame */
function paintBodies(pen, { frames, individuals, edges, line }, values, frame) {
  const count = (values.length / frames - 1) / 2 / individuals.length;
  pen.lineWidth = line;
  individuals.forEach(([, colour], individual) => {
    const points = Array.from({ length: count }, (_, point) =>
      [1, 2].map((axis) => values[(2 * (individual * count + point) + axis) * frames + frame] - 1),
    );
    pen.fillStyle = pen.strokeStyle = rgb(colour);
    for (const [a, b] of edges.map((edge) => edge.map((point) => points[point]))) {
      if (a[0] >= 0 && b[0] >= 0) pen.stroke(new Path2D(`M${a}L${b}`));
    }
    for (const [x, y] of points.filter(([x]) => x >= 0)) {
      pen.beginPath();
      pen.arc(x, y, line + 1, 0, 2 * Math.PI);
      pen.fill();
    }
  });
}

/** @type {WeakMap<Skeletons, Promise<Int32Array>>} A recording's subjects share them. */
const unpacked = new WeakMap();

/** Draws the frame of `player`'s time, from now on.
 * @param {HTMLCanvasElement} canvas @param {Skeletons} skeletons @param {HTMLVideoElement | Clock} player */
export async function showSkeletons(canvas, skeletons, player) {
  [canvas.width, canvas.height] = skeletons.size;
  const unpacking = unpacked.get(skeletons) ?? unpack(skeletons);
  unpacked.set(skeletons, unpacking);
  const [values, pen] = [await unpacking, /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"))];
  let animation = 0;
  function paint() {
    const time = player.currentTime;
    let [frame, stop] = [0, skeletons.frames];
    while (stop - frame > 1) {
      const middle = (frame + stop) >> 1;
      [frame, stop] = values[middle] <= 1000 * time ? [middle, stop] : [frame, middle];
    }
    paintBackdrop(pen, skeletons);
    if (time <= skeletons.end + 0.01) paintBodies(pen, skeletons, values, frame);
    cancelAnimationFrame(animation);
    if (!player.paused) animation = requestAnimationFrame(paint);
  }
  player.addEventListener("timeupdate", paint);
  paint();
}

/** Keeps the time as a video would, where there is none. */
export class Clock extends EventTarget {
  paused = true;
  #time = 0;
  #animation = 0;

  /** @param {number} seconds @param {HTMLButtonElement} button @param {HTMLInputElement} slider */
  constructor(seconds, button, slider) {
    super();
    this.seconds = seconds;
    this.button = button;
    this.slider = slider;
    button.onclick = () => (this.paused ? this.play() : this.pause());
    slider.oninput = () => (this.currentTime = slider.valueAsNumber);
  }

  get currentTime() {
    return this.#time;
  }

  set currentTime(time) {
    this.slider.valueAsNumber = this.#time = Math.min(time, this.seconds);
    this.dispatchEvent(new Event("timeupdate"));
  }

  async play() {
    if (!this.paused) return;
    if (this.#time >= this.seconds) this.currentTime = 0;
    [this.paused, this.button.textContent] = [false, "Pause"];
    let before = performance.now();
    const tick = () => {
      const now = performance.now();
      this.currentTime += (now - before) / 1000;
      before = now;
      if (this.#time >= this.seconds) this.pause();
      else this.#animation = requestAnimationFrame(tick);
    };
    tick();
  }

  pause() {
    [this.paused, this.button.textContent] = [true, "Play"];
    cancelAnimationFrame(this.#animation);
  }
}
