"""Runs what the documentation shows. As a script, it rewrites the pages that have gone stale.

A page's blocks run from top to bottom in a scratch copy of patterns/data/, to which the page's
sibling *_example.py files are added.

    ```console    `$ command` lines for bash, each followed by its stdout and stderr. A command
                  goes on in the next line after a backslash or a pipe.
    ```python     With `# NAME.py` as its first line, it is saved under that name, and shows the
                  sibling file if there is one. Otherwise it is run, and must succeed.

Other blocks are left alone. Between `<!-- options: CLASS -->` and `<!-- end -->` stands the table
of that class's own options; `Pattern` has those that all share. After `<!-- functions -->` stand
the tables of formulas' functions.
"""

import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mrpatterns
from mrpatterns.core.formulas.functions import SECTIONS
from mrpatterns.core.job.parsers import switch
from mrpatterns.core.job.settings import declared

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^(```(console|python)\n)(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*[\\|]\n)*.*)$", re.M)
OPTIONS = re.compile(r"^(<!-- options: (\w+) -->\n).*?^(<!-- end -->)$", re.M | re.S)
FUNCTIONS = re.compile(r"^(<!-- functions -->\n).*?^(<!-- end -->)$", re.M | re.S)
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "LC_ALL": "C",  # for the order of `ls` and of globs
    "PYTHONUTF8": "1",
    "MRJOB_CONF": os.devnull,
}


def pages():
    return [ROOT / "README.md", *sorted([*ROOT.glob("patterns/**/*.md"), *ROOT.glob("docs/*.md")])]


def options_table(class_name):
    settings = declared(getattr(mrpatterns, class_name))
    shared = {} if class_name == "Pattern" else declared(mrpatterns.Pattern)
    rows = [("option", "in Python", "meaning"), ("---",) * 3]
    for name, setting in settings.items():
        is_for_second_input = setting.help.startswith("as --")
        if name in shared or is_for_second_input:
            continue
        flag = ", ".join(setting.flags(name))
        flag += "" if setting.parse is switch else f" {setting.metavar}"
        default = "" if setting.default in (None, False) else f" (default: {setting.default})"
        rows.append((f"`{flag}`{'...' * setting.many}", f"`{name}`", setting.help + default))
    cells = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def functions_tables():
    text = ""
    for title, functions in SECTIONS.items():
        text += f"\n### {title}\n\n| function | gives | also called |\n| --- | --- | --- |\n"
        for each in (function for function in functions if function.about):
            cells = (f"`{each.usage}`", each.about, ", ".join(f"`{n}`" for n in each.names[1:]))
            text += "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"
    return text + "\n"


def _run(arguments, folder):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(arguments, cwd=folder, env=ENVIRONMENT, encoding="utf-8", **streams)


def _console(body, folder):
    shown = ""
    for command in COMMAND.findall(body):
        output = _run(["bash", "-c", command], folder).stdout
        shown += f"$ {command}\n" + (output and output.removesuffix("\n") + "\n")
    return shown


def _python(body, folder, page):
    if named := re.match(r"# ([\w-]+\.py)\n", body):
        sibling = page.with_name(named[1])
        body = sibling.read_text("utf-8") if sibling.exists() else body
        (folder / named[1]).write_text(body, "utf-8")
        return body
    # From a file, as a reader would run it: a cluster's tasks need the source of its classes.
    (folder / "_block.py").write_text(body, "utf-8")
    done = _run([sys.executable, "_block.py"], folder)
    (folder / "_block.py").unlink()
    if done.returncode:
        raise AssertionError(f"{page}: this block failed:\n{body}\n{done.stdout}")
    return body


def fresh(page):
    """The page's text as it should be."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ROOT / "patterns/data", Path(scratch, "data")))
        for example in page.parent.glob("*_example.py"):
            shutil.copy(example, folder)

        def block(found):
            opening, language, body = found.groups()
            body = _console(body, folder) if language == "console" else _python(body, folder, page)
            return f"{opening}{body}```"

        text = BLOCK.sub(block, page.read_text("utf-8"))
    text = FUNCTIONS.sub(lambda found: found[1] + functions_tables() + found[2], text)
    return OPTIONS.sub(lambda found: found[1] + options_table(found[2]) + found[3], text)


def changes(page, text):
    old, new = page.read_text("utf-8").splitlines(True), text.splitlines(True)
    return "".join(difflib.unified_diff(old, new, str(page), "fresh", n=1))


if __name__ == "__main__":
    for page in list(map(Path, sys.argv[1:])) or pages():
        text = fresh(page)
        if difference := changes(page, text):
            print(difference)  # to be read: an error message is output too
            page.write_text(text, "utf-8")
