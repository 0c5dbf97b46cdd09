"""Time the patterns beside their peers, and check that the answers agree."""

import argparse
import json
import os
import shlex
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks import report
from benchmarks.cases import CASES, QUICK
from benchmarks.events import EVENT_CASES
from benchmarks.timing import DATA, SIZES, Failure, answer, check, input_path, module, timed

OURS = ("command", "hook", "collect", "then", "pipe", "one core")
PEERS = ("duckdb", "polars", "daft", "spark", "mrjob", "tool", "datasketch")
HOOKED = {"edges": "source", "posts": "id", "orders": "id", "pages": "id"}
HOOKED |= {"events": "bytes", "devices": "year", "customers": "customer"}
IMPORTS = "import mrjob.job, polars, pyarrow, numpy"


def command_for(who, name, size, out):
    """None where the case does not apply."""
    case = CASES[name]
    first = input_path(case.input, size)
    second = case.second and input_path(case.second, size)
    pattern, *options = (a.format(t=first, r=second, out=out) for a in shlex.split(case.command))
    main = Path(options.pop(0)) if pattern == "nest" else first
    ours = module(f"mrpatterns.{pattern}", main, *options)
    if "then" in options and who in ("hook", "collect"):
        return None
    column = "line" if main.suffix in (".txt", ".log") else HOOKED.get(main.stem, "price")
    if who == "then" and "then" not in options:
        passes_all = "length(line) > 0" if column == "line" else f"{column} >= 0"
        return module(
            "mrpatterns", "filter", main, "--where", passes_all, "then", pattern, *options
        )
    if who in ("hook", "collect") and (who, pattern) != ("collect", "partition"):
        return module("benchmarks.interfaces", who, column, pattern, main, *options)
    if who == "pipe" and main.is_file() and main.suffix != ".gz":
        piped = shlex.join(module(f"mrpatterns.{pattern}", *options))
        return ["sh", "-c", f"cat {shlex.quote(str(main))} | {piped}"]
    peer = module("benchmarks.peers", who, name, first.parent, out)
    questions = {"duckdb": case.duckdb, "polars": case.plan, "spark": case.spark}
    if questions.get(who, "") != "" or (who, name) == ("datasketch", "similar"):
        return peer
    if who == "daft" and case.daft != "":
        return [Path(__file__).parents[1] / ".venv-daft/bin/python", *peer[1:]]
    if who == "mrjob" and case.mrjob:
        script = Path(__file__).with_name("by_hand.py")
        side = [str(second) if pattern == "nest" else f"--second={second}"] if second else []
        runner = "inline" if size == "10KB" else "local"
        own = ["--job", case.mrjob, "-r", runner, "-o", f"{out}/result", "-q"]
        return [ours[0], str(script), str(first), *side, *own]
    if who == "tool" and case.tool and shutil.which(case.tool.split()[0]):
        return ["sh", "-c", case.tool.format(t=shlex.quote(str(first)))]
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *ours]
    return {"command": ours, "one core": one_core}.get(who)


def measure(name, size, everyone, repeats):
    """Each takes its turn in each round, so that a noisy spell falls on all alike."""
    runs, expected = {}, None
    for round in range(repeats):
        for who in everyone:
            if round and (
                who in ("spark", "mrjob") or (who in runs and runs[who][0]["seconds"] > 4)
            ):
                continue  # long enough for one run to tell
            with tempfile.TemporaryDirectory(dir=DATA) as out:
                command = command_for(who, name, size, out)
                if command is None:
                    continue
                stdout = Path(out, "_stdout" if who in ("spark", "collect") else "stdout")
                figures, _ = timed(command, stdout)
                figures |= {"seconds": float(stdout.read_text())} if who == "spark" else {}
                runs.setdefault(who, []).append(figures)
                if round == 0:
                    found = [int(stdout.read_text())] * 2 if who == "collect" else None
                    found = found or answer(name, out, who in OURS)
                    expected = expected or found
                    # Daft names its part files at random, so their order cannot be checked.
                    is_unordered = who == "daft" and CASES[name].check == "ordered"
                    is_counted = who == "collect" or CASES[name].check == "rows"
                    compared = 1 if is_counted else -1 if is_unordered else None
                    check(name, who, found, expected[:compared])
    return {
        who: {name: statistics.median(run[name] for run in each) for name in each[0]}
        for who, each in runs.items()
    }


def main_thread_share(name, ours):
    """Of the CPU time beyond start-up, which is what the same command takes on 10 KB."""
    with tempfile.TemporaryDirectory(dir=DATA) as out:
        start, _ = timed(command_for("command", name, "10KB", out), os.devnull)
    return max(ours["main thread"] - start["main thread"], 0) / (ours["cpu"] - start["cpu"])


def start_up(repeats):
    python = module("")[0]
    commands = {"imports": [python, "-c", IMPORTS], "list": module("mrpatterns")}
    return {
        who: {
            "seconds": statistics.median(
                timed(command, os.devnull)[0]["seconds"] for _ in range(repeats)
            )
        }
        for who, command in commands.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--beside", nargs="*", choices=OURS[1:] + PEERS, default=OURS[1:] + PEERS)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--save", type=Path, help="add the figures to this JSON Lines file")
    parser.add_argument("--quick", action="store_true", help="24 cases at 1 GB, beside three peers")
    parser.add_argument(
        "--events", action="store_true", help="every pattern and interface, on events"
    )
    if "--events" in sys.argv:
        interfaces = ["duckdb", *OURS[1:-1]]
        parser.set_defaults(cases=EVENT_CASES, sizes=["300MB"], beside=interfaces, repeats=1)
    if "--quick" in sys.argv:
        parser.set_defaults(cases=QUICK, sizes=["1GB"], beside=PEERS[:3], repeats=1)
    options, failures = parser.parse_args(), 0
    DATA.mkdir(exist_ok=True)
    for size in options.sizes:
        for name in options.cases:
            try:
                found = measure(name, size, ["command", *options.beside], options.repeats)
            except Failure as failure:
                print(failure, file=sys.stderr)
                failures += 1
                continue
            if size == "1GB":
                found["command"]["main share"] = main_thread_share(name, found["command"])
            found |= start_up(options.repeats) if size == "10KB" else {}
            print(report.line(size, name, found), flush=True)
            if options.save:
                with open(options.save, "a") as file:
                    print(json.dumps({"size": size, "case": name, **found}), file=file)
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
