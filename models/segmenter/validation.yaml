background_iou: 0.9271
vehicle_iou: 0.9025
person_iou: 0.6218
