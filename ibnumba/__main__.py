"""`python -m ibnumba` is the `ibnumba` command."""

from ibnumba.cli import main

if __name__ == "__main__":
    main(prog_name="ibnumba")
