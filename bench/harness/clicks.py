"""A seeded log of page views, shaped like a web analytics service's, for any list of columns.

Rows are sorted by site, day and visitor, and a visit's rows share most of their values. Pages and
search phrases are skewed and partly Cyrillic. Text is stored as binary without an annotation, a
date as a count of days and a time as a count of seconds. No column has nulls.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

GROUP_ROWS = 450_000
ROWS_PER_VISIT = 4
DAYS = 31
SITES = 6000
WORDS = 20_000
# Multiplying by an odd number scatters identifiers, and keeps them distinct and zero as it is.
SCATTER = np.int64(0x5851F42D4C957F2D)


@dataclass(frozen=True)
class Column:
    name: str
    #: The method of `RowGroup` that makes the values.
    role: str
    type: pa.DataType


@dataclass(frozen=True)
class Sought:
    """What queries look for, which the table therefore has to hold."""

    first_day: int
    words: list[str]
    #: The identifier of a busy site, visitor or page, by the name of its column.
    identifiers: dict[str, int]

    @staticmethod
    def by(queries: Iterable[str]) -> "Sought":
        text = " ".join(queries)
        first_day = date.fromisoformat(min(re.findall(r"'(\d{4}-\d\d-\d\d)'", text)))
        return Sought(
            (first_day - date(1970, 1, 1)).days,
            sorted(set(re.findall(r"LIKE '%(.+?)%'", text))),
            {name: int(value) for name, value in re.findall(r"(\w+) = (\d\d+)\b", text)},
        )


def _skewed(uniform: np.ndarray, distinct: int) -> np.ndarray:
    """Turns numbers in [0, 1) into ranks whose frequency falls off as 1/rank."""
    return (distinct**uniform - 1).astype(np.int64)


def _uniform(identifiers: np.ndarray, salt: int) -> np.ndarray:
    """Returns a number in [0, 1) that depends only on the identifier and the salt."""
    bits = ((identifiers + salt * 1_000_003 + 1) * SCATTER).view(np.uint64)
    bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(SCATTER)
    return (bits >> np.uint64(11)) / 2.0**53


def _digits(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _by_identifier(identifiers: np.ndarray, spell: Callable[[np.ndarray], pa.Array]) -> pa.Array:
    """Spells each distinct identifier once. A negative one stands for the empty string."""
    coded = pa.array(np.maximum(identifiers, -1)).dictionary_encode()
    distinct = coded.dictionary.to_numpy()
    return pc.if_else(pa.array(distinct < 0), "", spell(distinct)).take(coded.indices)


class Vocabulary:
    def __init__(self, rng: np.random.Generator, letters: str, sought: list[str]) -> None:
        codes = rng.integers(0, len(letters), (WORDS, 10)).tolist()
        words = ["".join(letters[code] for code in word[: 3 + word[0] % 7]) for word in codes]
        words[900 : 900 + len(sought)] = sought
        self.words = pa.array(words)

    def words_of(self, identifiers: np.ndarray, count: int, separator: str) -> pa.Array:
        ranks = (_skewed(_uniform(identifiers, place), WORDS) for place in range(count))
        return pc.binary_join_element_wise(*map(self.words.take, ranks), separator)


class RowGroup:
    """Makes some visits' columns. Each call of a role that is not cached gives other values."""

    def __init__(self, log: "Log", visits: slice) -> None:
        self.log, self.rng = log, log.rng
        self.sites, self.days = log.sites[visits], log.days[visits]
        self.visitors, self.lengths = log.visitors[visits], log.lengths[visits]
        self.rows = int(self.lengths.sum())

    def column(self, column: Column) -> pa.Array:
        values = getattr(self, column.role)(self.log.columns.index(column))
        if isinstance(values, pa.Array):
            return values.cast(column.type)
        values = values + self.log.sought.identifiers.get(column.name, 0)
        return pa.array(values.astype(column.type.to_pandas_dtype()))

    def _each_row(self, of_visits: np.ndarray) -> np.ndarray:
        return np.repeat(of_visits, self.lengths)

    def _chance(self, count: int, share: float) -> np.ndarray:
        return self.rng.random(count, np.float32) < share

    def _url(self, pages: np.ndarray) -> pa.Array:
        hosts = self.log.latin.words.take((pages >> 32) % WORDS)
        front = pa.array(["http://", "http://www.", "https://"]).take((pages >> 32) % 3)
        path = self.log.latin.words_of(pages, 7, "/")
        tail = _digits((pages * SCATTER) >> 8 & 2**55 - 1)
        return pc.binary_join_element_wise(front, hosts, ".example/", path, "?item=", tail, "")

    @cached_property
    def _pages(self) -> np.ndarray:
        """A row often repeats the page before it. A page's high bits tell its site."""
        is_new = self._chance(self.rows, 0.6)
        is_new[np.cumsum(self.lengths) - self.lengths] = True
        ranks = _skewed(self.rng.random(self.rows), self.log.rows // 100 + 2)
        return self._each_row((self.sites ^ 1) << 32) + ranks[np.cumsum(is_new) - 1]

    @cached_property
    def _referrers(self) -> np.ndarray:
        """A view comes from the page before it, from elsewhere, or from nowhere."""
        hosts = _skewed(self.rng.random(len(self.sites)), WORDS)
        outside = (hosts << 32) + _skewed(self.rng.random(len(hosts)), self.log.rows // 100 + 2)
        outside[self._chance(len(hosts), 0.35)] = -1
        is_inside = self._chance(self.rows, 0.45)
        return np.where(is_inside, np.roll(self._pages, 1), self._each_row(outside))

    @cached_property
    def _phrases(self) -> np.ndarray:
        phrases = _skewed(self.rng.random(self.rows) ** 0.6, self.log.rows + 2)
        is_repeat = self._chance(self.rows, 0.25)
        phrases = phrases[np.cumsum(~is_repeat) - 1]
        is_search = self._each_row(self._chance(len(self.sites), 0.26))
        return np.where(is_search & self._chance(self.rows, 0.5), phrases, -1)

    # The roles follow. `salt` tells apart the columns of one role.

    def unique(self, salt: int) -> np.ndarray:
        return self.rng.integers(2**62, 2**63, self.rows)

    def site(self, salt: int) -> np.ndarray:
        return self._each_row((self.sites - 1) * 7)

    def day(self, salt: int) -> np.ndarray:
        return self._each_row(self.days + self.log.sought.first_day)

    def time(self, salt: int) -> np.ndarray:
        starts = (_uniform(self.visitors + self.days, 0) * 80_000).astype(np.int64)
        elapsed = np.cumsum(self.rng.integers(0, 90, self.rows))
        elapsed -= self._each_row(elapsed[np.cumsum(self.lengths) - self.lengths])
        return self.day(salt) * 86_400 + self._each_row(starts) + elapsed

    def visitor(self, salt: int) -> np.ndarray:
        return self._each_row(self.visitors * SCATTER)

    def address(self, salt: int) -> np.ndarray:
        households = (_uniform(self.visitors, salt) * self.log.rows / 7).astype(np.int64)
        return self._each_row((households * SCATTER) >> 32) // 2

    def region(self, salt: int) -> np.ndarray:
        return self._each_row(_skewed(_uniform(self.visitors, salt) ** 2, 9000))

    def size(self, salt: int) -> np.ndarray:
        ranks = _skewed(_uniform(self.visitors, salt) ** 2, 2000)
        return self._each_row((1366 + ranks * 797) % 2600)

    def trait(self, salt: int) -> np.ndarray:
        return self._each_row(_skewed(_uniform(self.visitors, salt) ** 2, 3 + salt % 7 * 15))

    def channel(self, salt: int) -> np.ndarray:
        return self._each_row(_skewed(self.rng.random(len(self.sites)), 12) - 1)

    def engine(self, salt: int) -> np.ndarray:
        engines = 1 + _skewed(self.rng.random(len(self.sites)) ** 3, 90)
        return self._each_row(engines) * (self._phrases >= 0)

    def rare_code(self, salt: int) -> np.ndarray:
        codes = 1 + _skewed(self.rng.random(len(self.sites)), 19)
        return self._each_row(codes * self._chance(len(codes), 0.007))

    def flag(self, salt: int) -> np.ndarray:
        return self._chance(self.rows, 0.07)

    def duration(self, salt: int) -> np.ndarray:
        return self.rng.integers(1, 3000, self.rows, np.int32) * self._chance(self.rows, 0.15)

    def page(self, salt: int) -> pa.Array:
        return _by_identifier(self._pages, self._url)

    def page_hash(self, salt: int) -> np.ndarray:
        return self._pages * SCATTER

    def referrer(self, salt: int) -> pa.Array:
        return _by_identifier(self._referrers, self._url)

    def referrer_hash(self, salt: int) -> np.ndarray:
        return self._referrers * SCATTER

    def title(self, salt: int) -> pa.Array:
        titles = np.where(_uniform(self._pages, salt) < 0.15, -1, self._pages // 2)
        return _by_identifier(titles, lambda some: self.log.cyrillic.words_of(some, 9, " "))

    def phrase(self, salt: int) -> pa.Array:
        return _by_identifier(self._phrases, lambda some: self.log.cyrillic.words_of(some, 4, " "))

    def label(self, salt: int) -> pa.Array:
        return self.log.latin.words.take(self.trait(salt))

    def rare_label(self, salt: int) -> pa.Array:
        ranks = 1 + _skewed(_uniform(self.visitors, salt) ** 3, 160)
        labels = pa.concat_arrays([pa.array([""]), self.log.latin.words[:200]])
        return labels.take(self._each_row(ranks * (_uniform(self.visitors, -salt) < 0.06)))


class Log:
    """The visits of a whole table, in their order."""

    def __init__(self, columns: list[Column], sought: Sought, rows: int, seed: int) -> None:
        self.columns, self.sought, self.rows = columns, sought, rows
        self.rng = rng = np.random.default_rng(seed)
        self.latin = Vocabulary(rng, "etaoinshrdlucmfwypvbgk", sought.words)
        self.cyrillic = Vocabulary(rng, "".join(map(chr, range(0x430, 0x450))), sought.words)
        ends = np.append(np.flatnonzero(rng.random(rows - 1) < 1 / ROWS_PER_VISIT) + 1, rows)
        self.lengths = np.diff(ends, prepend=0)
        count = len(ends)
        sites, days = _skewed(rng.random(count), SITES), rng.integers(0, DAYS, count)
        visitors = (rng.random(count) ** 1.5 * 1.5 * count).astype(np.int64)
        visitors[0] = 0
        order = np.lexsort((visitors * SCATTER, sites * DAYS + days))
        self.sites, self.days, self.visitors = sites[order], days[order], visitors[order]

    def write(self, path: Path) -> None:
        schema = pa.schema([pa.field(one.name, one.type, nullable=False) for one in self.columns])
        visits = len(self.sites)
        step = -(-visits // -(-self.rows // GROUP_ROWS))
        with pq.ParquetWriter(path, schema, store_schema=False) as writer:
            for first in range(0, visits, step):
                group = RowGroup(self, slice(first, first + step))
                writer.write_table(pa.table(list(map(group.column, self.columns)), schema=schema))


def _columns(role: str, kind: pa.DataType, names: str) -> list[Column]:
    return [Column(name, role, kind) for name in names.split()]


def _numbered(role: str, kind: pa.DataType, count: int) -> list[Column]:
    return [Column(f"{role}_{number}", role, kind) for number in range(1, count + 1)]


COLUMNS = [
    *_columns("unique", pa.int64(), "view_id"),
    *_columns("site", pa.int32(), "site"),
    *_columns("day", pa.uint16(), "viewed_on"),
    *_columns("time", pa.int64(), "viewed_at sent_at stored_at"),
    *_columns("visitor", pa.int64(), "visitor cookie"),
    *_columns("address", pa.int32(), "address proxy"),
    *_columns("region", pa.int32(), "town provider page_topic referrer_topic"),
    *_columns("page", pa.binary(), "page"),
    *_columns("page_hash", pa.int64(), "page_key"),
    *_columns("referrer", pa.binary(), "came_from"),
    *_columns("referrer_hash", pa.int64(), "came_from_key"),
    *_columns("title", pa.binary(), "heading"),
    *_columns("phrase", pa.binary(), "terms"),
    *_columns("engine", pa.int16(), "searched_with"),
    *_columns("channel", pa.int16(), "channel"),
    *_columns("rare_code", pa.int16(), "campaign"),
    *_columns("size", pa.int16(), "screen_x screen_y frame_x frame_y"),
    *_columns("trait", pa.int16(), "maker"),
    *_columns("rare_label", pa.binary(), "handset"),
    *_columns("flag", pa.int16(), "reloaded by_robot outbound saved"),
    *_numbered("trait", pa.int16(), 24),
    *_numbered("flag", pa.int16(), 10),
    *_numbered("duration", pa.int32(), 12),
    *_numbered("label", pa.binary(), 7),
    *_numbered("rare_label", pa.binary(), 15),
]
