"""Ratios, and the table or JSON lines that show them."""

import json
from dataclasses import asdict, dataclass

from comparison.peers import Row
from comparison.workloads import Workload


@dataclass(frozen=True)
class Comparison:
    """lockstep beside one rival's best row. What was not measured is None."""

    workload: str
    rate: float
    ceiling_share: float | None
    rival: str | None
    rival_row: str | None
    rival_rate: float | None
    ratio: float | None
    target: float | None
    met: bool | None


@dataclass(frozen=True)
class Result:
    """All that was measured of one workload. A rival that could not run has no rows."""

    workload: Workload
    on_gpu: bool
    rate: float
    ceiling_share: float | None
    rivals: dict[str, list[Row]]

    def comparisons(self) -> list[Comparison]:
        return [self._beside(rival) for rival in self.rivals] or [self._beside(None)]

    def _beside(self, rival: str | None) -> Comparison:
        best = max(self.rivals[rival] if rival else [], key=lambda row: row.rate, default=None)
        ratio = self.rate / best.rate if best else None
        target = self._target_over(rival)
        return Comparison(
            workload=self.workload.name,
            rate=self.rate,
            ceiling_share=self.ceiling_share,
            rival=rival,
            rival_row=best.name if best else None,
            rival_rate=best.rate if best else None,
            ratio=ratio,
            target=target,
            met=None if ratio is None or target is None else ratio >= target,
        )

    def _target_over(self, rival: str | None) -> float | None:
        target = self.workload.target
        if target is None or target.rival != rival:
            return None
        return target.on_gpu if self.on_gpu else target.on_cpu


_COLUMNS = "{:<17}{:>10}{:>9}{:>11}{:>8}  {:<12} {}"
HEADING = _COLUMNS.format("workload", "rate", "ceiling", "rival's", "ratio", "target", "rival")


def figure(value: float) -> str:
    """At least three digits, and no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def as_text(line: Comparison) -> str:
    verdict = {True: " met", False: " MISSED", None: ""}[line.met]
    return _COLUMNS.format(
        line.workload,
        figure(line.rate),
        "-" if line.ceiling_share is None else f"{line.ceiling_share:.1%}",
        "-" if line.rival_rate is None else figure(line.rival_rate),
        "-" if line.ratio is None else f"{figure(line.ratio)}x",
        "-" if line.target is None else f"{line.target:g}x{verdict}",
        f"{line.rival}: {line.rival_row or 'not measured'}" if line.rival else "-",
    )


def as_json(line: Comparison) -> str:
    return json.dumps(asdict(line))
