"""From a raw scan to ground and clusters."""
