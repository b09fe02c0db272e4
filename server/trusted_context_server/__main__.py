"""`python -m trusted_context_server` is the `trusted-context` command."""

from trusted_context_server.cli import main

if __name__ == "__main__":
    main()
