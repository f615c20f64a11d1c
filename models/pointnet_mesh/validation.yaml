precision: 0.954
recall: 0.973
iou: 0.929
