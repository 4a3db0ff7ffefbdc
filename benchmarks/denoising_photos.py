"""`facerec denoise` on whole colour photos, having learnt from ORL's small grey faces."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from skimage.restoration import denoise_nl_means

SIGMA = 0.1
STRENGTHS = (0.4, 0.6, 0.8, 1.0)  # of non-local means, which gets the best for each photo


def main() -> None:
    photos, rng = {"astronaut": data.astronaut(), "cat": data.chelsea()}, np.random.default_rng(0)
    print("| Photo | noisy | non-local means | `mixture` |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for name, clean in photos.items():
            file = Path(folder, f"{name}.png")
            noisy = np.rint(rng.normal(clean, 255 * SIGMA)).clip(0, 255).astype(np.uint8)
            Image.fromarray(noisy).save(file)
            command = [sys.executable, "-m", "facerec", "denoise", file.name, "--learn-from", "orl"]
            subprocess.run([*command, "-o", "clean"], cwd=folder, check=True, capture_output=True)
            ours = np.asarray(Image.open(Path(folder, "clean", file.name)))
            peers = [
                255 * denoise_nl_means(noisy, 5, 6, h * SIGMA, sigma=SIGMA, channel_axis=2)
                for h in STRENGTHS
            ]
            scores = [
                max(peak_signal_noise_ratio(1.0 * clean, 1.0 * x, data_range=255) for x in tries)
                for tries in ([noisy], peers, [ours])
            ]
            print(f"| {name} | {' | '.join(f'{score:.1f}' for score in scores)} |")


if __name__ == "__main__":
    main()
