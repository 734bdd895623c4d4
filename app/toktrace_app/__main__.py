"""`python -m toktrace_app` is the `toktrace` command."""

from toktrace_app.cli import main

if __name__ == "__main__":
    main()
