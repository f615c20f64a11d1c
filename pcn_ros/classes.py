"""The one table of classes. A `class_id` is a position in it, so it only ever grows at the end."""

CLASSES = ("declined", "car", "van", "truck", "bus", "pedestrian", "cyclist")
DECLINED = 0

# Red, green and blue of each class, in RViz and in the browser.
COLOURS = (
    (150, 150, 150),
    (0, 190, 255),
    (80, 220, 110),
    (255, 160, 40),
    (245, 220, 50),
    (255, 70, 90),
    (215, 110, 255),
)
# Of a part's faces: red where a cup leaks, cyan where it seals. Then of the best grasp, and of the others.
FACE_COLOURS = ((220, 40, 40), (0, 220, 220))
GRASP_COLOURS = ((255, 220, 0), (245, 245, 245))
