"""Results as text."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

CLIP_COLUMNS = (
    "file",
    "rig",
    "rest",
    "up",
    "facing",
    "unit",
    "fps",
    "frames",
    "left out",
    "glitches",
    "mended",
    "highest",
)
SCORE_COLUMNS = {
    "within_10cm": "within 10 cm",
    "arms_within_10cm": "arms",
    "per_class_accuracy": "per-class",
    "per_class_accuracy_unpooled": "unpooled",
    "people_found": "people found",
    "lying_found": "lying",
    "frames_with_a_false_person": "false",
}


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def describe_selection(summary: dict[str, Any]) -> str:
    from ..progress import counted

    source = counted(summary["clips"], "clip") if summary["clips"] else "generated poses"
    poses, distance = summary["poses"], summary["final_distance"]
    lines = [
        f"{summary['frames']:,} frames from {source}, split by {summary['split_by']}",
        f"{poses['train']:,} training poses, of which {summary['poses_5cm_apart']:,} are 5 cm apart"
        + (f"; final distance {100 * distance:.2f} cm" if distance else ""),
        f"{poses['tune']:,} tune and {poses['test']:,} test poses"
        + (f"; {poses['generated']:,} generated poses to mix in" if poses["generated"] else ""),
    ]
    if summary["clips"] and (generated := summary.get("generated_splits")):
        lines.append(f"the {' and '.join(generated)} poses are generated: the mocap has too few to hold out")
    lines += [f"left out: {counted(summary['glitches'], 'glitched frame')}"] * bool(summary["glitches"])
    lines += [f"skipped: {PurePath(one['name']).name}" for one in summary["skipped"]]
    return "\n".join(lines)


def clip_row(facts: dict[str, Any]) -> list[object]:
    cells = facts | {
        "file": facts["file"] + f", {facts['take']!r}" * bool(facts["take"]),
        "fps": f"{facts['fps']:.4g}" if facts["fps"] else "?",
        "up": facts["up"] + ", left-handed" * facts["left_handed"],
        "unit": f"{facts['unit']} ({facts['metres_per_unit']:.3g} m)",
        "glitches": len(facts["glitches"]),
        "highest": f"{facts['clearance']:.2f} m",
    }
    return [cells[column.replace(" ", "_")] for column in CLIP_COLUMNS]


def describe_dataset(summary: dict[str, Any]) -> str:
    from ..progress import as_size

    facts = [("frames", f"{summary['frames']:,}"), ("split", summary["split"])]
    facts += [("shards", f"{summary['shards']:,}, {as_size(summary['bytes'])}")]
    facts += [("credit", credit) for credit in summary["credits"]]
    sections = [table(facts)]
    for source in summary["sources"]:
        lens = ",".join(f"{value:g}" for value in source["intrinsics"])
        if source["recipe"]["camera"].get("fill") and "rooms" not in source["recipe"]:
            lens = "of their own"
        recipe = [
            (
                f"  {name}",
                ", ".join(f"{key} = {json.dumps(one)}" for key, one in value.items())
                if isinstance(value, dict)
                else value,
            )
            for name, value in source["recipe"].items()
        ]
        camera = f"{source['frames']:,} frames of {source['width']}x{source['height']}, intrinsics {lens}"
        sections.append(f"{camera}, from the recipe:\n{table(recipe)}")
    spread, people = summary["spread"], summary["sampled_people"]
    sample = f"over {summary['sampled_frames']:,} frames with {people:,} {'person' if people == 1 else 'people'}"
    rows = [(name.replace("_", " "), *(f"{value:7.2f}" for value in own.values())) for name, own in spread.items()]
    heads = (f"{head:>7}" for head in next(iter(spread.values())))
    sections.append(table([(sample, *heads), *rows]))
    if people:
        sections.append(_by_side(f"share of a person's {summary['person_pixels']:,.0f} pixels", summary["parts"]))
        sections.append(_by_side("joint is visible", summary["visible"]))
    return "\n\n".join(sections)


def _by_side(title: str, shares: dict[str, float]) -> str:
    rows: dict[str, list[str]] = {}
    for name, share in shares.items():
        rows.setdefault(name.removeprefix("left_").removeprefix("right_"), []).append(f"{share:6.1%}")
    return table([(title, "  left", " right"), *((name, *[*cells, ""][:2]) for name, cells in rows.items())])


def describe_prediction(record: dict[str, Any]) -> str:
    lines = [f"{record['source']}, frame {record['frame']}{'' if record['people'] else ': nobody'}"]
    for number, person in enumerate(record["people"]):
        rows = [
            (
                f"  {name}",
                *(f"{value:6.3f}" for value in joint["position"]),
                *(f"{value:6.1f}" for value in joint["pixel"]),
                f"{joint['confidence']:.2f}",
                f"{joint['height']:.2f} m up" if "height" in joint else "",
                "out of view" * (not joint["in_view"]),
            )
            for name, joint in person["joints"].items()
        ]
        heads = (
            f"  person {person.get('id', number)}",
            " x (m)",
            " y (m)",
            " z (m)",
            "     u",
            "     v",
            "confidence",
            "",
            "",
        )
        lines.append(table([heads, *rows]))
    return "\n".join(lines)


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _describe_network_scores(scores: dict[str, Any]) -> str:
    def error(own: dict[str, Any]) -> str:
        return "-" if own["error_mm"] is None else f"{own['error_mm']:.0f} mm"

    joints = [
        (name, error(own), share(own["pck"])) for name, own in scores["joints"].items() if set(own.values()) != {None}
    ]
    rows = [
        (name, own["frames"], error(own), *(share(own[key]) for key in ("surface_within_10cm", "pck", "people_found")))
        for name, own in (scores.get("sources", {}) | {"all": scores}).items()
    ]
    heads = "", "frames", "3D error", "surface within 10 cm", "PCK@0.2", "people found"
    return f"{table([('joint', '3D error', 'PCK@0.2'), *joints])}\n\n{table([heads, *rows])}"


def describe_scores(scores: dict[str, Any]) -> str:
    if scores["method"] == "network":
        return _describe_network_scores(scores)

    def row(name: str, own: dict[str, Any]) -> list[object]:
        precision = "-" if own["mAP"] is None else f"{own['mAP']:.3f}"
        return [name, own.get("frames", ""), precision, *(share(own[key]) if key in own else "" for key in columns)]

    rows = scores.get("sources", {}) | {f"all, by {scores['method']}": scores}
    rows |= {f"  by {name}": own for name, own in scores["methods"].items() if name != scores["method"]}
    rows |= {"rooms": scores["rooms"]} if "rooms" in scores else {}
    columns = {
        key: title for key, title in SCORE_COLUMNS.items() if any(own.get(key) is not None for own in rows.values())
    }
    headline: list[Sequence[object]] = [
        ["", "frames", "mAP", *columns.values()],
        *(row(name, own) for name, own in rows.items()),
    ]
    joints = [
        (name, f"{own['average_precision']:.3f}", share(own["within_10cm"])) for name, own in scores["joints"].items()
    ]
    confidence = [(name, own["joints"], share(own["within_10cm"])) for name, own in scores["by_confidence"].items()]
    tables: tuple[Sequence[Sequence[object]], ...] = (
        [("joint", "AP", "within 10 cm"), *joints],
        [("confidence", "joints", "within 10 cm"), *confidence],
        headline,
    )
    return "\n\n".join(map(table, tables))
