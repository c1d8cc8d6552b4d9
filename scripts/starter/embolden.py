"""Multiply the change that the starter's mappers make. Taught on averages, they stop short of the source.

python scripts/starter/embolden.py IN.safetensors OUT.safetensors
"""

import sys
from pathlib import Path

from facewright.model_loaders.latent import load_mappers, save_mappers

GAIN = 1.25

if __name__ == "__main__":
    fuser = load_mappers(Path(sys.argv[1]))
    for name, weight in fuser.model.network.named_parameters():
        if name.split(".")[2] in ("out", "skip"):
            weight.mul_(GAIN)
    save_mappers(fuser, Path(sys.argv[2]), half=True)
