"""The stage graph. A stage that takes a range runs on that range alone; None is the whole title."""
