"""The verdict of suites that have no reference of their own."""

from collections.abc import Callable

from harness.frames import Frame, Outputs, as_outputs
from harness.suite import SMALL, Suite
from harness.verdict import judge

Builder = Callable[..., Frame]


def judge_against_peer(suite: Suite, name: str, size: str, found: Outputs, subject: Builder, peer: Builder) -> str:
    """isobit must be close to the peer and, at the small size, have the interpreter's bits."""
    if size == SMALL:
        interpreted = subject(**suite.inputs(name, size), backend="interp")()
        if judge(found, as_outputs(interpreted), None) != "exact":
            return "its bits differ from the interpreter's"
    wanted = peer(**suite.inputs(name, size))()
    return judge(found, as_outputs(wanted), suite.programs[name].tolerance)
