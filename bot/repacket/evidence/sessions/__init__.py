"""Session stores: one reader a format, one event model, one detector a pattern."""
