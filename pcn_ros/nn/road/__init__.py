"""The networks for road users: their input, pose and shape."""
