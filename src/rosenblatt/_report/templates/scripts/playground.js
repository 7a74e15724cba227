// The playground's page: its points, its form and its link.

/** @type {{presets: Record<string, Point[]>, first: string, most: number, header: string, classes: string[]}} */
const given = JSON.parse(byId("data").textContent ?? "");
const FIELDS = ["algorithm", "eta", "start", "order", "listed"];
const REACH = 22; // pixels from a point within which a press takes it

let points = /** @type {Point[]} */ ([]), view = View.around([]), chosen = -1, saving = 0;
/** @type {Run} */
let run;

const places = () => points.map(([u, v]) => view.place([+u, +v]));
const fitView = () => (view = View.around(points.map(([u, v]) => [+u, +v])));

const player = new Player((number) => {
  const targets = points.map((point) => Number(point[2] > 0)), radius = points.length > 40 ? 4 : 6;
  drawFrame({ points: places(), targets, radius, xTicks: view.ticks(0), yTicks: view.ticks(1) }, frameOf(run, number, view));
  drawWeights(run, number);
});

/** What the form says. A field that cannot be read is named, and its default is used. @returns {Setup} */
function readForm() {
  const parts = (/** @type {string} */ id) => byId(id).value.replaceAll("−", "-").split(/[\s,，]+/).filter(Boolean);
  const [eta, start] = [parts("eta"), parts("start")], listed = parts("listed").map((x) => Number(x.replace("x", "")) - 1);
  const order = byId("order").value;
  const faults = {
    bad_rate: !(eta.length === 1 && isDecimal(eta[0]) && Number(eta[0]) > 0),
    bad_start: !(start.length === 3 && start.every(isDecimal)),
    bad_order: order === "listed" && !(listed.length && listed.every((i) => i in points)),
  };
  const messages = Object.entries(faults).filter(([, isBad]) => isBad).map(([key]) => say(key, { count: points.length }));
  byId("fault").textContent = messages.join(words.space);
  return {
    points,
    order,
    algorithm: byId("algorithm").value,
    eta: faults.bad_rate ? "1" : eta[0],
    start: faults.bad_start ? ["0", "0", "0"] : start,
    listed: faults.bad_order ? [] : listed,
  };
}

function drawGeometry() {
  const { hulls, verdict, widest } = geometryOf(run), sentences = [say(verdict, { margin: shown(widest?.margin ?? 0) })];
  hulls.forEach((hull, k) => byId(`hull-${k}`).setAttribute("d", verdict === "short_meet" ? `${pathOf(hull.map((p) => view.place(p)))}z` : ""));
  byId("widest").setAttribute("d", widest ? [-1, 0, 1].map((level) => view.line(widest.line, level)).join("") : "");
  if (widest && run.setup.algorithm !== "kernel") {
    const bound = Math.floor(widest.bound * (1 + 1e-9)).toLocaleString("en");
    sentences.push(say("against_bound", { bound, radius: shown(widest.radius), gamma: shown(widest.gamma), made: run.steps.length - 1 }));
  }
  byId("verdict").textContent = points.length ? sentences.join("\n") : "";
  byId("widest-key").hidden = !widest;
}

function drawTable() {
  const [head, ...body] = tableOf(run).map((cells, at) => {
    const line = document.createElement("tr");
    line.append(...cells.map((textContent) => Object.assign(document.createElement(at ? "td" : "th"), { textContent })));
    return line;
  });
  byId("head").replaceChildren(head);
  byId("body").replaceChildren(...body);
}

function drawChosen() {
  const [u, v, y] = points[chosen] ?? [];
  byId("chosen").setAttribute("d", y ? marker([...places()[chosen], 0], 15) : "");
  byId("chosen-text").textContent = y ? say("chosen_point", { row: `x${chosen + 1}`, x: tuple([u, v]), y: y > 0 ? "+1" : "−1" }) : "";
}

/** Run again, and show that step: by default the last. */
function refresh(number = Infinity) {
  run = new Run(readForm());
  const { algorithm, order } = run.setup;
  byId("headline").textContent = headlineOf(run);
  byId("start").disabled = run.isDual;
  byId("listed-field").hidden = order !== "listed";
  byId("pocket-key").hidden = algorithm !== "pocket";
  byId("mean-key").hidden = algorithm !== "averaged";
  byId("weight-space").hidden = algorithm === "kernel";
  drawGeometry();
  drawTable();
  drawChosen();
  player.goTo(number);
  clearTimeout(saving); // browsers limit how often the address may change
  saving = setTimeout(writeLink, 150);
}

function writeLink() {
  const fields = FIELDS.map((id) => [id, byId(id).value]), own = points.map((point) => point.join("_")).join("*");
  history.replaceState(null, "", `#${new URLSearchParams([...fields, ["points", own]])}`);
}

function readLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const rows = (link.get("points") ?? "").split("*").filter(Boolean).map((row) => row.split("_"));
  const isGood = rows.length <= given.most && rows.every((r) => r.length === 3 && r.every(isDecimal) && Math.abs(+r[2]) === 1);
  const isUsed = isGood && link.has("points");
  points = isUsed ? rows.map(([u, v, y]) => [u, v, +y]) : given.presets[given.first].slice();
  byId("preset").value = isUsed ? "own_points" : given.first;
  for (const id of isUsed ? FIELDS : []) {
    const before = byId(id).value;
    byId(id).value = link.get(id) ?? before;
    byId(id).value ||= before; // a menu refuses what it does not offer
  }
  chosen = -1;
  fitView();
  refresh(0);
  if (!isGood) byId("fault").textContent = say("bad_link");
}

/**
 * The nearest round numbers to a place on the stage.
 * @param {number[]} place
 */
function snapped([x, y]) {
  return view.point([Math.min(Math.max(x, 0), 400), Math.min(Math.max(y, 0), 300)]).map((value, axis) => rounded(value, axis));
}

/** @param {number} value @param {number} axis */
function rounded(value, axis) {
  const grain = view.grain(axis), digits = Math.min(20, Math.max(0, -Math.round(Math.log10(grain))));
  return (Math.round(value / grain) * grain).toFixed(digits).replace(/(\.\d*?)0+$/, "$1").replace(/\.$/, "");
}

/**
 * Put these points in place of the chosen one.
 * @param {Point[]} replacements
 */
function edit(...replacements) {
  if (`${replacements}` === `${points[chosen]}`) return;
  points.splice(chosen, 1, ...replacements);
  chosen = Math.min(chosen, points.length - 1);
  byId("preset").value = "own_points";
  refresh();
}

/** @param {string[]} at @param {number} y */
function add([u, v], y) {
  if (points.length >= given.most) byId("fault").textContent = say("most_points", { rows: given.most });
  else {
    chosen = points.length;
    edit([u, v, y]);
  }
}

const flip = () => edit([points[chosen][0], points[chosen][1], -points[chosen][2]]);

const board = /** @type {SVGSVGElement} */ (/** @type {Element} */ (byId("stage")));
/** @type {{from: number[], hasMoved: boolean} | null} */
let press = null;

/**
 * Its place on the stage, and the stage's units in a pixel.
 * @param {PointerEvent} event
 */
function locate(event) {
  const back = board.getScreenCTM()?.inverse(), { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(back);
  return { at: [x, y], pixel: back?.a ?? 1 };
}

board.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  const { at, pixel } = locate(event), distances = places().map((p) => Math.hypot(p[0] - at[0], p[1] - at[1]));
  const least = Math.min(...distances);
  chosen = least < (event.pointerType === "mouse" ? REACH / 2 : REACH) * Math.max(pixel, 0.7) ? distances.indexOf(least) : -1;
  press = { from: at, hasMoved: false };
  board.setPointerCapture(event.pointerId);
  drawChosen();
});

board.addEventListener("pointermove", (event) => {
  const { at, pixel } = locate(event);
  if (!press) return;
  press.hasMoved ||= Math.hypot(...along(at, -1, press.from)) > 5 * pixel;
  const [u, v] = snapped(at);
  if (press.hasMoved && chosen >= 0) edit([u, v, points[chosen][2]]);
});

board.addEventListener("pointercancel", () => (press = null));

board.addEventListener("pointerup", () => {
  const tool = document.querySelector("[name=tool]:checked")?.id;
  if (press && !press.hasMoved) {
    const [x, y] = press.from, isInside = x >= 0 && x <= 400 && y >= 0 && y <= 300;
    if (chosen >= 0 && tool === "flip") flip();
    else if (chosen >= 0 && tool === "delete") edit();
    else if (chosen < 0 && isInside && tool?.startsWith("add")) add(snapped(press.from), tool === "add_positive" ? 1 : -1);
  }
  press = null;
});

board.addEventListener("keydown", (event) => {
  if (event.altKey || event.metaKey || event.ctrlKey) return;
  const key = event.key.toLowerCase(), point = points[chosen];
  const move = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, 1], arrowdown: [0, -1] }[key];
  if (["+", "=", "-"].includes(key)) add(snapped([200, 150]), key === "-" ? -1 : 1);
  else if (key === "]") chosen = (chosen + 1) % points.length;
  else if (key === "[") chosen = (Math.max(chosen, 0) + points.length - 1) % points.length;
  else if (key === "escape") chosen = -1;
  else if (point && key === "f") flip();
  else if (point && (key === "delete" || key === "backspace")) edit();
  else if (point && move) {
    const [u, v] = move.map((by, axis) => (by ? rounded(+point[axis] + by * view.grain(axis) * (event.shiftKey ? 10 : 1), axis) : `${point[axis]}`));
    edit([u, v, point[2]]);
  } else return;
  event.preventDefault();
  drawChosen();
});

for (const id of FIELDS) byId(id).oninput = () => refresh(0);
byId("setup").onsubmit = (event) => event.preventDefault();

byId("preset").oninput = () => {
  points = (given.presets[byId("preset").value] ?? points).slice();
  chosen = -1;
  fitView();
  refresh(0);
};

byId("fit-view").onclick = () => {
  fitView();
  refresh(player.current);
};

byId("download").onclick = () => {
  const lines = [given.header, ...points.map(([u, v, y]) => `${u},${v},${given.classes[Number(y > 0)]}`), ""];
  const href = URL.createObjectURL(new Blob([lines.join("\n")], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "points.csv" }).click();
};

window.onhashchange = readLink;
readLink();
