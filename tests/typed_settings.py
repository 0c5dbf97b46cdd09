"""`make lint` has mypy check that a user's settings get real types."""

from typing import assert_type

from mrpatterns import Pattern, setting, whole_number


class Job(Pattern):
    share = setting(0.5, "a number")
    most = setting(None, "perhaps a count", whole_number(0))
    names = setting(None, "some names", str, many=True)


assert_type(Job().share, float)
assert_type(Job().most, int | None)
assert_type(Job().names, list[str])
