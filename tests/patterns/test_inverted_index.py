import json
import math
import re
from collections import defaultdict

import pytest
from commands import run

from mrpatterns import InvertedIndex
from mrpatterns.inverted_index import postings

POSTS = "id,body\n10,b a b\n9,The a\n,lost\n11,\n"


def index(*arguments, pattern="inverted_index"):
    return [json.loads(line) for line in run(pattern, *arguments).lines]


def test_records_are_documents_sorted_by_id(write):
    found = run("inverted_index", write("a.csv", POSTS), "--id", "id", "--text", "body")
    assert found.lines == [
        '{"term":"a","documents":2,"postings":[{"id":9,"count":1},{"id":10,"count":1}]}',
        '{"term":"b","documents":1,"postings":[{"id":10,"count":2}]}',
        '{"term":"the","documents":1,"postings":[{"id":9,"count":1}]}',
    ]


def test_stopwords_keep_their_positions_and_empty_documents_count(write):
    arguments = ["--id", "id", "--text", "body", "--positions", "--tfidf", "--stopwords"]
    a, b = index(write("a.csv", POSTS), *arguments, write("stop", "the"))
    assert [posting["positions"] for posting in a["postings"]] == [[1], [1]]
    tfidf = pytest.approx(2 * math.log(3))
    assert b["postings"] == [{"id": 10, "count": 2, "positions": [0, 2], "tfidf": tfidf}]


def test_records_that_share_an_id_are_one_document(write):
    path = write("a.jsonl", '{"id":"7","text":"x x a"}\n{"id":"7","text":"a"}\n')
    postings = [{"id": "7", "count": 2, "positions": [0, 2]}]
    assert index(path, "--id", "id", "--positions")[0]["postings"] == postings


@pytest.mark.parametrize("positions", [[], ["--positions"]])
def test_a_file_without_words_is_a_document_too(write, positions):
    [term] = index(write("a.txt", "word\n"), write("b.txt", "\n"), "--tfidf", *positions)
    assert term["postings"][0]["tfidf"] == pytest.approx(math.log(2))


@pytest.mark.parametrize("arguments", ["", "--positions --tfidf", "--id x --text y --tfidf"])
def test_empty_input(arguments):
    assert index(*arguments.split()) == []


def test_pages_are_indexed_by_their_text(write):
    path = write("a.html", "<title>t</title><p class=c>word<script>code</script>")
    assert index(path, "--format", "html") == [
        {"term": "word", "documents": 1, "postings": [{"id": path, "count": 1}]}
    ]


def test_an_id_needs_a_text(write):
    result = run("inverted_index", write("a.csv", POSTS), "--id", "id")
    assert result.status == 2
    assert "--text" in result.err


@pytest.mark.parametrize("positions", [False, True])
def test_books_agree_with_plain_python(data, positions):
    class Letters(InvertedIndex):
        def tokenize(self, text):
            return re.findall("[a-z]+", text)

    paths, expected = sorted(data.glob("text/*")), defaultdict(dict)
    for path in paths:
        for position, word in enumerate(re.findall("[a-z]+", path.read_text())):
            expected[word].setdefault(str(path), []).append(position)
    found = index(*paths, *["--positions"] * positions, "--memory", "4M", pattern=Letters)
    assert found == [
        {
            "term": word,
            "documents": len(places),
            "postings": [
                {"id": id, "count": len(at), **({"positions": at} if positions else {})}
                for id, at in places.items()
            ],
        }
        for word, places in sorted(expected.items())
    ]


def test_a_long_list_continues_in_the_same_records_at_any_memory(write, monkeypatch):
    monkeypatch.setattr(postings, "PAGE_BYTES", 5000)
    path = write("a.csv", "id,body\n" + "".join(f"{n % 2000},all\n" for n in range(4000)))
    pages = index(path, "--id", "id", "--text", "body")
    assert index(path, "--id", "id", "--text", "body", "--memory", "64K") == pages
    assert [p for page in pages for p in page["postings"]] == [
        {"id": n, "count": 2} for n in range(2000)
    ]
    assert {(page["term"], page["documents"]) for page in pages} == {("all", 2000)}
    assert max(len(page["postings"]) for page in pages) <= 5000 / len('{"id":0,"count":2}')


def test_records_with_no_id_are_counted():
    found = run("inverted_index", "--id=id", "--text=body", stdin="id,body\n1,cat\n,lost\n")
    assert len(found.lines) == 1 and "left out 1 record with no id" in found.err
