// The playground's page: its points, its form and its link.

/** @type {{presets: Record<string, Point[]>, first: string, most: number, header: string, classes: string[], flags: string}} */
const given = JSON.parse(byId("data").textContent ?? "");
const FIELDS = ["algorithm", "eta", "start", "order", "listed", "tie"];
const REACH = 22; // pixels from a point within which a press takes it

let points = /** @type {Point[]} */ ([]), view = View.around([]), chosen = -1, saving = 0;
/** @type {Run} */
let run;
// The arrow keys step through the run, unless the keyboard chose a point for them to move.
let isChosenByKey = false;
/**
 * What Undo goes back to, the latest last.
 * @type {{points: Point[], preset: string, view: View, typed: string}[]}
 */
const earlier = [];
let preset = given.first;

function remember(typed = byId("typed").value) {
  earlier.push({ points: points.slice(), preset, view, typed });
  if (earlier.length > 1000) earlier.shift();
}

function undo() {
  const last = earlier.pop();
  if (!last) return;
  ({ points, preset, view } = last);
  byId("typed").value = last.typed;
  chosen = -1;
  refresh(Infinity, true);
}

/** @param {string} text */
const partsOf = (text) => text.normalize("NFKC").replaceAll("−", "-").replaceAll("⁄", "/").split(/[\s,、;()]+/).filter(Boolean);
/** @param {string[]} cells */
const isPoint = (cells) => cells.length === 3 && cells.every(isDecimal) && Math.abs(+cells[2]) === 1;
const typedLines = () => byId("typed").value.split("\n").map((line) => partsOf(line).map(asDecimal)).filter((cells) => cells.length);
const pointsAsText = () => points.map(([u, v, y]) => `${u}, ${v}, ${y > 0 ? "+1" : "-1"}`).join("\n");

/**
 * A fraction such as 1/2 as an exact decimal, if it has one. Any other text stays as it is.
 * @param {string} text
 */
function asDecimal(text) {
  if (!text.includes("/") || !isNumber(text)) return text;
  const [top, bottom] = ratioOf(text);
  return (top * 10n ** 6n) % bottom ? text : `${Number((top * 10n ** 6n) / bottom) / 1e6}`;
}

/** Why the typed points cannot be used, if they cannot. */
function typingFault() {
  const lines = typedLines(), bad = lines.findIndex((cells) => !isPoint(cells));
  return bad >= 0 ? say("bad_point", { number: bad + 1 }) : lines.length > given.most ? say("most_points", { rows: given.most }) : "";
}

const places = () => points.map(([u, v]) => view.place([+u, +v]));
const fitView = () => (view = View.around(points.map(([u, v]) => [+u, +v])));

const player = new Player((number) => {
  const targets = points.map((point) => Number(point[2] > 0)), radius = points.length > 40 ? 4 : 6;
  drawFrame({ points: places(), targets, radius, xTicks: view.ticks(0), yTicks: view.ticks(1) }, frameOf(run, number, view));
  drawWeights(run, number);
});

/**
 * What the form says. If a field cannot be read, the `fault` names it, and nothing is run.
 * @returns {Setup}
 */
function readForm() {
  const parts = (/** @type {string} */ id) => partsOf(byId(id).value);
  const [eta, start] = [parts("eta"), parts("start")], listed = parts("listed").map((x) => Number(x.replace("x", "")) - 1);
  const order = byId("order").value, algorithm = byId("algorithm").value;
  const faults = {
    bad_rate: !(eta.length === 1 && isNumber(eta[0]) && floatOf(eta[0]) > 0),
    bad_start: algorithm !== "dual" && algorithm !== "kernel" && !(start.length === 3 && start.every(isNumber)),
    bad_order: isListed(order) && !(listed.length && listed.every((i) => i in points)),
  };
  const messages = Object.entries(faults).filter(([, isBad]) => isBad).map(([key]) => say(key, { count: points.length }));
  const fault = [...messages, typingFault()].filter(Boolean).join(words.space);
  byId("fault").textContent = fault;
  const setup = { points, order, algorithm, listed, fault, tie: byId("tie").value };
  return fault ? { ...setup, eta: "1", start: ["0", "0", "0"] } : { ...setup, eta: eta[0], start };
}

const isListed = (/** @type {string} */ order) => order === "listed" || order === "repeated";

function drawGeometry() {
  const { hulls, verdict, widest } = geometryOf(run), sentences = [];
  hulls.forEach((hull, k) => byId(`hull-${k}`).setAttribute("d", verdict === "short_meet" ? `${pathOf(hull.map((p) => view.place(p)))}z` : ""));
  byId("widest").setAttribute("d", widest ? [-1, 0, 1].map((level) => view.line(widest.line, level)).join("") : "");
  if (widest && run.setup.algorithm !== "kernel" && !run.setup.fault) {
    const bound = Math.floor(widest.bound * (1 + 1e-9)).toLocaleString("en");
    sentences.push(say("against_bound", { bound, radius: shown(widest.radius), gamma: shown(widest.gamma), made: run.steps.length - 1 }));
    if (run.start.some(floatOf)) sentences.push(say("from_start"));
    if (run.last.remaining && (run.ending === "max_steps" || run.ending === "budget")) sentences.push(say("was_cut"));
    sentences.push(say("about_gamma"));
  }
  const heading = say(verdict, { margin: shown(widest?.margin ?? 0) });
  byId("verdict").textContent = points.length ? `${heading}\n${sentences.join(words.space)}` : "";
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

/** Run again, and show that step: by default the last. The box of points is left alone while it has a typo. */
function refresh(number = Infinity, keepsTyped = Boolean(typingFault())) {
  if (!keepsTyped) byId("typed").value = pointsAsText();
  run = new Run(readForm());
  const { algorithm, order, fault } = run.setup;
  byId("headline").textContent = headlineOf(run);
  byId("preset").value = preset;
  byId("undo").disabled = !earlier.length;
  byId("start").disabled = run.isDual;
  byId("listed").disabled = !isListed(order);
  byId("tie").disabled = !takesTies(algorithm);
  byId("pocket-key").hidden = byId("about-pocket").hidden = algorithm !== "pocket";
  byId("mean-key").hidden = byId("about-mean").hidden = algorithm !== "averaged";
  byId("result").hidden = Boolean(fault);
  byId("weight-space").hidden = algorithm === "kernel";
  byId("command").textContent = points.length ? commandOf(run) + given.flags : "";
  drawGeometry();
  drawTable();
  drawChosen();
  player.goTo(number);
  clearTimeout(saving); // browsers limit how often the address may change
  saving = setTimeout(writeLink, 150);
}

/** It has no * or _, which Markdown would take for emphasis. */
function writeLink() {
  const fields = new URLSearchParams(FIELDS.map((id) => [id, byId(id).value])).toString();
  const rows = points.map((point) => point.join(",").replaceAll("+", "")).join(";");
  history.replaceState(null, "", `#${fields.replaceAll("*", "%2A").replaceAll("_", "%5F")}&points=${rows}`);
}

function readLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const rows = (link.get("points") ?? "").split(";").filter(Boolean).map((row) => row.split(","));
  const isGood = rows.length <= given.most && rows.every(isPoint);
  if (points.length) remember();
  const isUsed = isGood && link.has("points");
  points = isUsed ? rows.map(([u, v, y]) => [u, v, +y]) : given.presets[given.first].slice();
  preset = isUsed ? "own_points" : given.first;
  for (const id of isUsed ? FIELDS : []) {
    const before = byId(id).value;
    byId(id).value = link.get(id) ?? (id === "tie" ? "book" : before);
    byId(id).value ||= before; // a menu refuses what it does not offer
  }
  chosen = -1;
  fitView();
  refresh(0, false);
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
  if (typingFault()) { // the edit would erase what is in the box
    byId("typed").closest("details")?.setAttribute("open", "");
    chosen = -1;
    return;
  }
  if (`${replacements}` === `${points[chosen]}`) return;
  if (!press?.hasEdited) remember(); // a whole drag is undone at once
  if (press) press.hasEdited = true;
  points.splice(chosen, 1, ...replacements);
  chosen = Math.min(chosen, points.length - 1);
  preset = "own_points";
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
/** @type {{from: number[], hasMoved: boolean, hasEdited?: boolean} | null} */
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
  isChosenByKey = false;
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
  isChosenByKey ||= ["+", "=", "-", "[", "]"].includes(key);
  if (["+", "=", "-"].includes(key)) add(snapped([200, 150]), key === "-" ? -1 : 1);
  else if (key === "]") chosen = (chosen + 1) % points.length;
  else if (key === "[") chosen = (Math.max(chosen, 0) + points.length - 1) % points.length;
  else if (key === "escape") chosen = -1;
  else if (point && key === "f") flip();
  else if (point && (key === "delete" || key === "backspace")) edit();
  else if (point && move && isChosenByKey) {
    const [u, v] = move.map((by, axis) => (by ? rounded(+point[axis] + by * view.grain(axis) * (event.shiftKey ? 10 : 1), axis) : `${point[axis]}`));
    edit([u, v, point[2]]);
  } else return;
  event.preventDefault();
  drawChosen();
});

for (const id of FIELDS) byId(id).oninput = () => refresh(0);
byId("setup").onsubmit = (event) => event.preventDefault();

byId("preset").oninput = () => {
  remember();
  preset = byId("preset").value;
  points = (given.presets[preset] ?? points).slice();
  chosen = -1;
  fitView();
  refresh(0, false);
};

byId("typed").oninput = () => {
  if (!typingFault()) {
    remember(pointsAsText());
    points = typedLines().map(([u, v, y]) => [u, v, +y]);
    preset = "own_points";
    chosen = -1;
    if (places().some(([x, y]) => x < 0 || x > 400 || y < 0 || y > 300)) fitView();
  }
  refresh(Infinity, true);
};

// A tool that was clicked gives the arrow keys back to the player. One reached by Tab keeps them.
byId("tools").onpointerup = () => setTimeout(() => /** @type {HTMLElement | null} */ (byId("tools").querySelector(":focus"))?.blur());

byId("undo").onclick = undo;
window.addEventListener("keydown", (event) => {
  const isTyping = document.activeElement?.matches("textarea, input:not([type])");
  if ((event.ctrlKey || event.metaKey) && event.key === "z" && !isTyping) undo();
});

byId("copy-link").onclick = async () => {
  writeLink();
  try {
    await navigator.clipboard.writeText(location.href);
    byId("chosen-text").textContent = say("copied");
  } catch {
    byId("chosen-text").textContent = say("not_copied");
  }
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
