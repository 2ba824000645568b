"""`python -m gprior` is the command line."""

from gprior.cli import run

raise SystemExit(run())
