"""--explain: a flow in words."""

from collections.abc import Iterator, Sequence

from mrpatterns.core.flow.frames import amount
from mrpatterns.core.flow.steps import Branch, InputBlocks, Shuffle, Step


def describe(branches: Sequence[Branch], memory: int) -> list[str]:
    """Numbered steps, each with its maps, its shuffle and what bounds its memory."""
    steps: list[Step] = []
    lines: list[str] = []

    def maps(branch: Branch) -> Iterator[str]:
        return (f"    map      {map.about}" for map in branch.maps if map.about)

    def inputs(sources: Sequence[Branch]) -> list[str]:
        found = []
        for branch in sources:
            origin = branch.origin
            if isinstance(origin, Step):
                found.append(f"    read     the result of step {add(origin)}")
            elif isinstance(origin, InputBlocks):
                found.append(f"    read     {_input(origin)}")
            else:
                found.append("    read     an earlier result")
            found += maps(branch)
        return found

    def add(step: Step) -> int:
        if step not in steps:
            found = inputs(step.branches)
            steps.append(step)
            lines.extend([f"  step {len(steps)}", *found, *_shuffle(step.shuffle, memory)])
        return steps.index(step) + 1

    if len(branches) == 1 and isinstance(branches[0].origin, Step):
        add(branches[0].origin)
        return [*lines, *maps(branches[0])]
    found = inputs(branches)
    heading = f"  step {len(steps) + 1} (map only: nothing is shuffled)"
    return [*lines, heading, *found, "    memory   a few batches, whatever the input's size"]


def _input(origin: InputBlocks) -> str:
    input = origin.sample.input
    files = f", {len(input.files)} files" if len(input.files) != 1 else ""
    size = "" if input.size is None else f", about {amount(input.size)}"
    return f"{input.label} ({input.layout.format}{files}{size})"


def _shuffle(shuffle: Shuffle, memory: int) -> Iterator[str]:
    what = "partials, combined in each mapper," if shuffle.combine else "every row"
    if shuffle.total:
        yield f"    shuffle  {what} by ranges of the sort key"
    else:
        yield f"    shuffle  {what} {'by key' if shuffle.key else 'to one reducer'}"
    yield f"    reduce   {shuffle.reduce.about or ('sort' if shuffle.total else 'each key')}"
    yield f"    memory   {amount(memory)}, past which rows spill to disk"
