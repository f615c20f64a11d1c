precision: 0.961
recall: 0.974
iou: 0.937
