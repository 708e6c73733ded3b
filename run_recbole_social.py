"""The same program as the installed `recbole-social` command."""

import sys

if __name__ == "__main__":
    try:
        from recbole_social.cli import main

        sys.exit(main())
    except ModuleNotFoundError as error:
        sys.exit(
            f"{error}. Run `python3 bootstrap.py` with the same arguments to set everything up."
        )
