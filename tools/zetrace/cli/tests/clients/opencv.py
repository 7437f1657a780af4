"""Sends one colour image to the device, and five times reads back a grey one of a quarter of its pixels."""

import hashlib

import cv2
import numpy

assert cv2.ocl.useOpenCL()
image = cv2.UMat(numpy.random.default_rng(1).integers(0, 255, (480, 640, 3), dtype="u1"))
for _ in range(5):
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), (5, 5), 1.5)
    _, mask = cv2.threshold(cv2.resize(grey, (320, 240)), 100, 255, cv2.THRESH_BINARY)
    print(hashlib.sha256(mask.get()).hexdigest())
