"""What is guessed from the first records is checked on all of them."""

import pytest
from commands import records, run

from mrpatterns import Filter, PatternError

FAR = 60_000  # rows; well past the sample
ONLY = "--measures=sum"


def total(*arguments, **options):
    return {row["column"]: row["sum"] for row in records("stats", *arguments, ONLY, **options)}


def count(*arguments, **options):
    return records("count", *arguments, **options)[0]["count"]


def test_a_header_stays_a_header_in_a_pipe(write):
    cities = run("filter", write("a.csv", "id,city\n1,Leeds\n2,York\n3,Leeds\n"), "--select=city")
    assert count(stdin=run("distinct", stdin=cities.raw).raw) == 2


def test_no_rows_are_no_rows_in_a_pipe(write):
    assert count(stdin=run("filter", write("a.csv", "id,city\n1,Leeds\n"), "--where=id>1").raw) == 0


@pytest.mark.parametrize("text", ["b\na\n", "one line\n", '"Hello," she said.\nNo.\n', "x\n1\n"])
def test_plain_lines_stay_plain_lines(text):
    assert run("grep", "-e", ".", stdin=text).out == text


def test_a_computed_point_among_decimal_commas(write):
    halves = run("filter", write("a.csv", "id;v\n1;2,25\n"), "--select=id, v, v / 2 as w").raw
    assert total(stdin=halves) == {"id": 1, "v": 2.25, "w": 1.125}


def test_another_column_does_not_set_the_mark_among_commas(write):
    assert total(write("a.csv", 'sizes,kg\n"8,10",1.250\n9,2.500\n'), "--value=kg") == {"kg": 3.75}


def test_a_year_of_two_digits_could_come_first(write):
    path = write("a.csv", "d\n24-01-15\n23-12-31\n")
    assert "--date-format" in run("sort", path, "--by=d").err
    assert run("sort", path, "--by=d", "--date-format=%y-%m-%d").lines[1] == "23-12-31"


def test_69_is_1969(write):
    path = write("a.csv", "d\n6/25/68\n6/12/69\n")
    assert records("filter", path, "--select=year(d) as y") == [{"y": 2068}, {"y": 1969}]


def sorting(path):
    return run("topn", path, "-n=3", "--by=v")


def summing(path):
    return run("stats", path, "--value=v", ONLY)


def to_json(path):
    found = run("filter", path, "--output-format=jsonl")
    return found._replace(raw=b"".join(sorted(set(found.raw.splitlines(True)))))


def counting(path):
    return run("count", path, "-g=v")


def comparing(path):
    return run("count", path, "--where=v > '9:30'")


def with_a_hook(path):
    class Shown(Filter):
        select = {"shown": lambda v: repr(v)}

    found = run(Shown, path)
    return found._replace(raw=b"".join(sorted(set(found.raw.splitlines(True)))))


NUMBERS, TIMES, DAYS = ["12345", "99999"], ["49:59", "31:20"], ["25/04/2020", "03/04/2020"]
ODD = [
    *((NUMBERS, "02134", job) for job in (with_a_hook, to_json, counting, sorting)),
    *((NUMBERS, odd, job) for odd in ("1.5", "NA", "$5", "1e30") for job in (summing, to_json)),
    *((NUMBERS, odd, summing) for odd in ('"1,5"', '"1,234"', "9" * 25, '"1.234,5"')),
    *((["1.5", "2.25"], odd, summing) for odd in ('"1,5"', '"1,234"', '"1.234,5"')),
    *((["$5", "$7.50"], odd, summing) for odd in ("€5", "3", "5%")),
    *((TIMES, "1:02:03", job) for job in (sorting, comparing)),
    (["9:05", "8:30"], "110:00", sorting),
    *((DAYS, odd, sorting) for odd in ("04/26/2020", "2021-01-01", "26/04/2020 10:30")),
    (["true", "false"], "maybe", to_json),
    (["true", "false"], "maybe", with_a_hook),
    (["a", "b"], '"say \\"hi\\", ok"', counting),
]


def assert_same_or_refused(first, last):
    """A refusal names a flag. It advises --skip-bad only if the record is bad wherever it is."""
    if last.status == 0:
        assert (first.status, first.raw) == (0, last.raw)
    else:
        assert " --" in last.err
        assert "--skip-bad" not in last.err or "--skip-bad" in first.err


@pytest.mark.parametrize(("usual", "odd", "job"), ODD)
def test_moving_an_odd_record_far_down_changes_no_answer(write, usual, odd, job):
    rows = "".join(f"a,{cell}\n" for cell in usual) * (FAR // 2)
    first = job(write("first.csv", f"k,v\na,{odd}\n{rows}"))
    assert_same_or_refused(first, job(write("last.csv", f"k,v\n{rows}a,{odd}\n")))


@pytest.mark.parametrize("odd", ['1\t"Jaws\n2\tUp\n3\tIt"\n', '1\t"Jaws" again\n', '1\t"a\tb"\n'])
def test_moving_quotes_far_down_a_tsv_changes_no_answer(write, odd):
    rows = "7\tplain\n" * FAR
    first = counting(write("first.tsv", f"k\tv\n{odd}{rows}"))
    assert_same_or_refused(first, counting(write("last.tsv", f"k\tv\n{rows}{odd}")))


def test_numbers_below_many_words_are_not_ranked_as_text(write):
    path = write("a.csv", "k,v\n" + "a,unknown\n" * 6000 + "a,9\na,10\na,200\n")
    assert "--type" in run("topn", path, "--by=v", "--where=v <> 'unknown'").err


def test_a_log_with_commas_is_lines(write):
    line = "2015-10-18 18:01:47,978 INFO ok"
    assert count(write("app.log", f"{line}\n" * 20 + f"{line}, and more\n")) == 21


@pytest.mark.parametrize("text", ["id, city\n1, Leeds\n", '"id", "city"\n1, "Leeds"\n'])
def test_a_space_after_every_separator(write, text):
    assert count(write("a.csv", text), "--where=city = 'Leeds'") == 1


def test_a_header_that_starts_like_a_comment(write):
    assert count(write("a.csv", "# name\nann\nbob\n")) == 2


@pytest.mark.parametrize("cells", [["08", "12"], ["NA", "7"]])
def test_a_column_has_one_json_type(write, cells):
    path = write("a.csv", "code\n" + "\n".join(cells))
    assert records("filter", path) == [{"code": cell} for cell in cells]


def test_bare_stats_on_a_spreadsheet(write):
    rows = ['1,"$4,000",52.88%,16a', "#N/A,$5.50,7.12%,2", "3,($1),40%,3"]
    path = write("a.csv", "\n".join(["n,pay,share,house", *rows]))
    assert total(path) == {"n": 4, "pay": 4004.5, "share": 100}
    assert "left out a column: house has 1 cell" in run("stats", path).err


def test_the_words_of_a_web_page_are_those_it_shows(write):
    write("site/a.html", '<p class="x">Fish <a href="b.html">chips</a><script>var y</script>')
    assert {row["word"] for row in records("wordcount", "site")} == {"fish", "chips"}
    assert {row["term"] for row in records("inverted_index", "site")} == {"fish", "chips"}


def test_the_smallest_date_keeps_its_spelling(write):
    path = write("a.csv", "d\n14/03/2020\n25/12/2019\n")
    found = run("stats", path, "--value=d", "--measures=min,max")
    assert found.lines[1] == "d,25/12/2019,14/03/2020"


def test_times_as_keys_are_listed_by_the_clock(write):
    path = write("a.csv", "t,v\n10:30,1\n9:05,2\n")
    assert [row["t"] for row in records("stats", path, "-g=t")] == ["9:05", "10:30"]


def test_bytes_from_a_hook_are_refused(write):
    with pytest.raises(PatternError, match="bytes"):
        Filter.collect(write("a.csv", "k,v\na,1\n"), select={"b": lambda k: k.encode()})
