"""``python -m sparsetone``."""

from sparsetone.cli import main

if __name__ == "__main__":
    main()
