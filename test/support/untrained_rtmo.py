"""RTMO's real graph, as mmdeploy exports it, with untrained weights. Its "people" are arbitrary but repeatable."""

import lzma

import cv2


def unpack(data, folder, name="t-416x416"):
    path = folder / f"untrained-rtmo-{name}.onnx"
    path.write_bytes(lzma.decompress((data / "models" / f"{path.name}.xz").read_bytes()))
    return path


def picture(data, size):
    """The photograph on which the weights were scaled so that some scores are high."""
    return cv2.resize(cv2.imread(str(min((data / "coco/images").iterdir()))), size)
