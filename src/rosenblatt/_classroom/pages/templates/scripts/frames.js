// From a run to what the playground shows: frames for the stage, the table, and weight space.

/** @param {string | number} value */
const shown = (value) => `${typeof value === "number" ? Number(value.toPrecision(4)) : value}`.replace("-", "−");
/** @param {(string | number)[]} values */
const tuple = (values) => `(${values.map(shown).join(", ")})`;
/** @param {number[][]} places */
const pathOf = (places) => (places.length ? `M${places.map((p) => p.map((x) => x.toFixed(1))).join(" ")}` : "");

/** The part of the plane that is on the stage: its left, bottom, width and height. */
class View {
  /** @param {number[]} box */
  constructor(box) {
    this.box = box;
  }

  /**
   * To one scale, unless the features' ranges are too unlike.
   * @param {number[][]} points
   */
  static around(points) {
    if (!points.length) return new View([-4, -3, 8, 6]);
    const [low, high] = [Math.min, Math.max].map((pick) => [0, 1].map((j) => pick(...points.map((p) => p[j]))));
    const spans = [high[0] - low[0], high[1] - low[1]], room = points.length > 10 ? 1.25 : 2;
    const common = Math.max(0.75 * spans[0], spans[1]) || 3;
    const isUnlike = Math.min(...spans) > 0 && Math.max(...spans) > 8 * Math.min(...spans);
    const [width, height] = (isUnlike ? spans : [common / 0.75, common]).map((span) => span * room);
    return new View([(low[0] + high[0] - width) / 2, (low[1] + high[1] - height) / 2, width, height]);
  }

  /** @param {number[]} point */
  place([u, v]) {
    const [left, bottom, width, height] = this.box;
    return [(400 * (u - left)) / width, 300 - (300 * (v - bottom)) / height];
  }

  /** @param {number[]} place */
  point([x, y]) {
    const [left, bottom, width, height] = this.box;
    return [left + (x * width) / 400, bottom + ((300 - y) * height) / 300];
  }

  /**
   * A power of ten: points snap to its multiples.
   * @param {number} axis
   */
  grain(axis) {
    return 10 ** Math.round(Math.log10(this.box[2 + axis] / 60));
  }

  /** @param {number} axis @returns {Ticks} */
  ticks(axis) {
    const low = this.box[axis], span = this.box[2 + axis], power = 10 ** Math.floor(Math.log10(span / 8));
    const step = [1, 2, 5, 10].map((x) => x * power).find((x) => span / x <= 8) ?? power;
    const values = Array.from({ length: 9 }, (_, k) => Number(((Math.ceil(low / step) + k) * step).toPrecision(12)));
    return values.filter((x) => x <= low + span).map((x) => [this.place([x, x])[axis], shown(`${x}`)]);
  }

  /** Where a score is positive, and where it is zero, from a lattice of so many cells a side.
   * @param {Field} field @param {number} cells */
  outline(field, cells = 1) {
    let region = "", line = "";
    for (let cell = 0; cell < cells * cells; cell++) {
      const corners = [[0, 0], [1, 0], [1, 1], [0, 1]].map(([i, j]) =>
        [(400 * ((cell % cells) + i)) / cells, (300 * (Math.floor(cell / cells) + j)) / cells]);
      const scores = corners.map((corner) => field(this.point(corner)[0], this.point(corner)[1]));
      const inside = /** @type {number[][]} */ ([]), crossings = /** @type {number[][]} */ ([]);
      corners.forEach((a, k) => {
        const b = corners[(k + 1) % 4], s = scores[k], t = scores[(k + 1) % 4];
        if (s > 0) inside.push(a);
        if (s > 0 === t > 0) return;
        crossings.push(along(a, s / (s - t), along(b, -1, a)));
        inside.push(crossings[crossings.length - 1]);
      });
      region += pathOf(inside);
      line += pathOf(crossings.slice(0, 2)) + pathOf(crossings.slice(2));
    }
    return { region, line };
  }

  /**
   * The line on which w·x + b is `level`.
   * @param {number[]} weights
   */
  line([w1, w2, b], level = 0) {
    return this.outline((u, v) => w1 * u + w2 * v + b - level).line;
  }

  /**
   * A line's nearest point to the middle of the stage, and an arrow towards it.
   * @param {number[]} weights
   */
  whereabouts([w1, w2, b]) {
    const middle = this.point([200, 150]), w = [w1, w2];
    const way = along([0, 0], -(dot(w, middle) + b) / dot(w, w), w);
    const eighths = Math.round(Math.atan2(way[1] / this.box[3], way[0] / this.box[2]) / (Math.PI / 4));
    return { arrow: "→↗↑↖←↙↓↘"[(eighths + 8) % 8], point: tuple(along(middle, 1, way).map((x) => +x.toFixed(12))) };
  }
}

/**
 * A line's w and b, as exact decimals.
 * @param {Run} run
 * @param {Line} line
 */
const spelt = (run, line) => ({ w: tuple(line.w.map((x) => run.scale.text(x, 2))), b: shown(run.scale.text(line.b, 2)) });
/** @param {Run} run @param {number} count */
const alphaOf = (run, count) => run.scale.text(BigInt(count) * run.scale.whole(run.setup.eta), 1);

/** @param {Run} run @param {number} number */
function arithmeticOf(run, number) {
  const step = run.steps[number], { algorithm, points, eta } = run.setup, now = spelt(run, step);
  let left = say("left", { rows: step.remaining });
  if (algorithm === "pocket") left += say("in_pocket", { record: step.pocket.errors });
  if (!number) return [say("start", { left }), `${run.isDual ? "α = 0" : `w = ${now.w}`},  b = ${now.b}`];
  const [u, v, y] = points[step.row], x = tuple([u, v]), row = step.row + 1, count = step.counts[step.row];
  const old = spelt(run, run.steps[number - 1]), change = `${y > 0 ? "+" : "−"} ${eta}`;
  return [
    say("step", { number, total: run.steps.length - 1, left }),
    say("scored", { row: `x${row}`, x, y: y > 0 ? "+1" : "−1", score: shown(run.scale.text(step.score, 5)) }),
    ...(run.isDual ? [`α${row} = ${alphaOf(run, count - 1)} + ${eta} = ${alphaOf(run, count)}`] : []),
    ...(algorithm === "kernel" ? [] : [`w = ${old.w} ${change}·${x} = ${now.w}`]),
    `b = ${old.b} ${change} = ${now.b}`,
  ];
}

/** @param {Run} run @param {number} number @param {View} view @returns {Frame} */
function frameOf(run, number, view) {
  const step = run.steps[number], { algorithm, points } = run.setup, cells = algorithm === "kernel" ? 60 : 1;
  const { region, line } = view.outline(run.field(step), cells);
  const kept = algorithm === "pocket" ? run.floats(step.pocket) : algorithm === "averaged" ? step.mean : null;
  const isFlat = algorithm === "kernel" ? !number : step.w.every((x) => !x), pocket = kept ? view.line(kept) : "";
  const side = region ? "+1" : "−1", remarks = [];
  if (!line && (isFlat || algorithm === "kernel")) remarks.push(say(isFlat ? "no_line" : "off_picture", { side }));
  else if (!line) remarks.push(say("line_off", { side, ...view.whereabouts(run.floats(step)) }));
  if (kept && number && !pocket) {
    const name = algorithm === "pocket" ? "pocket" : "mean";
    remarks.push(kept[0] || kept[1] ? say(`${name}_off`, view.whereabouts(kept)) : say(`${name}_flat`));
  }
  const [u, v, y] = points[step.row] ?? [];
  return {
    text: arithmeticOf(run, number),
    remark: remarks.join(words.space),
    blank: isFlat && !step.b,
    region,
    after: line,
    before: number ? view.outline(run.field(run.steps[number - 1]), cells).line : "",
    pocket,
    wrong: number ? [...view.place([+u, +v]), Number(y > 0)] : undefined,
  };
}

/**
 * The headings, and a line for each step.
 * @param {Run} run
 */
function tableOf(run) {
  const { algorithm } = run.setup;
  const isRecord = (/** @type {number} */ number) => number && run.steps[number].pocket !== run.steps[number - 1].pocket;
  const columns = /** @type {[boolean, string, (step: Step, number: number) => string | number][]} */ ([
    [true, say("update"), (_, number) => number],
    [true, say("row"), (step, number) => (number ? `x${step.row + 1}` : "")],
    [run.isDual, "α", (step, number) => (number ? `α${step.row + 1} = ${alphaOf(run, step.counts[step.row])}` : 0)],
    [algorithm !== "kernel", "w", (step) => spelt(run, step).w],
    [true, "b", (step) => spelt(run, step).b],
    [true, say("remaining"), (step) => step.remaining],
    [algorithm === "pocket", say("pocket_coef"), (step) => spelt(run, step.pocket).w],
    [algorithm === "pocket", say("pocket_intercept"), (step) => spelt(run, step.pocket).b],
    [algorithm === "pocket", say("pocket_errors"), (step, number) => (isRecord(number) ? "★ " : "") + step.pocket.errors],
    [algorithm === "averaged", say("mean_line"), (step) => tuple(step.mean)],
  ]).filter(([isShown]) => isShown);
  return [columns.map(([, head]) => head), ...run.steps.map((step, n) => columns.map(([, , cell]) => `${cell(step, n)}`))];
}

/** @param {Run} run */
function headlineOf(run) {
  const { last, ending, setup: { algorithm, points } } = run, updates = run.cycle || run.steps.length - 1;
  if (run.setup.fault) return run.setup.fault;
  const cut = ending === "max_steps" ? say("cut_short") + words.space : "";
  if (points.length && algorithm === "pocket" && (last.pocket.errors || last.remaining)) {
    const isRandom = ["random", "mistakes"].includes(run.setup.order);
    const hint = !isRandom && last.pocket.errors > 1 ? words.space + say("try_random") : "";
    return cut + say("pocket", { updates, ...spelt(run, last.pocket), errors: last.pocket.errors }) + hint;
  }
  if (points.length && algorithm === "averaged") {
    const errors = points.filter(([u, v, y]) => dot(last.mean, [+u, +v, 1]) >= 0 !== y > 0).length;
    return cut + say("mean", { w: tuple(last.mean.slice(0, 2)), b: shown(last.mean[2]), errors });
  }
  return say(ending, { updates, rows: last.remaining });
}

/**
 * The command that makes the same updates from the downloaded points.
 * @param {Run} run
 */
function commandOf(run) {
  const { algorithm, eta, order, listed, tie } = run.setup, [w1, w2, b] = run.start;
  const flags = [{
    averaged: `--algorithm averaged --margin 0 --epochs ${AVERAGED_EPOCHS}`,
    kernel: "--algorithm dual --kernel poly --degree 2 --gamma 1",
    pocket: `--algorithm pocket --n-draws ${MOST_DRAWS}${order === "turn" ? " --no-shuffle" : ""}`,
  }[algorithm] ?? `--algorithm ${algorithm}`];
  if (eta !== "1") flags.push(`--eta0 ${eta.replace(/^\+?0*(?=\d)/, "")}`);
  if (run.start.some(floatOf)) flags.push(`--coef-init ${w1},${w2} --intercept-init ${b}`);
  if (takesTies(algorithm) && tie !== "book") flags.push(`--tie ${tie}`);
  // The page has its own random numbers, so the rows that it drew are listed.
  const isRandom = order === "random" || order === "mistakes";
  const rows = isRandom ? run.steps.slice(1).map((step) => step.row) : order === "turn" ? [] : listed;
  if (rows.length) flags.push(`--order ${rows.map((row) => row + 1)}`);
  if (order === "repeated") flags.push("--repeat");
  if (run.ending === "max_steps") flags.push(`--max-steps ${MOST_UPDATES}`);
  return `rosenblatt trace points.csv ${flags.join(" ")}`;
}

/**
 * w as an arrow from the origin, with the way that it has come.
 * @param {Run} run
 * @param {number} number
 */
function drawWeights(run, number) {
  const all = run.steps.map((step) => run.floats(step).slice(0, 2));
  const view = View.around([[0, 0], ...all]), [x, y] = view.place([0, 0]);
  const trail = all.slice(0, number + 1).map((w) => view.place(w)), tip = trail[number];
  byId("weight-axes").setAttribute("d", `M0 ${y}H400M${x} 0V300`);
  byId("weight-trail").setAttribute("d", pathOf(trail));
  byId("weight-arrow").setAttribute("d", pathOf([[x, y], tip]) + marker([...tip, 0], 4));
  const label = `w = ${spelt(run, run.steps[number]).w}`;
  drawTexts("weight-names", [[386, y - 10, "w₁"], [x + 16, 16, "w₂"], [Math.min(Math.max(tip[0], 90), 310), tip[1] - 12, label]]);
}

