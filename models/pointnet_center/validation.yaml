precision: 0.953
recall: 0.974
iou: 0.929
