"""How people write dates and times."""

import contextlib
import re
from datetime import datetime, timedelta
from typing import NamedTuple

from .._base.errors import InputError
from .._base.text import Option, quoted

DAY = 86_400  # seconds
EPOCH = datetime(1970, 1, 1)
SERIAL_EPOCH = 25_569  # the number that a spreadsheet gives that day
# Time zones by their usual names. CST is taken to be America's, and IST India's.
ZONES = {
    **{"EST": "-05:00", "EDT": "-04:00", "CST": "-06:00", "CDT": "-05:00"},
    **{"MST": "-07:00", "MDT": "-06:00", "PST": "-08:00", "PDT": "-07:00"},
    **{"BST": "+01:00", "CET": "+01:00", "CEST": "+02:00", "EET": "+02:00", "EEST": "+03:00"},
    **{"IST": "+05:30", "JST": "+09:00", "KST": "+09:00", "AEST": "+10:00", "AEDT": "+11:00"},
}
_MONTHS = "january february march april may june july august september october november december"
# Its groups are a date's three fields, in any order, and then the seven that `_moment` unpacks.
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})[-/. 年]+(\d{1,2}|[a-z]{3,9})[-/., 月]+(\d{1,4})日?"
    r"(?:[t ,]+(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?)?"
)


class Moment(NamedTuple):
    """A date and time, in seconds since 1970."""

    local: float  # by the clock as it was written
    universal: float  # less the time zone's offset, if one was written


def readings_of(cell: str) -> tuple[Moment | None, Moment | None]:
    """The cell with its day first, and with its month first. Most dates read alike both ways."""
    if re.fullmatch(r"[0-9]{5}(\.[0-9]+)?", cell):  # a spreadsheet's count of days
        seconds = round((float(cell) - SERIAL_EPOCH) * DAY)
        return Moment(seconds, seconds), Moment(seconds, seconds)
    start, _, zone = cell.rpartition(" ")
    if zone in ZONES:
        cell = start + ZONES[zone]
    with contextlib.suppress(ValueError):
        written = datetime.fromisoformat(cell)
        local = (written.replace(tzinfo=None) - EPOCH).total_seconds()
        moment = Moment(local, local - (written.utcoffset() or timedelta()).total_seconds())
        return moment, moment
    if not (match := _DATE.fullmatch(cell.lower())):
        return None, None
    first, second, third, *time = match.groups()
    if len(first) == 4 and first.isdigit():
        year_first = _moment(first, second, third, time)
        return year_first, year_first
    day_first = _moment(third, second, first, time)
    month_first = _moment(third, first, second, time)
    if first.isdigit() and second.isdigit():
        return day_first, month_first
    only_reading = day_first or month_first  # the month is a word
    return only_reading, only_reading


def _moment(year: str, month: str, day: str, time: list[str]) -> Moment | None:
    """The moment that these fields spell, or None if there is no such time.

    A year of two digits is from 1969 to 2068.
    """
    if len(year) not in (2, 4):
        return None
    hour, minute, second, am_or_pm, sign, zone_hours, zone_minutes = time
    named = [number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(month)]
    try:
        full_year = int(year)
        if len(year) == 2:
            full_year += 1900 if full_year >= 69 else 2000
        month_number = named[0] if named else int(month)
        hours = int(hour or 0)
        if (am_or_pm and hours > 12) or float(second or 0) >= 61:  # 60 is a leap second
            return None
        if am_or_pm:
            hours = hours % 12 + (12 if am_or_pm == "pm" else 0)
        written = datetime(full_year, month_number, int(day), hours, int(minute or 0))
    except ValueError:
        return None
    local = (written - EPOCH).total_seconds() + float(second or 0)
    offset = 3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
    return Moment(local, local + (offset if sign == "-" else -offset))


def moment_of(column: str, cell: str, day_first: bool | None) -> Moment:
    """The moment that a cell spells.

    Without a known order, a date that reads in two ways is refused.
    """
    by_day, by_month = readings_of(cell)
    if day_first is None and by_day and by_month and by_day != by_month:
        raise InputError(
            f"column {quoted(column)}: in {quoted(cell)} the day and the month could be swapped. "
            f"Train with {Option('day_first', True)} or {Option('day_first', False)}."
        )
    if day_first is None:
        moment = by_day or by_month
    elif day_first:
        moment = by_day
    else:
        moment = by_month
    if moment is None:
        order = f" with its {'day' if day_first else 'month'} first" if by_day or by_month else ""
        raise InputError(f"column {quoted(column)}: {quoted(cell)} is not a date{order}.")
    return moment
