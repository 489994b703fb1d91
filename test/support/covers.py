"""What a camera sees with something over its lens."""

import cv2
import numpy as np

COVERS = ("finger", "paper", "fog", "cap", "pinhole", "slit", "glare")


def sensed(light, rng, sigma=3.0):
    """With a lens's vignetting and a sensor's noise."""
    height, width = light.shape[:2]
    x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
    shaded = light * (1 - 0.25 * (x**2 + y**2))[..., None]
    return (shaded + rng.normal(0, sigma, (height, width, 1))).clip(0, 255).astype(np.uint8)


def covered(scene, cover, rng, sigma=3.0):
    height, width = scene.shape[:2]
    x, y = np.meshgrid(np.arange(width) / width, np.arange(height) / height)
    blurred = cv2.resize(cv2.GaussianBlur(cv2.resize(scene, (64, 48)).astype(float), (0, 0), 3), (width, height))
    if cover == "finger":
        light = np.exp(-3 * ((x - 0.8) ** 2 + (y - 0.3) ** 2))[..., None] * (25, 40, 210) + 8
    elif cover == "paper":
        light = (150 + 70 * x)[..., None] + 0.1 * blurred
    elif cover == "fog":
        light = 120 + 0.35 * blurred + 0.02 * scene
    elif cover == "glare":
        light = 400 + blurred
    else:
        gaps = {"cap": x < 0, "pinhole": np.hypot(x - 0.4, y - 0.5) < 0.0565, "slit": abs(x - 0.7) < 0.005}
        light = np.where(gaps[cover][..., None], scene, 8.0)
    return sensed(light, rng, sigma)
