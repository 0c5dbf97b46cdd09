"""From result frames to bytes."""
