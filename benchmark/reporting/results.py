"""Figures, targets and the rows of the table."""

import statistics
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from math import ceil, inf
from pathlib import Path
from typing import Any, NamedTuple


class System(StrEnum):
    SQLITE = "sqlite"
    POSTGRESQL = "postgresql"
    OPEN_WEBUI = "open-webui"
    BARE_LOOP = "bare LiteLLM loop"


class Earlier(NamedTuple):
    """Another commit of Jazz, on one of the databases."""

    commit: str
    database: System

    def __str__(self) -> str:
        return f"{self.commit} on {self.database}"


Contender = System | Earlier

DATABASES = (System.SQLITE, System.POSTGRESQL)
OPEN_WEBUI = "Open WebUI"
# No slower than before, give or take the noise of a run.
AS_BEFORE = 1.05
# Some rows have a gain over this commit as their target.
RELEASE = "ba73f26"
MIB = 2**20


class Unit(StrEnum):
    """Of a count, more is better; of the others, less."""

    MILLISECONDS = "ms"
    MEBIBYTES = "MiB"
    COUNT = ""


def number(value: float) -> str:
    decimals = 0 if isinstance(value, int) or abs(value) >= 100 else 1 if abs(value) >= 10 else 2
    return f"{value:,.{decimals}f}"


@dataclass(frozen=True, slots=True)
class Figure:
    value: float
    p95: float | None = None

    @classmethod
    def of_times(cls, seconds: Sequence[float]) -> "Figure":
        """The median and the nearest-rank p95, in milliseconds."""
        ordered = sorted(seconds)
        return cls(1000 * statistics.median(ordered), 1000 * ordered[ceil(0.95 * len(ordered)) - 1])

    @classmethod
    def of_cpu(cls, seconds: Sequence[float]) -> "Figure":
        """A mean, as CPU clocks are too coarse for a median. The highest and lowest are left out."""
        kept = sorted(seconds)[1:-1] or seconds
        return cls(1000 * statistics.mean(kept))

    def __str__(self) -> str:
        return number(self.value) + ("" if self.p95 is None else f" ({number(self.p95)})")


@dataclass(frozen=True, slots=True)
class Failure:
    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        place = traceback.extract_tb(error.__traceback__)[-1]
        detail = str(error) or f"at line {place.lineno} of {Path(place.filename).name}"
        return cls(f"{type(error).__name__}: {' '.join(detail.split())}")

    def __str__(self) -> str:
        return "failed"


Outcome = Figure | Failure


class Measure(StrEnum):
    """How Jazz's figure is set against the other. The value is how a score is written."""

    SPEED_UP = "{}× faster"
    MULTIPLE = "{}×"
    P95_MULTIPLE = "{}× at p95"
    DELAY = "{} ms later"
    ITSELF = "{}"

    def score(self, jazz: Figure, other: Figure) -> float:
        def over(top: float, bottom: float) -> float:
            return top / bottom if bottom else inf

        match self:
            case Measure.SPEED_UP:
                return over(other.value, jazz.value)
            case Measure.MULTIPLE:
                return over(jazz.value, other.value)
            case Measure.P95_MULTIPLE:
                return over(jazz.p95 or jazz.value, other.value)
            case Measure.DELAY:
                return jazz.value - other.value
            case Measure.ITSELF:
                return jazz.value


@dataclass(frozen=True, slots=True)
class Target:
    """With no bound, the score is only reported."""

    measure: Measure
    at_least: float | None = None
    # One bound, or SQLite's and PostgreSQL's.
    at_most: float | tuple[float, float] | None = None
    databases: tuple[System, ...] = (System.SQLITE,)

    def met_by(self, score: float, database: System) -> bool:
        most = self.at_most[DATABASES.index(database)] if isinstance(self.at_most, tuple) else self.at_most
        return (self.at_least is None or score >= self.at_least) and (most is None or score <= most)

    def __str__(self) -> str:
        sign, bound = ("≤", self.at_most) if self.at_least is None else ("≥", self.at_least)
        if bound is None:
            return ""
        bounds = bound if isinstance(bound, tuple) else [bound]
        return self.measure.format(f"{sign} {' / '.join(f'{each:,g}' for each in bounds)}")


@dataclass(frozen=True, slots=True)
class Row:
    """`jazz` and `others` are by database; one other figure may stand beside both."""

    work: str
    jazz: Mapping[System, Outcome]
    target: Target
    beside: str = ""
    others: Mapping[System, Outcome] = field(default_factory=dict)
    unit: Unit = Unit.MILLISECONDS
    # What the figures alone do not say, such as why replies failed.
    notes: Sequence[str] = ()
    headline: bool = False
    earlier: Mapping[Earlier, Outcome] = field(default_factory=dict)
    # The target beside RELEASE. Beside any other commit, it is to be no worse.
    gain: Target | None = None

    def as_headline(self) -> "Row":
        return replace(self, headline=True)

    def as_shown(self) -> list["Row"]:
        """Itself, unless this run left it nothing to say, and its figures beside another commit's."""
        stands_alone = str(self.target) or self.target.measure is Measure.ITSELF or self.headline
        alone = [self] if self.jazz and (self.others or stands_alone or self.failures) else []
        if not self.earlier:
            return alone
        others = {key.database: outcome for key, outcome in self.earlier.items()}
        least, most = (2 - AS_BEFORE, None) if self.unit is Unit.COUNT else (None, AS_BEFORE)
        target = Target(Measure.MULTIPLE, least, most, tuple(others))
        commit = next(iter(self.earlier)).commit
        if self.gain and commit.startswith(RELEASE):
            target = self.gain
        return [*alone, Row(self.work, self.jazz, target, commit, others, self.unit)]

    @property
    def failures(self) -> list[Failure]:
        outcomes = dict.fromkeys([*self.jazz.values(), *self.others.values()])
        return [outcome for outcome in outcomes if isinstance(outcome, Failure)]

    def score(self, database: System) -> float | None:
        jazz = self.jazz.get(database)
        other = jazz if self.target.measure is Measure.ITSELF else self.others.get(database)
        if isinstance(jazz, Figure) and isinstance(other, Figure):
            return self.target.measure.score(jazz, other)
        return None

    @property
    def verdict(self) -> str:
        if not str(self.target):
            return "failed" if self.failures else ""
        scores = {database: self.score(database) for database in self.target.databases}
        if any(score is not None and not self.target.met_by(score, each) for each, score in scores.items()):
            return "no"
        if None in scores.values():
            return "failed" if self.failures else "not run"
        return "yes"


def beside_one(work: str, outcomes: Mapping[Any, Outcome], other: str, name: str, target: Target) -> Row:
    """A row with both of Jazz's databases beside the same other system."""
    jazz = {database: outcomes[database] for database in DATABASES if database in outcomes}
    others = dict.fromkeys(DATABASES, outcomes[other]) if other in outcomes else {}
    return Row(work, jazz, target, name, others)


def beside_open_webui(
    work: str, outcomes: Mapping[Any, Outcome], target: Target, unit: Unit = Unit.MILLISECONDS
) -> Row:
    row = beside_one(work, outcomes, System.OPEN_WEBUI, OPEN_WEBUI, target)
    earlier = {key: outcome for key, outcome in outcomes.items() if isinstance(key, Earlier)}
    return replace(row, unit=unit, earlier=earlier)


def beside_itself(
    work: str, outcomes: Mapping[tuple[System, Any], Outcome], ours: object, other: str, at_most: float
) -> Row:
    """One kind of work beside another on the same database. The keys are a database and a kind."""

    def of(kind: object) -> dict[System, Outcome]:
        return {key[0]: outcome for key, outcome in outcomes.items() if key[1] == kind}

    target = Target(Measure.MULTIPLE, at_most=at_most, databases=DATABASES)
    return Row(work, of(ours), target, other, of(other))


def under_load_row(work: str, pairs: Mapping[Any, tuple[Figure, Figure] | Failure], target: Target) -> Row:
    busy = {key: pair if isinstance(pair, Failure) else pair[0] for key, pair in pairs.items()}
    idle = {key: pair[1] for key, pair in pairs.items() if key in DATABASES and not isinstance(pair, Failure)}
    return replace(beside_open_webui(work, busy, target), beside="idle", others=idle)
