"""The results: for a person, as JUnit XML, and as JSON to compare a later evaluation with."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from statistics import median
from textwrap import indent, shorten
from xml.etree.ElementTree import Element, SubElement, tostring

from pydantic import TypeAdapter

from jazz.terminal import printable

_CALL_WIDTH = 400


@dataclass
class Run:
    """One asking of one case. With an error, its failures mean nothing."""

    name: str
    errors: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    question: str = ""
    answer: str = ""
    model: str | None = None
    verdict: str | None = None
    given: list[str] = field(default_factory=list)
    cited: list[str] = field(default_factory=list)
    called: list[str] = field(default_factory=list)
    tokens: int = 0
    cost_usd: Decimal | None = None
    seconds: float = 0

    @property
    def outcome(self) -> str:
        return "ERROR" if self.errors else "FAIL" if self.failures else "PASS"

    @property
    def details(self) -> str:
        lines = list(self.errors or self.failures or filter(None, [self.verdict]))
        if self.answer and self.outcome != "PASS":
            lines += [
                f"Question: {self.question}",
                f"Answer:   {indent(self.answer, ' ' * 10).lstrip()}",
                f"Given:    {', '.join(self.given) or 'no document'}",
                f"Cited:    {', '.join(self.cited) or 'nothing'}",
                *(f"Called:   {shorten(each, _CALL_WIDTH)}" for each in self.called or ["nothing"]),
            ]
        return "\n".join(map(printable, "\n".join(lines).splitlines()))


SAVED = TypeAdapter(list[Run])


def describe(runs: Sequence[Run]) -> Iterator[str]:
    """Runs that came out the same are shown once."""
    for (outcome, name, details), times in Counter((r.outcome, r.name, r.details) for r in runs).items():
        yield f"{outcome:5} {printable(name)}" + (f" ({times} times)" if times > 1 else "")
        if details:
            yield indent(details, " " * 6)
    counts, tokens = Counter(run.outcome for run in runs), sum(run.tokens for run in runs)
    rate = f"{counts['PASS']} of {len(runs)} passed ({100 * counts['PASS'] // len(runs)}%)"
    yield f"\n{rate}. Failed: {counts['FAIL']}. Errors: {counts['ERROR']}."
    if answered := [run for run in runs if run.answer]:
        costs, seconds = [run.cost_usd for run in runs if run.tokens], [run.seconds for run in answered]
        cost = "unknown" if None in costs else f"${sum(filter(None, costs)):.4f}"
        latency = f"median {median(seconds):.1f} s, longest {max(seconds):.1f} s"
        models = ", ".join(sorted({run.model or "" for run in answered}))
        yield f"Tokens: {tokens:,}. Cost: {cost}. Latency: {latency}. Answered by {models}."


def compare(runs: Sequence[Run], baseline: Sequence[Run]) -> Iterator[str]:
    now, before = _pass_rates(runs), _pass_rates(baseline)
    yield "\nAgainst the baseline:" + (" no case changed." if now == before else "")
    for name in {**now, **before}:
        if name not in now or name not in before:
            yield f"  {'new   ' if name in now else 'gone  '} {printable(name)}"
        elif now[name] != before[name]:
            change = "better" if now[name] > before[name] else "worse "
            yield f"  {change} {printable(name)}: {before[name]:.0%} → {now[name]:.0%}"


def _pass_rates(runs: Sequence[Run]) -> dict[str, float]:
    passes = Counter(run.name for run in runs if run.outcome == "PASS")
    return {name: passes[name] / asked for name, asked in Counter(run.name for run in runs).items()}


def as_junit(runs: Sequence[Run], title: str) -> bytes:
    counts, seen, title = Counter(run.outcome for run in runs), Counter[str](), printable(title)
    totals = {"tests": str(len(runs)), "failures": str(counts["FAIL"]), "errors": str(counts["ERROR"])}
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", totals, name=title)
    for run in runs:
        seen[run.name] += 1  # CI services keep only one of the tests that have the same name.
        name = printable(run.name) + (f" ({seen[run.name]})" if seen[run.name] > 1 else "")
        case = SubElement(suite, "testcase", classname=title, name=name, time=f"{run.seconds:.3f}")
        if run.outcome != "PASS":
            kind = "error" if run.errors else "failure"
            SubElement(case, kind, message=run.details.partition("\n")[0]).text = run.details
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))
