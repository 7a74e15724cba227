// The playground's perceptrons. They work in whole numbers, so every tie is as it is on paper.

/**
 * Numbers are text: decimals, or for η and the start also fractions. A point is its two features and its class, ±1.
 * @typedef {[string, string, number]} Point
 * @typedef {{points: Point[], algorithm: string, eta: string, start: string[], order: string,
 *   listed: number[], tie: string, fault?: string}} Setup
 * @typedef {{w: bigint[], b: bigint, errors: number}} Line
 * @typedef {Line & {row: number, score: bigint, counts: number[], remaining: number,
 *   pocket: Line, mean: number[]}} Step  `counts` is α / η, and `mean` is w, w and b
 */

const MOST_UPDATES = 500, MOST_DRAWS = 2000, AVERAGED_EPOCHS = 10;

/** @param {string} text */
const isDecimal = (text) => /^[-+]?(\d{1,15}\.?\d{0,20}|\.\d{1,20})$/.test(text);

/** @param {string} text */
const isNumber = (text) => isDecimal(text) || /^[-+]?\d{1,9}\/[1-9]\d{0,8}$/.test(text);

/**
 * The numerator and the denominator of a decimal or a fraction.
 * @param {string} text
 */
function ratioOf(text) {
  if (text.includes("/")) return text.split("/").map(BigInt);
  const [before, after = ""] = text.split(".");
  return [BigInt(before + after), 10n ** BigInt(after.length)];
}

/** @param {string} text */
const floatOf = (text) => text.split("/").map(Number).reduce((top, bottom) => top / bottom);

/** @type {(a: bigint, b: bigint) => bigint} */
const gcd = (a, b) => (b ? gcd(b, a % b) : a < 0n ? -a : a);

/** Numbers as multiples of 1 / `unit`, which is a denominator that they all share. */
class Scale {
  /** @param {string[]} numbers */
  constructor(numbers) {
    const denominators = numbers.map((text) => ratioOf(text)[1]);
    this.unit = denominators.reduce((common, next) => (common / gcd(common, next)) * next, 1n);
    this.asFractions = numbers.some((text) => text.includes("/"));
  }

  /** @param {string} text */
  whole(text) {
    const [numerator, denominator] = ratioOf(text);
    return (numerator * this.unit) / denominator;
  }

  /**
   * A multiple of 1 / unit^power: as a fraction if any number was given as one, else as a decimal.
   * @param {bigint} value
   * @param {number} power
   */
  text(value, power) {
    const denominator = this.unit ** BigInt(power), common = gcd(value, denominator);
    if (common === denominator) return `${value / common}`;
    if (this.asFractions) return `${value / common}/${denominator / common}`;
    const places = `${denominator}`.length - 1; // it is a power of ten
    const digits = `${value < 0n ? -value : value}`.padStart(places + 1, "0");
    return `${value < 0n ? "-" : ""}${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/0+$/, "");
  }
}

/**
 * The rows to visit, without end unless they are listed once.
 * @param {Setup} setup
 */
function* visitsOf({ points, order, listed, algorithm }) {
  let seed = 1;
  const random = (/** @type {number} */ count) => (seed = (seed * 48271) % 2147483647) % count;
  // Of draws with replacement, the first mistake is equally likely to be any of the mistakes.
  const draws = order === "mistakes" || (order === "random" && algorithm === "pocket");
  if (order === "listed") yield* listed;
  while (order !== "listed") {
    const rows = order === "repeated" ? listed : points.map((_, i) => (draws ? random(points.length) : i));
    for (let i = rows.length - 1; i > 0 && order === "random" && !draws; i--) {
      const j = random(i + 1);
      [rows[i], rows[j]] = [rows[j], rows[i]];
    }
    yield* rows;
  }
}

/**
 * Whether the rule for a score of 0 can be chosen.
 * @param {string} algorithm
 */
const takesTies = (algorithm) => algorithm === "primal" || algorithm === "pocket";

/** A whole run. w and b are multiples of 1 / unit², and scores of 1 / unit⁵. */
class Run {
  /** @param {Setup} setup */
  constructor(setup) {
    const { points, algorithm } = (this.setup = setup);
    this.isDual = algorithm === "dual" || algorithm === "kernel";
    const booksTie = algorithm === "pocket" ? "positive" : "update";
    this.tie = takesTies(algorithm) && setup.tie !== "book" ? setup.tie : booksTie;
    this.start = this.isDual ? ["0", "0", "0"] : setup.start;
    this.scale = new Scale([setup.eta, ...this.start, ...points.flatMap(([u, v]) => [u, v])]);
    this.x = points.map(([u, v]) => [this.scale.whole(u), this.scale.whole(v)]);
    this.y = points.map((point) => BigInt(point[2]));
    const unit = this.scale.unit, [u, v, b] = this.start.map((text) => this.scale.whole(text) * unit);
    this.scores = this.x.map((x) => (u * x[0] + v * x[1] + b * unit) * unit ** 2n);
    const line = { w: [u, v], b, errors: this.errors() };
    const pocket = { ...line, errors: u || v || b || !this.remaining() ? line.errors : points.length };
    const mean = this.start.map(floatOf), counts = points.map(() => 0);
    /** @type {Step[]} */
    this.steps = [{ ...line, row: -1, score: 0n, counts, remaining: this.remaining(), pocket, mean }];
    /** @type {number[]} */
    this.visits = [];
    this.cycle = 0;
    this.ending = setup.fault ? "fault" : points.length ? this.learn() : "need_points";
  }

  get last() {
    return this.steps[this.steps.length - 1];
  }

  /** @param {number} i */
  isWrong(i) {
    const isPositive = this.tie === "negative" ? this.scores[i] > 0n : this.scores[i] >= 0n;
    return isPositive !== this.y[i] > 0n;
  }

  /** @param {number} i */
  needsUpdate(i) {
    return this.tie === "update" ? this.y[i] * this.scores[i] <= 0n : this.isWrong(i);
  }

  errors() {
    return this.y.filter((_, i) => this.isWrong(i)).length;
  }

  remaining() {
    return this.y.filter((_, i) => this.needsUpdate(i)).length;
  }

  /**
   * w += η·y·x, b += η·y and α += η.
   * @param {number} row
   */
  update(row) {
    const { last, scale: { unit } } = this, [u, v] = this.x[row], score = this.scores[row];
    const change = this.scale.whole(this.setup.eta) * this.y[row], one = unit * unit;
    this.scores = this.x.map((z, i) => {
      const dot = u * z[0] + v * z[1];
      const product = this.setup.algorithm === "kernel" ? (dot + one) ** 2n : dot * one;
      return this.scores[i] + change * (product + one * one);
    });
    const line = { w: [last.w[0] + change * u, last.w[1] + change * v], b: last.b + change * unit, errors: this.errors() };
    const counts = last.counts.map((count, i) => count + Number(i === row));
    const pocket = line.errors < last.pocket.errors ? line : last.pocket;
    this.steps.push({ ...line, row, score, counts, remaining: this.remaining(), pocket, mean: last.mean });
  }

  /** Returns the key of the message that says how it ended. */
  learn() {
    const { algorithm, order, listed } = this.setup;
    const isAveraged = algorithm === "averaged", isPocket = algorithm === "pocket";
    const period = order === "repeated" ? listed.length : this.y.length; // the visits in one pass
    let budget = Infinity;
    if (isAveraged && order !== "listed") budget = AVERAGED_EPOCHS * period;
    if (isPocket && order !== "listed" && order !== "mistakes") budget = MOST_DRAWS;
    const state = () => `${this.visits.length % period} ${algorithm === "kernel" ? this.scores : this.last.w} ${this.last.b}`;
    const met = new Map([[state(), 0]]), sums = [0, 0, 0];
    for (const row of visitsOf(this.setup)) {
      if (isPocket && !this.last.pocket.errors) return this.last.remaining ? "budget" : "solved";
      if (!isAveraged && !this.last.remaining) return "converged";
      if (!isAveraged && order === "repeated" && !listed.some((i) => this.needsUpdate(i))) break;
      if (this.visits.length === budget) return "budget";
      const isUpdated = this.needsUpdate(row);
      if (isUpdated && this.steps.length > MOST_UPDATES) return "max_steps";
      this.visits.push(row);
      if (isUpdated) this.update(row);
      if (isAveraged) {
        this.floats(this.last).forEach((value, j) => (sums[j] += value));
        if (this.steps.length > 1) this.last.mean = sums.map((sum) => sum / this.visits.length);
      } else if (isUpdated && (order === "turn" || order === "repeated") && !isPocket) {
        this.cycle = this.steps.length - 1 - (met.get(state()) ?? this.steps.length - 1);
        if (this.cycle) return "cycle";
        met.set(state(), this.steps.length - 1);
      }
    }
    return this.last.remaining ? "order" : "solved";
  }

  /**
   * w, w and b.
   * @param {Line} line
   */
  floats(line) {
    return [...line.w, line.b].map((value) => floatOf(this.scale.text(value, 2)));
  }

  /**
   * A step's score at any place, for drawing.
   * @param {Step} step
   * @returns {Field}
   */
  field(step) {
    const [w1, w2, b] = this.floats(step);
    if (this.setup.algorithm !== "kernel") return (u, v) => w1 * u + w2 * v + b;
    let [uu, uv, vv] = [0, 0, 0]; // (x·z + 1)² = (x·z)² + 2·x·z + 1
    this.setup.points.forEach(([p, q, y], i) => {
      const alpha = step.counts[i] * floatOf(this.setup.eta) * y;
      [uu, uv, vv] = [uu + alpha * (+p) ** 2, uv + 2 * alpha * +p * +q, vv + alpha * (+q) ** 2];
    });
    return (u, v) => uu * u * u + uv * u * v + vv * v * v + 2 * (w1 * u + w2 * v + b);
  }
}

