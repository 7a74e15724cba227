import { normalised, argmax, countBelow, SparseRows } from "./common.mjs";
import { momentOf } from "./dates.mjs";
import { finder, isNear, plainAmount, stripped } from "./spelling.mjs";
import { masked, Tokenizer } from "./tokens.mjs";

/**
 * @typedef {string | number | bigint | boolean | null | undefined} Cell
 * @typedef {{[column: string]: Cell} | Map<string | number, Cell> | ArrayLike<Cell> | string} Row
 * @typedef {string | number | boolean} Label
 * @typedef {Map<number, number>} Features values by place
 *
 * @typedef {object} Bag a feature for each known term of a text
 * @property {number} column
 * @property {boolean} characters
 * @property {number} shortest
 * @property {number} longest
 * @property {string[]} terms
 * @property {number} texts
 * @property {number[] | null} rows with TF-IDF, the training texts that had each term
 * @property {number} place
 * @property {string[] | null} recurring the long numbers and addresses that are not masked
 *
 * @typedef {object} Model
 * @property {Label[]} classes
 * @property {import("./common.mjs").StoredRows} weights
 * @property {number[]} intercepts
 * @property {number} unit
 * @property {number} cut
 * @property {boolean} cut_is_positive
 * @property {number[] | null} label_cuts with several labels, the score from which each is given
 * @property {{slope: number, intercept: number, neurons: boolean, least_confidence: number, curve: number[] | null}} calibration
 * @property {string[]} names
 * @property {string[]} expected
 * @property {string[]} required
 * @property {string[]} missing_words
 * @property {string[]} missing_numbers
 * @property {number[]} missing_values
 * @property {{name: string, kind: string, length: number, unit: string | null}[]} columns
 * @property {{kind: string, column: number, other: number}[]} parts numbers that are worked out from cells
 * @property {boolean | null} day_first
 * @property {Record<string, string>} zones
 * @property {string | null} decimal
 * @property {{column: number, mean: number | null, offset: number, scale: number, place: number, usual: number[] | null, is_sparse: boolean}[]} numbers
 * @property {{column: number, low: number, high: number, centre: number, scale: number, place: number}[]} ramps
 * @property {{column: number, categories: string[], edges: number[]}[]} factors
 * @property {{factors: number[], strides: number[], place: number}[]} one_hots
 * @property {{columns: number[], factors: number[], thresholds: number[], place: number}[]} conjunctions
 * @property {Bag[]} bags
 * @property {string[]} indices
 * @property {import("./tokens.mjs").Tables | null} tokenizer
 * @property {{name: string, gamma: number, degree: number, coef0: number} | null} kernel
 * @property {import("./common.mjs").StoredRows | null} vectors
 */

/** @param {Row} record @returns {[string | number, Cell][] | null} null if it has no keys */
function entriesOf(record) {
  if (record instanceof Map) return [...record];
  const isList = typeof record === "string" || Array.isArray(record) || ArrayBuffer.isView(record);
  return isList ? null : Object.entries(record);
}

/**
 * A list of values is a text.
 * @param {any} cell
 * @returns {Cell}
 */
const asText = (cell) => (Array.isArray(cell) ? cell.join(" ") : cell);

/**
 * The probabilities, with the largest moved to where the curve puts it.
 * @param {number[]} chances
 * @param {number[]} curve
 */
function bent(chances, curve) {
  const [best, even] = [argmax(chances), 1 / chances.length];
  const [top, x] = [chances[best], chances[best] * (curve.length - 1)];
  const knot = Math.min(Math.floor(x), curve.length - 2);
  const wanted = curve[knot] + (x - knot) * (curve[knot + 1] - curve[knot]);
  const rise = Math.max(wanted - top, 0) / Math.max(1 - top, 1e-9);
  const fall = Math.min(Math.max(top - wanted, 0) / Math.max(top - even, 1e-9), 0.9);
  return chances.map((p, at) => p * (1 - rise - fall) + fall * even + (at === best ? rise : 0));
}

/**
 * Reads a record's cells, turns them into features, and scores those.
 * @param {Model} model
 */
export function load(model) {
  const { classes, columns, kernel } = model;
  const weights = new SparseRows(model.weights);
  const vectors = model.vectors && new SparseRows(model.vectors);
  const tokenizer = model.tokenizer && new Tokenizer(model.tokenizer);
  const findName = finder(model.names);
  const findCategory = model.factors.map((factor) => finder(factor.categories));
  const termPlaces = model.bags.map((bag) => new Map(bag.terms.map((term, at) => [term, at])));
  const indexPlaces = new Map(model.indices.map((index, at) => [index, at]));

  /**
   * The record's cells, in the order of the columns.
   * @param {Row} record
   * @returns {Cell[]}
   */
  function cellsOf(record) {
    const entries = entriesOf(record);
    if (!entries) {
      const list = /** @type {ArrayLike<Cell>} */ (record);
      const cells = typeof record === "string" ? [record] : Array.from(list);
      if (cells.length === columns.length) return cells;
      throw new RangeError(`A list needs ${columns.length} cells, not ${cells.length}.`);
    }
    const [byName, unknown] = [new Map(), /** @type {string[]} */ ([])];
    for (const [key, cell] of entries) {
      const at = findName(stripped(String(key)));
      if (at < 0) unknown.push(String(key));
      else byName.set(model.names[at], cell);
    }
    const absent = model.expected.filter((name) => !byName.has(name));
    for (const name of absent.slice(0, 100)) {
      const key = unknown.slice(0, 100).find((key) => isNear(key, name));
      if (key === undefined) continue;
      const [lacks, has] = [name, key].map((word) => JSON.stringify(word));
      throw new RangeError(`The record lacks ${lacks}, and has ${has}. Correct the key.`);
    }
    const isEmpty = absent.length === columns.length;
    const lacking = absent.filter((name) => isEmpty || model.required.includes(name));
    if (lacking.length) {
      const names = JSON.stringify(lacking.slice(0, 8));
      throw new RangeError(
        `The record lacks ${names}. If a value is missing, give its key with null.`,
      );
    }
    return columns.map(({ name }) => byName.get(name));
  }

  /**
   * As a file would hold it, and "" if it is missing.
   * @param {string} name
   * @param {Cell} cell
   */
  function readWord(name, cell) {
    if (cell === null || cell === undefined || Number.isNaN(cell)) return "";
    if (typeof cell === "object")
      throw new TypeError(`column ${JSON.stringify(name)} holds an object.`);
    const word = stripped(String(cell));
    return model.missing_words.includes(word) ? "" : normalised(word, "NFC");
  }

  /**
   * NaN if it is missing.
   * @param {string} name
   * @param {Cell} cell
   */
  function readNumber(name, cell) {
    if (!["number", "bigint", "boolean"].includes(typeof cell)) {
      const word = readWord(name, cell);
      if (model.missing_numbers.includes(word)) return NaN;
      cell = plainAmount(word, model.decimal, columns.find((one) => one.name === name)?.unit ?? "");
      if (cell === null) {
        throw new RangeError(
          `column ${JSON.stringify(name)}: ${JSON.stringify(word)} is not a number.`,
        );
      }
    }
    const number = Number(cell);
    if (Math.abs(number) === Infinity)
      throw new RangeError(`column ${JSON.stringify(name)} is infinite.`);
    return model.missing_values.includes(number) ? NaN : number;
  }

  /**
   * A date's moment or a vector's numbers; or null if it is missing, or the cell is of another kind.
   * @param {Model["columns"][0]} column
   * @param {any} cell
   * @returns {any}
   */
  function readWhole({ name, kind, length }, cell) {
    if (kind !== "date" && kind !== "vector") return null;
    if (cell instanceof Date) cell = cell.toISOString();
    if (typeof cell !== "object" || cell === null) {
      const word = readWord(name, cell);
      if (["", "NA", "N/A", "n/a"].includes(word)) return null;
      if (kind === "date") return momentOf(word, model.day_first, model.zones);
      cell = word.split(/[\s,[\]]+/).filter(Boolean);
    }
    const vector = Array.from(cell, (x) => Number(x ?? NaN));
    if (kind === "vector" && [0, length].includes(vector.length) && vector.every(Number.isFinite))
      return vector.length ? vector : null;
    throw new RangeError(`column ${JSON.stringify(name)} must hold a ${kind} as in training.`);
  }

  /** @param {Model["parts"][0]} part @param {any[]} wholes @returns {number} */
  function partOf({ kind, column, other }, wholes) {
    const whole = wholes[column];
    if (!whole) return NaN;
    if (kind === "entry") return whole[other];
    if (kind === "days") return ((wholes[other]?.universal ?? NaN) - whole.universal) / 86400;
    const time = new Date(1000 * Math.trunc(whole.local));
    if (kind === "hour") return time.getUTCHours();
    return kind === "month" ? time.getUTCMonth() + 1 : (time.getUTCDay() + 6) % 7;
  }

  /** @param {Row} record */
  function read(record) {
    const cells = cellsOf(record);
    const numbers = columns.map(({ name, kind }, j) =>
      kind === "number" ? readNumber(name, cells[j]) : NaN,
    );
    const words = columns.map(({ name, kind }, j) => {
      if (kind === "text") return readWord(name, asText(cells[j]));
      return kind === "category" ? readWord(name, cells[j]) : "";
    });
    const wholes = model.parts.length ? columns.map((column, j) => readWhole(column, cells[j])) : [];
    for (const part of model.parts) numbers.push(partOf(part, wholes));
    const levels = model.factors.map(({ column, edges }, at) => {
      if (columns[column]?.kind === "category") return findCategory[at](words[column]);
      return Number.isNaN(numbers[column]) ? -1 : countBelow(edges, numbers[column]);
    });
    return { numbers, words, levels };
  }

  /**
   * Whether the model knows something in the record, and each number is a usual one.
   * @param {Row} record
   */
  function isFamiliar(record) {
    if (indexPlaces.size) return [...indexedFeatures(record).values()].some(Boolean);
    const { numbers, words, levels } = read(record);
    const given = model.numbers.filter(({ column }) => !Number.isNaN(numbers[column]));
    for (const { column, usual } of given) {
      const x = numbers[column];
      if (usual && ![0, 2, 4].some((at) => usual[at] <= x && x <= usual[at + 1])) return false;
    }
    if (given.some(({ column, is_sparse }) => numbers[column] || !is_sparse)) return true;
    for (const { factors } of model.one_hots) {
      const [factor, other] = factors;
      if (other === undefined && words[model.factors[factor].column] !== "" && levels[factor] >= 0)
        return true;
    }
    const terms = /** @type {Features} */ (new Map());
    model.bags.forEach((bag, at) => addTerms(terms, bag, termPlaces[at], words[bag.column]));
    return terms.size > 0;
  }

  /** @param {Row} record */
  function featuresOf(record) {
    const features = /** @type {Features} */ (new Map());
    const { numbers, words, levels } = read(record);
    for (const { column, mean, offset, scale, place } of model.numbers) {
      const x = Number.isNaN(numbers[column]) ? mean : numbers[column];
      if (x === null)
        throw new RangeError(`The record has no ${JSON.stringify(columns[column].name)}.`);
      features.set(place, (x - offset) / scale);
    }
    for (const { column, low, high, centre, scale, place } of model.ramps) {
      const height = Math.min(Math.max((numbers[column] - low) / (high - low), 0), 1);
      if (!Number.isNaN(height)) features.set(place, (height - centre) / scale);
    }
    for (const { factors, strides, place } of model.one_hots) {
      if (factors.some((factor) => levels[factor] < 0)) continue;
      features.set(
        factors.reduce((sum, factor, at) => sum + levels[factor] * strides[at], place),
        1,
      );
    }
    for (const { columns: tested, factors, thresholds, place } of model.conjunctions) {
      const bits = tested.map((column, bit) => {
        if (factors[bit] < 0) return Number(numbers[column] > thresholds[bit]) << bit;
        const level = levels[factors[bit]];
        return level < 0 ? 0 : ((thresholds[bit] >> level) & 1) << bit;
      });
      features.set(
        bits.reduce((sum, bit) => sum + bit, place),
        1,
      );
    }
    model.bags.forEach((bag, at) => addTerms(features, bag, termPlaces[at], words[bag.column]));
    return features;
  }

  /** @param {Features} features @param {Bag} bag @param {Map<string, number>} places @param {string} text */
  function addTerms(features, bag, places, text) {
    if (bag.recurring) text = masked(text, bag.recurring);
    const terms = bag.characters
      ? tokenizer?.characterRuns(text, bag.shortest, bag.longest)
      : tokenizer?.terms(text, bag.longest);
    const counts = new Map();
    for (const term of terms ?? []) counts.set(term, (counts.get(term) ?? 0) + 1);
    const known = /** @type {Features} */ (new Map());
    let squares = bag.rows ? 0 : counts.size;
    for (const [term, count] of counts) {
      const at = places.get(term);
      if (at === undefined) continue;
      let value = 1;
      if (bag.rows) {
        value = (1 + Math.log(count)) * (1 + Math.log((1 + bag.texts) / (1 + bag.rows[at])));
        squares += value * value;
      }
      known.set(bag.place + at, value);
    }
    for (const [place, value] of known) features.set(place, value / Math.sqrt(squares));
  }

  /**
   * Of a record that has its numbers by index.
   * @param {Row} record
   */
  function indexedFeatures(record) {
    const features = /** @type {Features} */ (new Map());
    for (const [index, value] of entriesOf(record) ?? Object.entries(record)) {
      if (!/^\d+$/.test(String(index))) throw new RangeError("This model takes numbers by index.");
      const place = indexPlaces.get(String(index));
      if (place !== undefined) features.set(place, Number(value));
    }
    return features;
  }

  /**
   * The kernel between the features and each support vector, if there is one.
   * @param {Features} features
   */
  function kernelValues(features) {
    if (!kernel || !vectors) return features;
    const values = /** @type {Features} */ (new Map());
    for (let row = 0; row + 1 < vectors.starts.length; row++) {
      const gaps = new Map(features);
      let [product, distance] = [0, 0];
      for (let at = vectors.starts[row]; at < vectors.starts[row + 1]; at++) {
        const x = features.get(vectors.places[at]) ?? 0;
        product += x * vectors.values[at];
        gaps.set(vectors.places[at], x - vectors.values[at]);
      }
      for (const gap of gaps.values()) distance += gap * gap;
      const polynomial = (kernel.gamma * product + kernel.coef0) ** kernel.degree;
      values.set(row, kernel.name === "poly" ? polynomial : Math.exp(-kernel.gamma * distance));
    }
    return values;
  }

  /**
   * One score for two classes, and else one for each.
   * @param {Row} record
   * @returns {number[]}
   */
  function scores(record) {
    const features = kernelValues(indexPlaces.size ? indexedFeatures(record) : featuresOf(record));
    const sums = new Float64Array(model.intercepts.length);
    for (const [place, value] of features) {
      for (let at = weights.starts[place]; at < weights.starts[place + 1]; at++) {
        sums[weights.places[at]] += value * weights.values[at];
      }
    }
    const totals = model.intercepts.map(
      (intercept, plane) => (sums[plane] + intercept) * model.unit,
    );
    if (totals.every(Number.isFinite)) return totals;
    throw new RangeError("The scores overflow: a value in the record is too large.");
  }

  /**
   * The record's label; or its list of them, if it may have several.
   * @param {Row} record
   * @returns {Label | Label[]}
   */
  function predict(record) {
    const [totals, cuts] = [scores(record), model.label_cuts];
    if (cuts) return classes.filter((_, at) => totals[at] >= cuts[at]);
    if (totals.length > 1) return classes[argmax(totals)];
    return classes[Number(model.cut_is_positive ? totals[0] >= model.cut : totals[0] > model.cut)];
  }

  /**
   * Each class's probability.
   * @param {Row} record
   * @returns {number[]}
   */
  function probabilities(record) {
    const { slope, intercept, neurons, curve } = model.calibration;
    let logits = scores(record).map((score) => slope * score + intercept);
    if (model.label_cuts) return logits.map((z) => 1 / (1 + Math.exp(-z)));
    if (logits.length === 1) logits = [0, logits[0]];
    else if (neurons)
      logits = logits.map((z) => Math.min(z, 0) - Math.log1p(Math.exp(-Math.abs(z))));
    const top = logits[argmax(logits)];
    const odds = logits.map((z) => Math.exp(z - top));
    const total = odds.reduce((sum, x) => sum + x);
    const chances = odds.map((x) => x / total);
    return curve ? bent(chances, curve) : chances;
  }

  /**
   * Whether its answer is sure enough to act on.
   * @param {Row} record
   * @returns {boolean}
   */
  function confident(record) {
    const { slope, intercept, least_confidence } = model.calibration;
    const [best, next] = scores(record).sort((a, b) => b - a);
    if (!isFamiliar(record)) return false;
    if (next !== undefined) return slope * (best - next) >= least_confidence;
    return (best >= model.cut ? 1 : -1) * (slope * best + intercept) >= least_confidence;
  }

  return { classes, predict, scores, probabilities, confident };
}
