import { normalised, piecesOf, SPACE } from "./common.mjs";

const PLAIN = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,4}))?$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d:\d\d)(\.\d+)?(Z|[+-][\d:]+)?)?$/;
const GROUPED = /^[+-]?[1-9]\d{0,2}(?:([ '’])\d{3})+(?:\.\d*)?$/;
const GROUPED_WITH_COMMA = /^[+-]?[1-9]\d{0,2}(?:([ '’])\d{3})+(?:,\d*)?$/;

/**
 * Without the white space at its ends.
 * @param {string} text
 */
export function stripped(text) {
  let [start, stop] = [0, text.length];
  while (start < stop && SPACE.test(text[start])) start++;
  while (start < stop && SPACE.test(text[stop - 1])) stop--;
  return text.slice(start, stop);
}

/**
 * A number as people write it, such as "$1 200" or "12%", in JavaScript's spelling; or else null.
 * @param {string} cell
 * @param {string} mark the decimal mark
 */
export function plainNumber(cell, mark = ".") {
  if (PLAIN.test(cell)) return cell;
  let text = cell.replace(/[０-９．－＋％\xa0\u202f\u2009]/g, (wide) => wide.normalize("NFKC"));
  text = text.replaceAll("−", "-").replace(/^\((.*)\)$/, "-$1");
  const isPercent = text.endsWith("%");
  text = stripped(isPercent ? text.slice(0, -1) : text);
  text = text.replace(/^([+-]?)[$€£¥₹] ?| ?[$€£¥₹]$/g, "$1");
  const grouped = (mark === "." ? GROUPED : GROUPED_WITH_COMMA).exec(text);
  if (grouped) text = text.replaceAll(grouped[1], "");
  const parts = PLAIN.exec(text.replace(mark, "."));
  if (!parts) return null;
  const [, sign, whole, fraction = "", exponent = 0] = parts;
  return `${sign}${whole}.${fraction}e${Number(exponent) - (isPercent ? 2 : 0)}`;
}

/**
 * A name or category without its case, closing period or way to write a number.
 * @param {string} cell
 */
function keyOf(cell) {
  const word = piecesOf(normalised(cell, "NFKC")).join(" ");
  const moment = MOMENT.exec(word);
  if (moment) {
    const [, day, time = "00:00:00", fraction = "", zone = ""] = moment;
    const offset = zone.replace("Z", "+0000").replaceAll(":", "");
    return `${day} ${time}${fraction.replace(/(?<!0)0+$/, "").replace(/\.$/, "")}${offset}`;
  }
  const number = plainNumber(word) ?? (word.includes(".") ? null : plainNumber(word, ","));
  const parts = word.includes("%") ? null : PLAIN.exec(number ?? "");
  if (!parts) {
    const folded = word.toLowerCase().replace(/[^ı]+/g, (run) => run.toUpperCase().toLowerCase());
    return folded.replaceAll("ς", "σ").replace(/\.$/, "") || word;
  }
  // A number's key is its exact digits. It starts with a space, as no word's key does.
  const [, sign, whole, fraction = "", exponent = 0] = parts;
  const all = (whole + fraction).replace(/^0+/, "");
  const digits = all.replace(/(?<!0)0+$/, "");
  const power = Number(exponent) - fraction.length + all.length - digits.length;
  return digits ? ` ${sign === "-" ? "-" : ""}${digits}e${power}` : " 0";
}

const SAME = new Map([
  ["true", " 1e0"],
  ["false", " 0"],
  [" 1e0", "true"],
  [" 0", "false"],
]);

/**
 * Finds a word's place among known ones, or −1: as it is spelt, or else by a key that only one has.
 * @param {string[]} words
 * @returns {(word: string) => number}
 */
export function finder(words) {
  const places = new Map(words.map((word, at) => [word, at]));
  const byKey = new Map();
  words.map(keyOf).forEach((key, at) => byKey.set(key, byKey.has(key) ? -1 : at));
  /** @param {string} key */
  const findKey = (key) => byKey.get(key) ?? byKey.get(SAME.get(key)) ?? -1;
  return (word) => places.get(word) ?? findKey(keyOf(word));
}

/**
 * Whether a key could be a slip for a name: one character added, dropped, changed or swapped.
 * @param {string} key
 * @param {string} name
 */
export function isNear(key, name) {
  let [a, b] = [key, name].map((word) =>
    word.slice(0, 100).toLowerCase().replace(/[^\p{L}\p{N}]/gu, ""),
  );
  const areNumbered = a.replace(/\d/g, "") === b.replace(/\d/g, "");
  if (a !== b && (Math.min(a.length, b.length) < 3 || areNumbered)) return false;
  while (a && b && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
  const isSwap = a[0] === b[1] && a[1] === b[0] && a.slice(2) === b.slice(2);
  return a.slice(1) === b || a.slice(1) === b.slice(1) || a === b.slice(1) || isSwap;
}

/**
 * As `plainNumber`, in a column that has this decimal mark and this unit.
 * @param {string} cell
 * @param {string | null} decimal
 * @param {string} unit
 */
export function plainAmount(cell, decimal, unit) {
  if (unit && [..."$€£¥₹"].some((sign) => sign !== unit && cell.includes(sign))) return null;
  if (!"$€£¥₹%".includes(unit) && cell.endsWith(unit)) cell = stripped(cell.slice(0, -unit.length));
  const separator = decimal === "," ? "." : ",";
  if (!decimal || !cell.includes(separator)) return plainNumber(cell, decimal ?? ".");
  return plainNumber(cell.replaceAll(separator, "'"), decimal);
}
