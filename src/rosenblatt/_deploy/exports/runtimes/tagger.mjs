import { argmax, piecesOf, SparseRows, valueOf } from "./common.mjs";

/**
 * @typedef {string[] | string} Tokens one sentence
 *
 * @typedef {object} Model
 * @property {(string | number)[]} classes
 * @property {"words" | "characters"} kind
 * @property {string[]} strings they count from 1, and 0 is a place beyond the sentence
 * @property {{attributes: number[], offsets: number[], value: number, gaps: number[], seconds: number[] | null}[]} templates
 * @property {import("./common.mjs").StoredRows} weights
 * @property {number[]} intercepts
 * @property {number[][]} transitions
 * @property {number[]} first
 * @property {number[]} last
 * @property {[string, string][]} roles of a segmenter's tags
 * @property {import("./common.mjs").Ranges} character_kinds the shape or category of each character
 */

/**
 * Scores each token by its features, and finds the best chain of tags.
 * @param {Model} model
 */
export function load(model) {
  const { classes, transitions, templates } = model;
  const weights = new SparseRows(model.weights);
  const numbers = new Map(model.strings.map((string, at) => [string, at + 1]));
  /** @param {number} first @param {number} second */
  const pairKey = (first, second) => first * (numbers.size + 1) + second;
  let rowCount = 0;
  const rowsByPair = templates.map(({ gaps, seconds }) => {
    let first = 0;
    const firsts = gaps.map((gap) => (first += gap));
    return new Map(firsts.map((one, at) => [pairKey(one, (seconds ?? firsts)[at]), rowCount++]));
  });

  /**
   * The strings that the templates are made of.
   * @param {string} token
   */
  function attributesOf(token) {
    const characters = [...token];
    if (model.kind === "characters") {
      return [token, token.normalize("NFKC").toLowerCase(), valueOf(model.character_kinds, token)];
    }
    const lower = [...token.toLowerCase()];
    const shape = characters.map((one) => valueOf(model.character_kinds, one) || one);
    const shortShape = shape.filter((one, at) => one !== shape[at + 1]);
    const ends = [1, 2, 3, 4].flatMap((size) => [lower.slice(0, size), lower.slice(-size)]);
    return [characters, lower, shortShape, shape.slice(0, 6), ...ends].map((run) => run.join(""));
  }

  /**
   * Each token's score for each tag, summed in float32 as in training.
   * @param {Tokens} tokens
   */
  function tokenScores(tokens) {
    if (model.kind === "words" && typeof tokens === "string") {
      throw new TypeError("A sentence is a list of words, not one string.");
    }
    if (model.kind === "characters" && [...tokens].some((token) => [...token].length !== 1)) {
      throw new TypeError("This model tags single characters.");
    }
    const attributes = [...tokens].map((token) =>
      attributesOf(token.normalize("NFC")).map((string) => numbers.get(string) ?? NaN),
    );
    return attributes.map((_, t) => {
      const sums = new Float32Array(classes.length);
      templates.forEach(({ attributes: [a, b], offsets, value }, number) => {
        const key = pairKey(
          attributes[t + offsets[0]]?.[a] ?? 0,
          attributes[t + offsets[1]]?.[b] ?? 0,
        );
        const row = rowsByPair[number].get(key);
        if (row === undefined) return;
        for (let at = weights.starts[row]; at < weights.starts[row + 1]; at++) {
          sums[weights.places[at]] += weights.values[at] * value;
        }
      });
      return sums.map((sum, tag) => sum + model.intercepts[tag]);
    });
  }

  /**
   * Viterbi's algorithm. Of equal taggings it takes the first tag, from the end back.
   * @param {Tokens} tokens
   */
  function bestPath(tokens) {
    const best = tokenScores(tokens);
    const end = best.length - 1;
    if (end < 0) return [];
    /**
     * The totals of reaching a tag from each tag of token t.
     * @param {number} t
     * @param {number} tag
     */
    const into = (t, tag) => best[t].map((score, before) => score + transitions[before][tag]);
    /** @param {Float32Array} totals */
    const highest = (totals) => totals[argmax(totals)];
    best[0] = best[0].map((score, tag) => score + model.first[tag]);
    best[end] = best[end].map((score, tag) => score + model.last[tag]);
    for (let t = 1; t <= end; t++) {
      const excess = t % 16 ? 0 : highest(best[t - 1]); // so that a long sentence loses no precision
      best[t - 1] = best[t - 1].map((score) => score - excess);
      best[t] = best[t].map((score, tag) => score + highest(into(t - 1, tag)));
    }
    const path = [argmax(best[end])];
    for (let t = end - 1; t >= 0; t--) path.push(argmax(into(t, path[path.length - 1])));
    return path.reverse();
  }

  /**
   * Each token's tag.
   * @param {Tokens} tokens
   */
  const predict = (tokens) => bestPath(tokens).map((tag) => classes[tag]);

  /**
   * Each token's score for each tag, without the transitions.
   * @param {Tokens} tokens
   */
  const scores = (tokens) => tokenScores(tokens).map((row) => [...row]);

  /**
   * The words of a text. White space always parts two.
   * @param {string} text
   */
  function segment(text) {
    const words = [];
    for (const run of piecesOf(text)) {
      const roles = bestPath(run).map((tag) => model.roles[tag]);
      for (const [t, character] of [...run].entries()) {
        const [[role, kind], [lastRole, lastKind]] = [roles[t], roles[t - 1] ?? ["O", ""]];
        const goesOn = /[IE]/.test(role) && /[BI]/.test(lastRole) && kind === lastKind;
        if (goesOn) words[words.length - 1] += character;
        else words.push(character);
      }
    }
    return words;
  }

  return { classes, predict, scores, segment };
}
