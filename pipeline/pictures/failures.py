"""A network's typical and worst results on a test split."""

from PIL import Image

from ...assets.atlas import Atlas
from ...assets.makehuman.download import default_body_model
from ...infer.colour.estimator import ColourEstimator, from_the_pelvis, person_of
from ...infer.colour.model import ColourModel
from ...infer.colour.scores import Examiner, scores_of
from ..dataset.reader import Dataset
from .colour import photo_picture

LOOKED_AT = 200  # frames


def typical_and_worst(model: ColourModel, test: Dataset, count: int) -> tuple[list[Image.Image], list[Image.Image]]:
    """So many of each, by their 3D error, among the first frames."""
    examiner = Examiner(ColourEstimator(model), Atlas(default_body_model()))
    tried = [examiner.try_frame(crop) for crop in test.crops_with("colour", "surface").between(0, LOOKED_AT)]
    errors = [scores_of(tally)["error_mm"] for _, tally in tried]
    order = sorted(range(len(tried)), key=errors.__getitem__, reverse=True)

    def picture(index: int) -> Image.Image:
        frame, reading = test[index], tried[index][0]
        photo = Image.fromarray(frame.colour)
        person = from_the_pelvis(person_of(reading, frame.intrinsics, photo.size))
        return photo_picture(photo, reading, [person], frame, f"Frame {index}: {errors[index]:.0f} mm.")

    return list(map(picture, order[len(order) // 2 :][:count])), list(map(picture, order[:count]))
