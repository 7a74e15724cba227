// Separability in the plane. The verdict is exact; margins and bounds are floats.

/** @typedef {(u: number, v: number) => number} Field */

/**
 * Positive if the way from a by b to c turns left.
 * @param {bigint[]} a
 * @param {bigint[]} b
 * @param {bigint[]} c
 */
const turn = (a, b, c) => (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);

/**
 * The corners of the convex hull, anticlockwise, by Andrew's chain.
 * @param {bigint[][]} points
 */
function hullOf(points) {
  const sorted = [...points].sort((a, b) => Number(a[0] - b[0] || a[1] - b[1]));
  const half = (/** @type {bigint[][]} */ all) => {
    /** @type {bigint[][]} */
    const chain = [];
    for (const point of all) {
      while (chain.length > 1 && turn(chain[chain.length - 2], chain[chain.length - 1], point) <= 0n) chain.pop();
      chain.push(point);
    }
    return chain.slice(0, -1);
  };
  return sorted.length < 2 ? sorted : [...half(sorted), ...half(sorted.reverse())];
}

/** @param {bigint[][]} hull */
function holdsOrigin(hull) {
  const [a, b = a] = hull, origin = [0n, 0n];
  if (hull.length > 2) return hull.every((p, i) => turn(p, hull[(i + 1) % hull.length], origin) >= 0n);
  return turn(a, b, origin) === 0n && a[0] * b[0] + a[1] * b[1] <= 0n;
}

/** @param {number[]} a @param {number[]} b */
const dot = (a, b) => a.reduce((sum, value, j) => sum + value * b[j], 0);
/**
 * a + t·b.
 * @param {number[]} a
 * @param {number} t
 * @param {number[]} b
 */
const along = (a, t, b) => a.map((value, j) => value + t * b[j]);

/**
 * The point of the points' hull that is nearest the origin, which must be outside it.
 * @param {number[][]} points
 */
function nearest(points) {
  let best = points[0];
  const consider = (/** @type {number[]} */ point) => {
    if (dot(point, point) < dot(best, best)) best = point;
  };
  points.forEach((a, i) => {
    consider(a);
    const edges = points.slice(0, i).map((b) => along(b, -1, a));
    edges.forEach((e, j) => {
      const t = -dot(a, e) / dot(e, e);
      if (t > 0 && t < 1) consider(along(a, t, e));
      for (const f of a.length > 2 ? edges.slice(0, j) : []) { // in space it may lie on a face
        const slant = dot(e, f) / dot(e, e), g = along(f, -slant, e);
        const s = -dot(a, g) / dot(g, g), r = t - s * slant;
        if (r > 0 && s > 0 && r + s < 1) consider(along(along(a, r, e), s, f));
      }
    });
  });
  return best;
}

/**
 * The classes' hulls; and if they are apart, the widest margin and Novikoff's bound for this start.
 * @param {Run} run
 */
function geometryOf(run) {
  const exact = [-1n, 1n].map((y) => hullOf(run.x.filter((_, i) => run.y[i] === y)));
  const floats = (/** @type {bigint[][]} */ hull) => hull.map((p) => p.map((x) => floatOf(run.scale.text(x, 1))));
  const hulls = exact.map(floats), [negative, positive] = hulls;
  if (!negative.length || !positive.length) return { hulls, verdict: "one_class" };
  const differences = hullOf(exact[1].flatMap((p) => exact[0].map((n) => [p[0] - n[0], p[1] - n[1]])));
  if (holdsOrigin(differences)) return { hulls, verdict: "short_meet" };
  const gap = nearest(floats(differences)), w = gap.map((x) => (2 * x) / dot(gap, gap));
  const line = [...w, 1 - Math.min(...positive.map((p) => dot(p, w)))];
  const signed = [...positive.map((p) => [...p, 1]), ...negative.map(([u, v]) => [-u, -v, -1])];
  const best = nearest(signed), gamma = Math.hypot(...best);
  const radius = Math.max(...signed.map((z) => Math.hypot(...z)));
  // The largest k with (ŵ(0)·ŵ + k·γ)² ≤ ‖ŵ(0)‖² + k·R², in steps of η.
  const start = run.start.map((text) => floatOf(text) / floatOf(run.setup.eta)), lead = dot(start, best) / gamma;
  const half = (radius / gamma) ** 2 / 2 - lead / gamma;
  const bound = half + Math.sqrt(half ** 2 + (dot(start, start) - lead ** 2) / gamma ** 2);
  return { hulls, verdict: "short_widest", widest: { line, margin: Math.hypot(...gap) / 2, radius, gamma, bound } };
}

