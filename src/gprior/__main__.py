"""`python -m gprior` is the command line."""

from gprior.cli import main

raise SystemExit(main())
