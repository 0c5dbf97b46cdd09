"""From an input to typed values, and from a flow back to a result."""
