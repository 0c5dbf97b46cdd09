"""A file as people really save it gives the clean file's answers."""

import csv
import io
import json
from datetime import date

import pytest
from commands import SPLIT_SIZE, run

NAMES = ["id", "day", "store", "price"]
SALES = [
    (1, date(2020, 3, 14), "Oslo", 1234.5),
    (2, date(2020, 4, 25), "Zürich", 19.75),
    (3, date(2020, 1, 2), "Oslo", 5.25),
    (4, date(2019, 12, 31), "Oslo", -7.5),
]
OBJECTS = [dict(zip(NAMES, (id, str(day), *rest), strict=True)) for id, day, *rest in SALES]


def table(delimiter=",", day="%Y-%m-%d", price=str, names=NAMES, **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect)
    writer.writerow(names)
    writer.writerows((id, f"{when:{day}}", store, price(cost)) for id, when, store, cost in SALES)
    return text.getvalue()


def continental(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


CLEAN = {
    "csv": table(),
    "tsv": table("\t"),
    "jsonl": "".join(json.dumps(each) + "\n" for each in OBJECTS),
    "log": "".join(
        f'{id} - {store} [{day:%d/%b/%Y}:10:05:03 +0000] "GET / HTTP/1.1" 200 {id * 100}\n'
        for id, day, store, _ in SALES
    ),
    "txt": "10\n9\n-1\n9\n",
}
SAVED = {
    "clean": lambda text: text,
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "no final newline": lambda text: text[:-1],
}
FILES = {
    **{
        f"{how}.{format}": save(CLEAN[format])
        for how, save in SAVED.items()
        for format in ("csv", "tsv", "jsonl")
    },
    **{f"blank lines.{f}": "\n" + CLEAN[f].replace("\n", "\n \n") for f in ("csv", "tsv", "jsonl")},
    "CR CR LF.csv": table().replace("\n", "\r\r\n"),
    "semicolons.csv": table(";"),
    "tabs.csv": table("\t"),
    "bars.csv": table("|"),
    "no extension": table(";"),
    "empty rows.csv": table().replace("\n", "\n,,,\n"),
    "all quoted.csv": table(quoting=csv.QUOTE_ALL),
    "title.csv": "Sales report\n\n" + table(),
    "padded title.csv": "Sales report,,,\n,,,\n" + table(),
    "title.tsv": "Sales, by store\n" + table("\t"),
    "comments.csv": '# made by "export\n#v2\n' + table(),
    "long comments.tsv": "##contig=<a,b>\n" * 100 + table("\t"),
    "names.csv": table(names=["id", " DAY", "Store ", " Price "]),
    "padded numbers.csv": table(price=" {} ".format),
    "decimal commas.csv": table(";", price=lambda cost: str(cost).replace(".", ",")),
    "thousands commas.csv": table(price="{:,}".format),
    "thousands points.tsv": table("\t", price=continental),
    "thousands spaces.csv": table(";", price=lambda cost: continental(cost).replace(".", "\u00a0")),
    **{
        f"dates {number}.csv": table(day=spelling)
        for number, spelling in enumerate(
            ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d", "%FT08:00Z"]
        )
    },
    "stray quote.csv": table().replace("\n", ',5" disk\n'),
    "opening quote.tsv": table("\t").replace("\n", '\t"Jaws\n'),
    "two-line cells.csv": table().replace("\n", ',"a\nb"\n'),
    "array.json": json.dumps(OBJECTS),
    "indented array.json": json.dumps(OBJECTS, indent=2),
    "indented objects.json": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
}


def column(name, *command):
    """One column of a command's result, whatever the input's format and spelling."""
    records = map(json.loads, run(*command, "--output-format", "jsonl").lines)
    return [{key.lower(): value for key, value in each.items()}[name] for each in records]


def assert_reads_as_sales(write, *input):
    stores = write("stores.csv", "store,country\nOslo,NO\nZürich,CH\n")
    assert column("id", "topn", *input, "-n", 2, "--by", "price") == [1, 2]
    assert column("sum", "stats", *input, "--value", "price") == [1252]
    assert column("count", "count", *input, "-g", "store") == [3, 1]
    assert column("id", "sort", *input, "--by", "day") == [4, 3, 1, 2]
    joined = column("country", "join", *input, "--right", stores, "--on", "store")
    assert sorted(joined) == ["CH", "NO", "NO", "NO"]


@pytest.mark.parametrize("name", FILES)
def test_tables_and_json(write, name):
    assert_reads_as_sales(write, write(name, FILES[name]))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_named_encoding(write, encoding):
    path = write("sales.csv", table().encode(encoding))
    result = run("count", path, "-g", "store", "--encoding", encoding)
    assert result.out == "store,count\nOslo,3\nZürich,1\n"


def test_files_whose_columns_come_in_different_orders(write):
    write("in/a.csv", "".join(table().splitlines(keepends=True)[:3]))
    write("in/b.csv", "Price;store;id;day\n5.25;Oslo;3;2020-01-02\n-7.5;Oslo;4;2019-12-31\n")
    assert_reads_as_sales(write, "in")
    assert run("filter", "in").out == table()


@pytest.mark.parametrize("how", SAVED)
def test_logs(write, how):
    log = write("access.log", SAVED[how](CLEAN["log"]))
    users = write("users.csv", "user,country\nZürich,CH\n")
    assert column("bytes", "topn", log, "-n", 2, "--by", "bytes") == [400, 300]
    assert column("sum", "stats", log, "--value", "bytes") == [1000]
    assert column("count", "count", log, "-g", "user") == [3, 1]
    assert column("host", "sort", log, "--by", "time") == [4, 3, 1, 2]
    assert column("host", "join", log, "--right", users, "--on", "user") == [2]


@pytest.mark.parametrize("how", SAVED)
def test_text(write, how):
    text = write("numbers.txt", SAVED[how](CLEAN["txt"]))
    names = write("names.csv", "line,name\n10,ten\n")
    assert run("topn", text, "-n", 1).out == "10\n"
    assert column("sum", "stats", text) == [27]
    assert column("count", "count", text, "-g", "line") == [2, 1, 1]
    assert run("sort", text).out == "-1\n9\n9\n10\n"
    assert column("name", "join", text, "--right", names, "--on", "line") == ["ten"]


def test_a_skipped_title_is_reported(write):
    result = run("count", write("a.csv", FILES["title.csv"]))
    assert result.out == "count\n4\n"
    assert "skipped the title on line 1: Sales report" in result.err


def test_integers_that_turn_to_decimals_far_in(write):
    write("a.csv", "n\n" + "1\n" * 1_000_000 + "2.5\n")
    assert column("sum", "stats", "a.csv", "--value", "n") == [1_000_002.5]
    assert run("topn", "a.csv", "-n", 2, "--by", "n * 2").out == "n\n2.5\n1\n"


def test_a_json_field_that_first_appears_far_in(write):
    write("a.jsonl", '{"a":1}\n' * 100_000 + '{"a":2,"late":7}\n')
    assert column("sum", "stats", "a.jsonl", "--value", "late") == [7]
    assert (
        run("filter", "a.jsonl", "--where", "a = 2", "--output-format=csv").out == "a,late\n2,7\n"
    )


def test_a_column_that_is_missing_until_far_in(write):
    write("a.csv", "id,n\n" + "1,NA\n" * 100_000 + "2,9\n3,10\n")
    assert run("topn", "a.csv", "-n", 1, "--by", "n", SPLIT_SIZE(100_000)).out == "id,n\n3,10\n"


@pytest.mark.parametrize(
    ("cells", "cause", "option", "smaller"),
    [
        ("2,000\n30", "decimals or thousands", "--decimal-comma", "2,000"),
        ("2,000\n30", "decimals or thousands", "--no-decimal-comma", "30"),
        ("03/04/2020\n04/03/2020", "day or the month", "--date-format=%d/%m/%Y", "04/03/2020"),
        ("03/04/2020\n04/03/2020", "day or the month", "--date-format=%m/%d/%Y", "03/04/2020"),
    ],
)
def test_what_could_be_read_two_ways_is_not_guessed(write, cells, cause, option, smaller):
    command = ["sort", write("a.tsv", f"v\n{cells}\n"), "--by", "v", "--delimiter", "tab"]
    refused = run(*command, "--skip-bad")
    assert refused.status == 1
    assert "a.tsv, line 2" in refused.err
    assert cause in refused.err
    assert option.partition("=")[0] in refused.err
    assert run(*command, option).lines[1] == smaller


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Wed Oct  3 20:19:24 2018", "Mon Oct 15 20:19:24 2018"),
        ("Wed Oct 10 23:19:24 +0500 2018", "Wed Oct 10 20:19:24 +0000 2018"),
        ("March 21st, 2020", "April 3rd, 2020"),
        ("3 Sept 2020", "1 Oct 2020"),
        ("1/13/2020 9:05 AM", "1/13/2020 1:05 PM"),
        ("2020-01-01T10:00:00+05:00", " 2020-01-01 06:00 "),
    ],
)
def test_more_spellings_of_dates(write, earlier, later):
    write("a.tsv", f"n\tat\n2\t{later}\n1\t{earlier}\n")
    assert column("n", "sort", "a.tsv", "--by", "at") == [1, 2]


def test_late_thousands_follow_the_files_decimal_mark(write):
    write("a.csv", "qty;price\n" + "1;2,5\n" * 60_000 + "1.500;2,5\n")
    assert column("sum", "stats", "a.csv", "--value", "qty") == [61_500]


def test_a_json_number_has_no_decimal_comma(write):
    write("a.jsonl", '{"n":1.125,"text":"1,125"}\n')
    assert (
        column("sum", "stats", "a.jsonl", "--value=n", "--value=text", "--decimal-comma")
        == [1.125] * 2
    )


def test_a_late_date_is_not_settled_by_its_neighbours(write):
    write("a.csv", "day\n" + "2020-01-01\n" * 30_000 + "25/04/2020\n03/04/2020\n")
    assert "line 30003: 03/04/2020 could have" in run("topn", "a.csv", "--by", "day").err
