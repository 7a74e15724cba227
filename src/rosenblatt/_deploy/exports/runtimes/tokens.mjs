import { normalised, valueOf } from "./common.mjs";

/**
 * Each code point's folded form and class. The classes are: " " a gap, l a letter, s a symbol,
 * u a letter of a script without spaces, m a mark, and f half of a flag.
 * @typedef {{folds: [string, string][], classes: import("./common.mjs").Ranges}} Tables
 */

const PERSONAL = /(?<![\w.%+-])[\w.%+-]{1,64}@[A-Za-z0-9][A-Za-z0-9.-]{0,254}|\d(?:[ -]?\d){6,39}/g;

/**
 * The text with a word such as 11_digits for each long number or address that is not `recurring`.
 * @param {string} text
 * @param {string[]} recurring
 */
export function masked(text, recurring) {
  return text.replace(PERSONAL, (found) => {
    if (recurring.includes(found)) return found;
    return found.includes("@") ? " e_mail " : ` ${found.replace(/\D/g, "").length}_digits `;
  });
}

/** Cuts a text into terms. */
export class Tokenizer {
  /** @param {Tables} tables */
  constructor({ folds, classes }) {
    this.folds = new Map(folds);
    this.classes = classes;
  }

  /**
   * The characters of the text, without case or variant forms.
   * @param {string} text
   */
  folded(text) {
    if (/^[\0-\x7f]*$/.test(text)) return [...text.toLowerCase()];
    return [...[...normalised(text, "NFKC")].map((one) => this.folds.get(one) ?? one).join("")];
  }

  /**
   * Words and symbols, and each run of up to `longest` of them, joined by spaces.
   * Where there are no spaces, each character is a word, and each pair is a term too.
   * @param {string} text
   * @param {number} longest
   */
  terms(text, longest) {
    const characters = this.folded(text);
    const classes = characters.map((one) => valueOf(this.classes, one)).join("");
    const [words, terms] = /** @type {string[][]} */ ([[], []]);
    let unspacedEnd = -1;
    for (const match of classes.matchAll(/(um*)|[lm]+|(?:ff|[sf])m*/g)) {
      const start = match.index ?? 0;
      const word = characters.slice(start, start + match[0].length).join("");
      if (match[1] && start === unspacedEnd) terms.push(words[words.length - 1] + word);
      if (match[1]) unspacedEnd = start + match[0].length;
      words.push(word);
    }
    for (let size = 1; size <= longest; size++) {
      for (let at = size; at <= words.length; at++)
        terms.push(words.slice(at - size, at).join(" "));
    }
    return terms;
  }

  /**
   * Runs of characters in each piece between spaces, which gets a space at either end.
   * @param {string} text
   * @param {number} shortest
   * @param {number} longest
   */
  characterRuns(text, shortest, longest) {
    const runs = [];
    for (const piece of text.split(/[\t-\r ]+/)) {
      const padded = [" ", ...this.folded(piece), " "];
      for (let size = shortest; size <= longest && padded.length > 2; size++) {
        for (let at = size; at <= padded.length; at++)
          runs.push(padded.slice(at - size, at).join(""));
      }
    }
    return runs;
  }
}
