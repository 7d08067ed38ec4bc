"""The `vxc` command."""

import signal
import sys

from vxc import _native


def main() -> None:
    """Runs the command with this process's arguments, and exits with its code."""
    # Python's own handler would only act once the command has returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.run_command(["vxc", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
