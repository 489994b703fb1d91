"""The manual's tables of figures, made from test/accuracy.json."""

import json
import re
from pathlib import Path

FIGURES = Path(__file__).parents[1] / "accuracy.json"

# A column's title, and its figure's key and decimals.
CLIP_COLUMNS = {
    "Recall %": ("recall_pct", 1),
    "Unmatched a frame": ("unmatched_per_frame", 2),
    "MOTA": ("mota_pct", 0),
    "IDF1": ("idf1_pct", 0),
    "Id switches": ("id_switches", 0),
    "MPJPE mm": ("mpjpe_mm", 0),
    "3DPCK %": ("pck150_pct", 0),
    "Heading error °": ("heading_error_deg", 0),
    "Range error %": ("range_error_pct", 1),
    "Inside the 95% interval %": ("inside_95_pct", 0),
    "Its half-width %": ("interval_pct", 0),
}
# Each row starts with its entry in accuracy.json.
CLIP_ROWS = {
    "mupots_ts1 far": "mupots_ts1",
    "mupots_ts1 near": "mupots_ts1, `near`",
    "mupots_ts12 far": "mupots_ts12",
    "mupots_ts12 near": "mupots_ts12, `near`",
    "kitti_0017 far": "kitti_0017, mean of 6 runs",
    "pets_s2l1 far": "pets_s2l1, mean of 3 runs",
    "mot17_11 far": "mot17_11, mean of 3 runs",
    "bobot_follow far": "bobot_follow, where one person is labelled",
    "close_turn far": "close_turn, with depth",
    "empty_kitchen far": "empty_kitchen",
    "kitti_stills_a far": "kitti_stills_a",
    "kitti_stills_b far": "kitti_stills_b",
    "shelf_cam0 far": "shelf_cam0",
    "shelf_cam2 far": "shelf_cam2",
    "shelf_cam4 far": "shelf_cam4",
    "shelf rig, five cameras": "Shelf, five cameras",
    "shelf rig, cameras 0 and 2": "Shelf, cameras 0 and 2",
    "shelf rig, offset and one cut off": "Shelf, five cameras with clocks up to 40 ms off, one stopping halfway",
}
OTHER_ROWS = [
    ("rooms", "Frames with a second person", "Nine clips of one person, in `falls/`", "{second_person_pct:.1f}%"),
    ("coco", "COCO keypoint AP", "The COCO images, with a `min_score` of 0.01", "{ap:.1f}"),
    (
        "depth",
        "Position error with depth",
        "Mocap drawn as capsules from 1 to 5 m away, with noise, holes and occluders",
        "{position_error_mm:.0f} mm",
    ),
]
BEHAVIOUR_ROWS = [
    ("posture", "Frames with the right posture", "CMU subjects left out of the lifter's training", "{right_pct:.0f}%"),
    (
        "pointing and path, every third clip",
        "Median pointing error",
        "Every third clip of those subjects, in frames with an outstretched arm",
        "{pointing_median_deg:.0f} degrees",
    ),
    (
        "pointing and path, every third clip",
        "Path error, one second ahead",
        "The walks among those clips",
        "{path_m:.2f} m",
    ),
    (
        "gestures",
        "Raised hands and waves found, on the correct side",
        "64 Bandai Namco clips in which a wrist passes its shoulder",
        "{found_pct:.0f}%",
    ),
    ("gestures", "Clips with a false gesture", "Bandai Namco's walks and runs", "{false_clips:.0f}"),
    (
        "lying down",
        "Runs with a false fall",
        "11 CMU clips of lying down or getting up, from 3 cameras each",
        "{alarms:.0f} of 33",
    ),
]


def tables():
    """Each table's Markdown, by its name."""
    figures = json.loads(FIGURES.read_text())
    clips = []
    for entry, title in CLIP_ROWS.items():
        known = figures[entry]
        cells = [f"{known[key]:.{decimals}f}" if key in known else "" for key, decimals in CLIP_COLUMNS.values()]
        clips.append([title, *cells])
    return {
        "clips": _table(["Clip", *CLIP_COLUMNS], clips),
        "other": _measures(OTHER_ROWS, figures),
        "behaviour": _measures(BEHAVIOUR_ROWS, figures),
    }


def with_tables(page):
    """The page, with each table put between its `<!-- figures: NAME -->` and `<!-- end -->`."""
    made = tables()
    marked = r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda match: f"{match[1]}\n{made[match[2]]}\n\n{match[3]}", page, flags=re.DOTALL)


def _measures(rows, figures):
    cells = [[measure, data, result.format(**figures[entry])] for entry, measure, data, result in rows]
    return _table(["Measure", "On", "Result"], cells)


def _table(titles, rows):
    head, *body = ("| " + " | ".join(cells) + " |" for cells in [titles, *rows])
    return "\n".join([head, "|---" * len(titles) + "|", *body])
