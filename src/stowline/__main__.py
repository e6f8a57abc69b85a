"""`python -m stowline`."""

from stowline.cli.main import main

if __name__ == "__main__":  # the study's workers import this module again
    raise SystemExit(main())
