const MONTHS = [
  ...["january", "february", "march", "april", "may", "june", "july", "august", "september"],
  ...["october", "november", "december"],
];
const DATE =
  /^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(\d{1,4}|[a-z]{3,9})[-/. 年]+(\d{1,2}|[a-z]{3,9})[-/., 月]+(\d{1,4})日?(?:[t ,]+(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?)?$/;

/** @typedef {{local: number, universal: number}} Moment in seconds since 1970 */

/**
 * The moment that these fields spell, or null if there is no such time.
 * @param {string} year @param {string} month @param {string} day @param {string[]} time
 * @returns {Moment | null}
 */
function momentAt(year, month, day, time) {
  const [hour = 0, minute = 0, second = 0, half, sign, zoneHours = 0, zoneMinutes = 0] = time;
  const fullYear = Number(year) + (year.length === 2 ? (Number(year) >= 69 ? 1900 : 2000) : 0);
  const named = MONTHS.findIndex((name) => name.startsWith(month));
  const monthIndex = named >= 0 ? named : Number(month) - 1;
  const hours = half ? (Number(hour) % 12) + (half === "pm" ? 12 : 0) : Number(hour);
  const date = new Date(0);
  date.setUTCFullYear(fullYear, monthIndex, Number(day));
  const isTime = Number(hour) <= (half ? 12 : 23) && Number(minute) < 60 && Number(second) < 61;
  if (![2, 4].includes(year.length) || date.getUTCMonth() !== monthIndex || !isTime) return null;
  const local = date.getTime() / 1000 + 3600 * hours + 60 * Number(minute) + Number(second);
  const offset = 3600 * Number(zoneHours) + 60 * Number(zoneMinutes);
  return { local, universal: local + (sign === "-" ? offset : -offset) };
}

/**
 * The moment that a cell spells. Without a known order, a date that reads in two ways is refused.
 * @param {string} cell @param {boolean | null} dayFirst @param {Record<string, string>} zones
 * @returns {Moment}
 */
export function momentOf(cell, dayFirst, zones) {
  if (/^\d{5}(\.\d+)?$/.test(cell)) {
    const seconds = Math.round((Number(cell) - 25569) * 86400); // a spreadsheet's count of days
    return { local: seconds, universal: seconds };
  }
  const spelt = cell.replace(/ ([A-Z]{3,4})$/, (all, zone) => zones[zone] ?? all).toLowerCase();
  const [first, second, third, ...time] = DATE.exec(spelt)?.slice(1) ?? [];
  /** @type {(Moment | null)[]} */
  let readings = [];
  if (/^\d{4}$/.test(first)) readings = [momentAt(first, second, third, time)];
  else if (first) {
    readings = [momentAt(third, second, first, time), momentAt(third, first, second, time)];
    if (dayFirst !== null && /^\d+$/.test(first + second)) readings = [readings[dayFirst ? 0 : 1]];
  }
  const [moment, other] = readings.filter(Boolean);
  if (moment && (!other || other.local === moment.local)) return moment;
  const fault = moment ? "could have its day and its month swapped" : "is not a date";
  throw new RangeError(`${JSON.stringify(cell)} ${fault}.`);
}
