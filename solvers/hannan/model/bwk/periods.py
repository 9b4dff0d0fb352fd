"""Periods of the clock or the calendar, and moments as users give them. Times are in seconds since 1970."""

import math
import zoneinfo
from datetime import UTC, datetime, time, timedelta, tzinfo
from enum import StrEnum

from hannan.errors import InvalidInput
from hannan.model import validate

LATEST = 2.5e11  # near the end of the year 9999, which dates cannot pass
SHORTEST = 1e-3


class Calendar(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


Period = Calendar | float


def checked_period(value: object) -> Period:
    if not isinstance(value, str):
        seconds = value.total_seconds() if isinstance(value, timedelta) else value
        return validate.number(seconds, "period", least=SHORTEST, below=LATEST)
    try:
        return Calendar(value.strip().lower())
    except ValueError:
        raise InvalidInput("period", f"must be seconds, or one of {', '.join(Calendar)}, not {value[:60]!r}") from None


def checked_timezone(value: object) -> str:
    name = value.key if isinstance(value, zoneinfo.ZoneInfo) else "UTC" if value is UTC else value
    zone(name := validate.text(name, "timezone", 100))
    return name


def zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        known = "a name such as Europe/Paris in this machine's time zone database (the package tzdata has one)"
        raise InvalidInput("timezone", f"must be {known}, not {name!r}") from None


def checked_moment(value: object, timezone: str, path: str) -> float:
    """From seconds, a datetime or its ISO text. One with no zone of its own is in `timezone`."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise InvalidInput(path, f"must be a time such as 2031-05-31T18:00, not {value!r:.60}") from None
    if isinstance(value, datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=zone(timezone))).timestamp()
    return validate.number(value, path, below=LATEST)


def period_at(now: float, period: Period, timezone: tzinfo, created: float) -> tuple[float, float]:
    """The start and end of the period that holds a moment. Weeks start on Monday."""
    if not isinstance(period, Calendar):
        count = math.floor((now - created) / period)
        count += created + (count + 1) * period <= now  # by rounding
        return created + count * period, created + (count + 1) * period
    local = datetime.fromtimestamp(math.floor(now), timezone)
    if period is Calendar.HOUR:
        start = math.floor(now) - 60 * local.minute - local.second
        return start, start + 3600
    first = local.date()
    if period is Calendar.MONTH:
        first = first.replace(day=1)
        following = (first + timedelta(32)).replace(day=1)
    else:
        first -= timedelta(first.weekday() if period is Calendar.WEEK else 0)
        following = first + timedelta(7 if period is Calendar.WEEK else 1)
    begins, ends = (datetime.combine(day, time(), timezone).timestamp() for day in (first, following))
    return begins, ends
