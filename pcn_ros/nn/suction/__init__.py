"""The networks that classify the faces of a part."""
