"""Images and their features. Every module here needs the vision extra."""

from softgauge.errors import extra

with extra("vision"):
    import cv2
    import PIL  # noqa: F401

# An unreadable file is reported once, in our own words.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
