"""Numerical summaries: each batch becomes a small state for every group, and states merge."""

import shlex
from typing import Any

from mrpatterns import DataError, Flow, Keys, Pattern, Records
from mrpatterns.measures import NAMES, measure
from mrpatterns.settings import Value, group_by_setting, setting, value
from mrpatterns.stats.measure_table import MeasureTable
from mrpatterns.toolkit import Field, default_numbers, plural

_DEFAULT = "count,missing,sum,min,max,mean,stddev"


class Stats(Pattern):
    """Measures of each column in each group, a row for each, in key order.

    Missing values are counted and otherwise skipped. Integer sums are exact. Memory holds a small
    state for each group; exact percentiles and distinct counts hold the values, on disk if need be.
    With --approx, 99 times in 100 a percentile's rank is within 0.35 of the percent asked for, and
    a distinct count within 2.1% of the true one.
    """

    example = "sales.csv --value price -g store --measures count,mean,median,p99"

    value: Value = setting(
        None, "what to measure (default: every numeric column)", value, commas=True
    )
    group_by: Value = group_by_setting("measure each value of this apart")
    measures: Any = setting(_DEFAULT, f"any of {NAMES}", measure, "A,B,C", commas=True)
    approx: bool = setting(False, "estimate percentiles and distinct counts with small sketches")

    def flow(self, records: Records) -> Flow:
        groups = records.groups(self.group_by)
        fields, chosen = self._fields(records, groups)
        spelled = [records.spelled(field) for field in fields]
        table = MeasureTable(groups, fields, spelled, self.measures, not self.approx)
        values = records.read(**groups, **table.fields, **table.spellings)
        found = values.aggregate(groups, **table.aggregators())
        if chosen:
            found = found.keep()
            table.leave_out(self._unusable(chosen))
        return table.of(found)

    def _fields(self, records: Records, groups: Keys) -> tuple[list[Field], dict[str, str]]:
        """What to measure, and for each column that was chosen here, the counter of its misfits."""
        values = self.value or default_numbers(records, besides=groups.labels.values())
        if not self.value and len(values) > 1:
            counters = {name: f"misfits {self.plan.number()}" for name in values}
            return [records.tolerant(*each) for each in counters.items()], counters
        # The default measures take text and dates too; a mean that was asked for needs numbers.
        asked = ",".join(each.name for each in self.measures) != _DEFAULT
        numeric = asked and any(each.aggregator.needs_numbers for each in self.measures)
        read = records.number if numeric else records.typed
        return [records.described(read(records.named(value), exact=True)) for value in values], {}

    def _unusable(self, counters: dict[str, str]) -> set[str]:
        counts = {name: count for name in counters if (count := self.plan.counter(counters[name]))}
        causes = [
            f"{name} has {plural(count, 'cell')} that cannot be read as a number; "
            f"--value {shlex.quote(name)} shows the first"
            for name, count in counts.items()
        ]
        if len(counts) == len(counters):
            raise DataError("\n".join(["no column can be measured:", *causes]))
        for cause in causes:
            self.say(f"left out a column: {cause}")
        return set(counts)
