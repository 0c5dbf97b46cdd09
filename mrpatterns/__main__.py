"""`mrpatterns NAME ...` runs a pattern; on its own it lists them."""

import sys

import mrpatterns


def listing() -> str:
    lines = ["usage: mrpatterns PATTERN [options] [INPUT ...]"]
    for family in dict.fromkeys(entry[1] for entry in mrpatterns.CATALOG.values()):
        members = {n: entry[2] for n, entry in mrpatterns.CATALOG.items() if entry[1] == family}
        lines += ["", family, *(f"  {name:16}{intent}" for name, intent in members.items())]
    lines += ["", "mrpatterns PATTERN --help shows an example and the options."]
    return "\n".join(
        [*lines, "mrpatterns --completion bash (or zsh) prints a script for your shell."]
    )


def completion(shell: str) -> str:
    import argparse

    import shtab

    from mrpatterns.core.job.command_line import add_settings

    parser = argparse.ArgumentParser("mrpatterns")
    commands = parser.add_subparsers()
    for name, (cls, _, intent) in mrpatterns.CATALOG.items():
        command = commands.add_parser(name, help=intent)
        add_settings(command, getattr(mrpatterns, cls))
        command.add_argument("-r", choices=("inline", "local", "hadoop", "emr", "spark"))
        vars(command.add_argument("input", nargs="*"))["complete"] = shtab.FILE
    return shtab.complete(parser, shell)


def main() -> None:
    if sys.argv[1:2] in ([], ["-h"], ["--help"]):
        print(listing())
        return
    if sys.argv[1:] in (["--completion", "bash"], ["--completion", "zsh"]):
        print(completion(sys.argv[2]))
        return
    name = sys.argv.pop(1).replace("-", "_")
    if name not in mrpatterns.CATALOG:
        from mrpatterns.errors import UsageError, suggestion

        print(f"error: no pattern {name!r}.{suggestion(name, mrpatterns.CATALOG)}", file=sys.stderr)
        sys.exit(UsageError.status)
    getattr(mrpatterns, mrpatterns.CATALOG[name][0]).run()


if __name__ == "__main__":
    main()
