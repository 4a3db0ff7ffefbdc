"""The command that removes noise from image files."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import exit_on, note, print_json
from facerec.text import printable

RULES = ("auto", "gavish-donoho", "parallel")


class DenoisingMethods(StrEnum):
    truncate = "truncate"
    shrink = "shrink"
    mixture = "mixture"


def _components(text: str) -> float | str:
    if text.lower() in RULES:
        return text.lower()
    try:
        return options.count_or_fraction(text)
    except typer.BadParameter as error:
        raise typer.BadParameter(f"{error.message}, nor one of {', '.join(RULES)}") from error


def _grey_levels(sigma: float | None) -> float | None:
    if sigma is not None and not 0 <= sigma < math.inf:
        raise typer.BadParameter(f"{sigma} is no number from 0")
    return sigma if sigma is None or sigma > 1 else 255 * sigma


def denoise(
    *,
    inputs: Annotated[
        list[Path], Argument(metavar="IMAGE|FOLDER...", help="Noisy images, or folders of them.")
    ],
    learn_from: Annotated[
        str | None,
        Option(
            metavar="DATA",
            help=f"Images of the same kind, clean if you have any: {options.DATA_HELP}",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Use this saved denoiser instead of learning. With --learn-from, save it here.",
        ),
    ] = None,
    mask: options.MaskFile = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder for the clean copies.")
    ],
    method: Annotated[
        DenoisingMethods,
        Option(
            case_sensitive=False,
            help="truncate: keep the first components. shrink: weight each by its share of "
            "signal. mixture: shrink in many local subspaces; the best, and the slowest.",
        ),
    ] = DenoisingMethods.mixture,
    components: Annotated[
        Any,
        Option(
            "--components",
            "-l",
            metavar="COUNT|FRACTION|RULE",
            parser=_components,
            help="Components to keep: a count, a fraction of the variance, gavish-donoho or "
            "parallel. auto follows each image's noise.",
        ),
    ] = "auto",
    sigma: Annotated[
        float | None,
        Option(
            metavar="S",
            callback=_grey_levels,
            help="The noise's standard deviation: up to 1 as a share of white, and above that in "
            "grey levels of 255. Default: estimated for each image.",
        ),
    ] = None,
    preparing: options.Preparing,
    selecting: options.Selecting,
    json: options.Json = False,
) -> None:
    """Remove noise and fill holes in images, by what PCA learns from others like them.

    Writes a copy of each image with its own name, size and colour, and before-and-after.png.
    Prints each copy and the noise found, as a share of white. The options from --kind to
    --label-regex prepare DATA. An image that is unreadable or too unlike DATA is reported, the
    others are still written, and the exit status is 1.

    Example: facerec denoise noisy-faces/ --learn-from orl -o clean/
    """
    from facerec.subspace.denoising.denoiser import Denoiser
    from facerec.workflows.denoise import DenoiserSource, Examples, SavedDenoiser, denoise

    given = preparing.given() | selecting.given()
    source: DenoiserSource
    if learn_from is not None:
        denoiser = Denoiser(method.value, n_components=components, sigma=sigma)
        source = Examples(learn_from, given, denoiser, save_to=model)
    elif model:
        given |= {"method": method} if method != DenoisingMethods.mixture else {}
        given |= {"components": components} if components != "auto" else {}
        options.refuse(given, f"is for learning, and {model} has been learnt already")
        source = SavedDenoiser(model, sigma)
    else:
        raise typer.BadParameter("give it, or a saved --model", param_hint="--learn-from")
    records, sheet = denoise(inputs, source, output, mask)
    if json:
        print_json(records)
    else:
        for record in records:
            if record["output"]:
                print(printable(record["output"]), f"{record['sigma']:.3f}", sep="\t")
    if sheet:
        note(f"Wrote {sheet}")
    exit_on([record["error"] for record in records if "error" in record])
