/** @typedef {{counts: number[], places: number[], values: number[], step: number}} StoredRows */

/** A matrix that holds only its entries that are not zero. */
export class SparseRows {
  /** @param {StoredRows} stored */
  constructor({ counts, places, values, step }) {
    let end = 0;
    this.starts = Int32Array.from([0, ...counts], (count) => (end += count));
    this.places = Int32Array.from(places);
    this.values = Float64Array.from(values, (value) => value * step);
  }
}

/**
 * How many of some rising numbers are below x.
 * @param {number[]} rising
 * @param {number} x
 */
export function countBelow(rising, x) {
  let [low, high] = [0, rising.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rising[middle] < x) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @typedef {{firsts: number[], values: string[]}} Ranges of code points that share a value */

/** @param {Ranges} ranges @param {string} character */
export function valueOf({ firsts, values }, character) {
  return values[countBelow(firsts, (character.codePointAt(0) ?? 0) + 1) - 1];
}

/**
 * The place of the first of the highest.
 * @param {ArrayLike<number>} values
 */
export function argmax(values) {
  let best = 0;
  for (let at = 1; at < values.length; at++) if (values[at] > values[best]) best = at;
  return best;
}

/** What Python counts as white space. */
export const SPACE = /[\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]/;

/**
 * The pieces of a text between its white space.
 * @param {string} text
 */
export const piecesOf = (text) => text.split(SPACE).filter(Boolean);

/**
 * The text in a normal form. Sorting very many marks on one character would take too long.
 * @param {string} text
 * @param {string} form
 */
export function normalised(text, form) {
  if (text.length > 256 && /[\p{M}\uff9e\uff9f]{256}/u.test(text))
    throw new RangeError("A text has hundreds of accents or other marks on one character.");
  return text.normalize(form);
}
