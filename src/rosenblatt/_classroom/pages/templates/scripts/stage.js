// Drawing a frame, and stepping through frames. The player and the playground share this.
"use strict";

/**
 * Places are in the stage's units: 400 across, and 300 down.
 * @typedef {[number, string][]} Ticks
 * @typedef {{points: number[][], targets: number[], radius: number, xTicks: Ticks, yTicks: Ticks}} Scene
 * @typedef {{text: string[], remark: string, blank: boolean, region: string, before: string,
 *   after: string, pocket: string, wrong?: number[], heights?: number[], yTicks?: Ticks}} Frame
 */

const NAMED_POINTS = 20;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {{messages: Record<string, string>, nouns: Record<string, string[]>, space: string}} */
const words = JSON.parse(byId("words").textContent ?? "");

/**
 * A message of the catalogue.
 * @param {string} key
 * @param {Record<string, string | number>} values
 */
function say(key, values = {}) {
  return words.messages[key].replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name], noun = words.nouns[name];
    return noun ? `${value} ${noun[value === 1 ? 0 : 1]}` : `${value}`;
  });
}

/**
 * A circle for class −1 and a triangle for +1.
 * @param {number[]} mark
 * @param {number} r
 */
function marker([x, y, target], r) {
  if (target) return `M${x} ${y - 1.2 * r}l${1.15 * r} ${2 * r}h${-2.3 * r}z`;
  return `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
}

/** @param {string} id @param {[number, number, string][]} texts */
function drawTexts(id, texts) {
  byId(id).replaceChildren(...texts.map(([x, y, label]) => {
    const text = document.createElementNS(byId("stage").namespaceURI, "text");
    text.setAttribute("x", `${x}`);
    text.setAttribute("y", `${y}`);
    text.textContent = label;
    return text;
  }));
}

/**
 * Points that coincide share one label.
 * @param {number[][]} points
 */
function drawNames(points) {
  /** @type {Map<string, [number, number, string]>} */
  const labels = new Map();
  points.forEach(([x, y], i) => {
    const name = `x${i + 1}`.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[Number(digit)]);
    const earlier = labels.get(`${x} ${y}`);
    labels.set(`${x} ${y}`, [x + 9, y - 9, earlier ? `${earlier[2]}, ${name}` : name]);
  });
  drawTexts("names", [...labels.values()]);
}

/** @param {Scene} scene @param {Frame} frame */
function drawFrame(scene, frame) {
  const { region, before, after, pocket, wrong } = frame;
  for (const [id, path] of Object.entries({ region, before, after, pocket })) byId(id).setAttribute("d", path);
  // With w = 0 and b = 0 there is no boundary and no positive region, and neither side has a colour.
  byId("ground").style.fillOpacity = frame.blank ? "0.15" : "1";
  const marks = scene.points.map(([x, y], i) => [x, frame.heights?.[i] ?? y, scene.targets[i]]);
  drawNames(marks.length <= NAMED_POINTS ? marks : []);
  byId("wrong").style.display = wrong ? "" : "none";
  if (wrong) {
    byId("wrong").setAttribute("cx", `${wrong[0]}`);
    byId("wrong").setAttribute("cy", `${wrong[1]}`);
    marks.push(wrong);
  }
  for (const target of [0, 1]) {
    const ofClass = marks.filter((mark) => mark[2] === target);
    byId(`dots-${target}`).setAttribute("d", ofClass.map((mark) => marker(mark, scene.radius)).join(""));
  }
  drawTexts("x-ticks", scene.xTicks.map(([x, label]) => [x, 318, label]));
  drawTexts("y-ticks", (frame.yTicks ?? scene.yTicks).map(([y, label]) => [-6, y + 4, label]));
  byId("arithmetic").textContent = frame.text.join("\n");
  byId("remark").textContent = frame.remark;
}

/** The buttons, the slider, the arrow keys and the table, all in step. */
class Player {
  /** @param {(number: number) => void} draw */
  constructor(draw) {
    this.draw = draw;
    this.current = 0;
    this.timer = 0;
    byId("play").onclick = () => (this.timer ? this.pause() : this.play());
    byId("rewind").onclick = () => this.goTo(0);
    byId("back").onclick = () => this.goTo(this.current - 1);
    byId("next").onclick = () => this.goTo(this.current + 1);
    byId("slider").oninput = () => this.goTo(Number(byId("slider").value));
    byId("steps").onclick = (event) => {
      const at = this.lines.findIndex((line) => line.contains(/** @type {Node} */ (event.target)));
      if (at >= 0) this.goTo(at);
    };
    document.onkeydown = (event) => {
      const move = event.key === "ArrowLeft" ? -1 : event.key === "ArrowRight" ? 1 : 0;
      const isTaken = event.defaultPrevented || document.activeElement?.matches("textarea, input:not([type=range])");
      if (!move || isTaken || event.altKey || event.metaKey || event.ctrlKey) return;
      event.preventDefault(); // or a focused slider would move a second time
      this.goTo(this.current + move);
    };
  }

  get lines() {
    return /** @type {HTMLElement[]} */ ([...byId("steps").querySelectorAll("tbody tr")]);
  }

  /** @param {number} number */
  show(number) {
    const lines = this.lines, table = byId("steps");
    lines[this.current]?.removeAttribute("aria-current");
    this.current = Math.max(0, Math.min(lines.length - 1, number));
    lines[this.current].setAttribute("aria-current", "step");
    byId("slider").max = `${lines.length - 1}`;
    byId("slider").value = `${this.current}`;
    table.scrollTop = lines[this.current].offsetTop - table.clientHeight / 2;
    this.draw(this.current);
  }

  pause() {
    clearInterval(this.timer);
    this.timer = 0;
    byId("play").textContent = say("play");
  }

  play() {
    const last = this.lines.length - 1;
    if (this.current === last) this.show(0);
    byId("play").textContent = say("pause");
    this.timer = setInterval(() => {
      this.show(this.current + 1);
      if (this.current === last) this.pause();
    }, last > 30 ? 250 : 1000);
  }

  /** @param {number} number */
  goTo(number) {
    this.pause();
    this.show(number);
  }
}

