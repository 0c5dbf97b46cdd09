"""The far end of `Processes`: a function first, then items until the pipe ends.

The reply to an item is each of its frames, and then a pair: what went wrong, and the report.
"""

import gc
import os
import pickle
import signal
import sys
from contextlib import suppress

from mrpatterns.core.flow.report import Report, reporting_to
from mrpatterns.core.flow.tracebacks import as_pattern_error
from mrpatterns.runners.pool import end_with_parent
from mrpatterns.runners.shuffle.pile import reuse_freed_buffers


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    end_with_parent()
    reuse_freed_buffers()
    gc.freeze()
    gc.set_threshold(100_000)  # a batch's rows are many objects, and none of them is in a cycle
    with suppress(EOFError, BrokenPipeError), open(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # so that a hook's print() cannot get among the replies
        pickled, function = pickle.load(sys.stdin.buffer), None
        while True:
            item = pickle.load(sys.stdin.buffer)
            with reporting_to(Report()) as report:
                try:
                    function = function or pickle.loads(pickled)
                    for result in function(item):
                        pickle.dump(result, replies, pickle.HIGHEST_PROTOCOL)
                    failure = None
                except Exception as error:
                    failure = as_pattern_error(error)
            sys.stdout.flush()
            pickle.dump((failure, report), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
