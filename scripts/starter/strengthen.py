"""Raise a briefly trained Face-ControlNet's weight for good, as it follows the light too weakly.

python scripts/starter/strengthen.py CONTROL OUT
"""

import sys
from pathlib import Path

from facewright.model_loaders.diffusion import load_control, save_control

WEIGHT = 1.4

if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:])
    control = load_control(source)
    for parameter in control.network.gates.parameters():
        parameter.mul_(WEIGHT)
    save_control(control, out, half=True)
