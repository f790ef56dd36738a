"""The `isobit` command, which the package holds as a program beside its library."""

import os
import sys

COMMAND = os.path.join(os.path.dirname(__file__), "bin", "isobit")


def main() -> None:
    os.execv(COMMAND, ["isobit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
