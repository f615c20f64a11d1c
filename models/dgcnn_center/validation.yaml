precision: 0.959
recall: 0.972
iou: 0.933
