"""`make lint` has mypy check that a user's settings get real types."""

from typing import assert_type

from mrpatterns import Pattern, setting, whole_number


class Job(Pattern):
    share = setting(0.5, "a number")
    most = setting(None, "perhaps a count", whole_number(0))
    names = setting(None, "some names", str, many=True)


def check(job: Job) -> None:
    assert_type(job.share, float)
    assert_type(job.most, int | None)
    assert_type(job.names, list[str])
