"""Generates bad files and messages from good ones."""

import array
import json
import re

import cv2
import numpy as np

from support.files_of import CALIBRATION_TEXT, POSE_TEXT, keypoint_lines

ODD_NUMBERS = (0, -1, 1e-300, 1e6, 1e30, 1e308, float("nan"), float("inf"))
ODD_WORDS = (
    "",
    "-0",
    "NaN",
    "Infinity",
    "1e999",
    "1e30",
    "-5",
    "null",
    "[]",
    "{}",
    '"a"',
    "true",
    "9" * 400,
    "*a",
    "[" * 50,
)
GOOD_FILES = {
    "camera.yaml": CALIBRATION_TEXT.encode(),
    "pose.txt": POSE_TEXT.encode(),
    "keypoints.jsonl": "\n".join(map(json.dumps, keypoint_lines(3))).encode(),
    "a.png": cv2.imencode(".png", np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8))[1].tobytes(),
    "a.jpg": cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8))[1].tobytes(),
}


def spoiled(content, rng):
    for _ in range(rng.integers(1, 4)):
        numbers, place = list(re.finditer(rb"-?[0-9][0-9.]*", content)), rng.integers(len(content) + 1)
        way = rng.integers(6)
        if way < 3 and numbers:
            number = numbers[rng.integers(len(numbers))]
            content = (
                content[: number.start()] + ODD_WORDS[rng.integers(len(ODD_WORDS))].encode() + content[number.end() :]
            )
        elif way == 3:
            content = content[:place]
        else:
            content = content[:place] + rng.bytes(rng.integers(4)) + content[place + rng.integers(8) :]
    return content


def spoil_message(message, rng):
    """Sets one field, however deep, to something odd that its type allows."""
    name = rng.choice(list(message.get_fields_and_field_types()))
    kind, value = message.get_fields_and_field_types()[name], getattr(message, name)
    odd = float(rng.choice(ODD_NUMBERS))
    if hasattr(value, "get_fields_and_field_types"):
        spoil_message(value, rng)
    elif isinstance(value, list) and value:
        spoil_message(value[0], rng)
    elif isinstance(value, array.array):
        setattr(
            message,
            name,
            array.array("B", spoiled(value[:9000].tobytes(), rng))
            if value.typecode == "B"
            else [odd] * rng.integers(15),
        )
    elif isinstance(value, np.ndarray):
        value[rng.integers(len(value))] = odd
    elif isinstance(value, str):
        setattr(
            message,
            name,
            str(rng.choice(["", "odom", "nv12", "yuv422", "32FC1", "bayer_rggb16", "equidistant", "/é \n"])),
        )
    elif isinstance(value, float):
        setattr(message, name, odd)
    elif type(value) is int:
        setattr(
            message,
            name,
            int(rng.choice([0, 1, 17, 255] + [2**31 - 1, 10**5] * (kind != "uint8") + [-5] * (kind == "int32"))),
        )
