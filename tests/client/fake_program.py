"""Stands in for a CUDA program with the injector in it: it takes the steps listed in the file that it is given."""

import ast
import os
import sys
from pathlib import Path

from daemon.harness import Client

from daemon import messages

daemon = Client(os.environ["GPUTRACE_SOCKET"])
daemon.ask(messages.HELLO, "welcome")
daemon.send(messages.process_start(session_token=os.environ["GPUTRACE_SESSION"], pid=os.getpid()))
# A step is an envelope to send, or Python to run.
for step in ast.literal_eval(Path(sys.argv[1]).read_text()):
    if isinstance(step, str):
        exec(step)
    else:
        daemon.send(step)
daemon.end_process()
