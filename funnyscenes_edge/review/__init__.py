"""The review page, on disk and served."""
