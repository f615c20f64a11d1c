objects_completed: 0.9556
clutter_completed: 0.0271
class_accuracy: 0.9622
calibration_error: 0.0014
squared_up_iou: 0.7949
