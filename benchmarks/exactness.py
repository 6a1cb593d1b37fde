"""The rasteriser against an independent ray caster, and the lighter mesh against the full one."""

import numpy as np
from depthparts.assets.cast import FULL_DETAIL
from depthparts.render.renderer import place

from tests.render.ray_caster import cast_rays, labels_at

from .inputs import demo_studio

CAST_FRAMES, COMPARED_FRAMES = 10, 100


def main() -> None:
    usual = len(demo_studio().cast.model.faces)  # with noise, which allows a lighter mesh
    light = demo_studio("sensor.model=none", f"bodies.triangles={usual}")
    full = demo_studio("sensor.model=none", f"bodies.triangles={FULL_DETAIL}")
    scenes = light.scenes(range(COMPARED_FRAMES))
    size = scenes[0].camera.width, scenes[0].camera.height
    frames = [light.render(scene).whole(*size) for scene in scenes]

    pixels = on_edges = other_labels = 0
    worst = 0.0
    for scene, frame in zip(scenes[:CAST_FRAMES], frames, strict=False):
        figure = light.cast[scene.people[0].figure]
        vertices = place(figure, scene.people[0], scene.camera)[0].T
        depth, hit, shares, grazes = cast_rays(vertices, figure.faces, scene.camera.intrinsics, *size)
        pixels, on_edges = pixels + (hit >= 0).sum(), on_edges + grazes.sum()
        other_labels += (labels_at(figure.texels, hit, shares) != frame.labels)[~grazes].sum()
        worst = max(worst, np.abs(1000 * depth - frame.depth)[~grazes].max())
    print(
        f"ray caster: of {pixels:,} person pixels, bar {on_edges} on an edge, "
        f"{other_labels} labels differ; depth by at most {worst:.2f} mm"
    )

    ours, theirs = (
        np.array([frame.depth for frame in frames], float),
        np.array([full.render(scene).whole(*size).depth for scene in scenes]),
    )
    both, either = (ours > 0) & (theirs > 0), (ours > 0) | (theirs > 0)
    print(
        f"{len(light.cast.model.faces):,} triangles against {FULL_DETAIL:,}: depth differs by a median "
        f"{np.median(np.abs(ours - theirs)[both]):.0f} mm; the outlines overlap by {both.sum() / either.sum():.1%}"
    )
    if other_labels or worst > 1:
        raise SystemExit(1)


if __name__ == "__main__":
    main()
