"""Run the PCA exercise sheet, and write reports/index.html. See `python run.py --help`."""

if __name__ == "__main__":
    try:
        import os
        from pathlib import Path

        from facerec.cli import main

        os.environ.setdefault("FACEREC_DATA", str(Path(__file__).resolve().parent / "datasets"))
        main(only_sheet=True)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except ModuleNotFoundError as error:
        raise SystemExit(f"{error.name} is missing: use `make run`, or `pip install .`") from None
