"""`python -m stowline`."""

from stowline.interfaces.cli import main

raise SystemExit(main())
