import sys


def say(message: str) -> None:
    """Report on standard error: standard output belongs to the command's result, such as a token."""
    print(f"radweb: {message}", file=sys.stderr, flush=True)
