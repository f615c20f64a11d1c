"""Networks: tensors in, tensors out. Also the input that they expect, and their folders on disk."""
