"""What verification found."""

import math
import shlex
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

from rlc.mdp import Coding, Simulator
from rlc.support.wording import counted
from rlc.verification.cases import Case


@dataclass(frozen=True)
class Failure:
    """`found` and `expected` are the two values of `entry`, where the failure is a difference."""

    message: str
    entry: str | None
    found: Any
    expected: Any
    step: int | None
    case: Case

    def lines(self) -> list[str]:
        return [f"at step {self.step}, {self.message}" if self.step else self.message, *self.case.lines()]


@dataclass(frozen=True)
class Finding:
    property: str
    about: str
    cases: int  # tried, up to the first that failed
    failure: Failure | None


@dataclass(frozen=True, repr=False)
class Report:
    """The findings for one spec. It is true if they all passed, so `assert rlc.verify(spec)` is a test."""

    name: str
    findings: tuple[Finding, ...]
    command: tuple[str, ...]  # the words that run all of this again

    @property
    def failures(self) -> list[Failure]:
        return [finding.failure for finding in self.findings if finding.failure]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def replay(self, finding: Finding) -> str:
        return shlex.join([*self.command, "--only", finding.property])

    def __repr__(self) -> str:
        count = counted(len(self.findings), "check")
        lines = [f"{self.name}: {count} passed" if self else f"{self.name}: {len(self.failures)} of {count} failed"]
        for finding in self.findings:
            cases = f"{finding.cases} case{'' if finding.cases == 1 else 's'}"
            line = f"{finding.property:<12}{finding.about}"
            if finding.failure:
                details = [*finding.failure.lines(), f"replay: {self.replay(finding)}"]
                lines += [f"  FAILED  {line}", *(f"      {detail}" for detail in details)]
            else:
                lines.append(f"  ok      {line} ({cases})")
        if not any(finding.property in ("claims", "function") for finding in self.findings):
            lines.append("  No `check:` line or function was tested, so nothing here says that the equation is right.")
        return "\n".join(lines)

    def as_dict(self) -> dict[str, Any]:
        """Plain data for JSON, in which NaN, the infinities, a simulator and its bins or tiles are text."""
        checks = [
            _plain(finding)
            | {"passed": not finding.failure}
            | ({"replay": self.replay(finding)} if finding.failure else {})
            for finding in self.findings
        ]
        return {"spec": self.name, "passed": self.passed, "checks": checks}


def _plain(value: Any) -> Any:
    if isinstance(value, Simulator):
        return value.name
    if isinstance(value, Coding):
        return str(value)
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
