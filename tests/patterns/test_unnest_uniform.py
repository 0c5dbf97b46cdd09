"""Uniform documents are cut apart as text, which must give what parsing them would."""

import json
import random

import pytest
from commands import run

TEXTS = ["a", "é", "", "x, y", "a\\", 'say "},{"', '"items":[{', "}]", ', "sku": ', "1\n2"]


def documents(place, odd_share):
    chance = random.Random(place)

    def value():
        text = chance.choice(TEXTS if chance.random() < odd_share else TEXTS[:5])
        return chance.choice([text, text, 1.5, -3, 1e-9, None, True, [], [1, text]])

    for number in range(3000):
        items = [{"sku": value(), "my qty": value()} for _ in range(chance.randrange(4))]
        fields = [("id", number), ("note", value())]
        if number > 60 and chance.random() < odd_share:
            fields.append(("to", {"city": value()}))
        yield dict([*fields[:place], ("items", items), *fields[place:]])


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
@pytest.mark.parametrize("odd_share", [0, 0.0004, 0.3])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_against_the_standard_library(write, place, odd_share, separators):
    given = list(documents(place, odd_share))
    write("a.jsonl", "".join(json.dumps(d, separators=separators) + "\n" for d in given))

    def spelled(fields):
        members = (f'"{n}":{json.dumps(v, separators=separators)}' for n, v in fields.items())
        return "{" + ",".join(members) + "}"

    expected = [
        spelled({name: value for name, value in (d | item).items() if name != "items"})
        for d in given
        for item in d["items"]
    ]
    result = run("unnest", "a.jsonl", "--field=items")
    assert result.lines == expected
    assert f"left out {sum(not d['items'] for d in given)} records" in result.err


def test_one_late_clash_renames_the_field_in_all(write):
    lines = ['{"id":1,"items":[{"sku":2}]}'] * 2000 + ['{"sku":1,"items":[{"sku":2}]}']
    write("a.jsonl", "\n".join(lines))
    found = run("unnest", "a.jsonl", "--field=items").lines
    assert found == ['{"id":1,"items_sku":2}'] * 2000 + ['{"sku":1,"items_sku":2}']
