"""Generation with a SMPL body, with MakeHuman garments and through pyrender, beside the default."""

import tempfile
from pathlib import Path

import numpy as np

from examples.stand_in import stand_in

from .generation import our_rate
from .inputs import data_folder


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(model := Path(folder, "stand_in.npz"), **stand_in())
        variants = {"SMPL stand-in": [f"bodies.models=['{model}']", "bodies.default_weight=0"]}
        if data := data_folder():
            variants[".mhclo garments"] = [f"bodies.wardrobe='{data / 'wardrobe'}'", "bodies.wardrobe_share=1"]
        usual = our_rate()
        print(f"default: {usual:.0f} frames a CPU-second")
        for name, assignments in variants.items():
            rate = our_rate(*assignments)
            print(f"{name}: {rate:.0f} frames a CPU-second, {rate / usual:.2f} of the default")
    print(f"render.backend = pyrender: {our_rate('render.backend=pyrender', frames=3000):.0f} frames a CPU-second")


if __name__ == "__main__":
    main()
