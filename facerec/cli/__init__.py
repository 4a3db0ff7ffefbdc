"""The command line: it parses and prints, and computes nothing.

This module imports nothing at its top, so that Ctrl+C is caught from the first moment.
"""

INTERRUPTED = 130  # the exit status that shells give to Ctrl+C


def main(*, only_sheet: bool = False) -> None:
    """Run `facerec`, or `facerec sheet` as a program of its own, which is what run.py is."""
    interrupts = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    try:
        import signal

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
        from facerec.cli.program import run

        run(only_sheet)
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
    except Exception:
        if interrupts:  # a library that is interrupted while it loads may raise ImportError
            raise SystemExit(INTERRUPTED) from None
        raise
