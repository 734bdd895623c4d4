"""The app as the server starts it. Its input is a pickled Launch, and then Textual's packets."""

from __future__ import annotations

import io
import os
import pickle
import sys
import threading

from toktrace import TokenizerError
from toktrace_app.terminal import terminal_text
from toktrace_app.tui import launch


def main() -> int:
    from_server = os.fdopen(os.dup(0), "rb")
    asked = pickle.load(from_server)
    for_app, to_app = os.pipe()
    os.dup2(for_app, 0)
    threading.Thread(target=_relay, args=(from_server, to_app), daemon=True).start()
    try:
        return launch.run(asked)
    except TokenizerError as error:
        print("error:", terminal_text.visible_prose(str(error)), file=sys.stderr)
        return 2


def _relay(from_server: io.BufferedReader, to_app: int) -> None:
    """Textual's web driver runs on when its input ends, as it does if the server is killed."""
    try:
        while data := from_server.read1():
            while data:
                data = data[os.write(to_app, data) :]
    finally:
        os._exit(0)


if __name__ == "__main__":
    status = main()
    sys.stderr.flush()
    os._exit(status)  # The relay is still reading, which would hold up an ordinary exit.
