"""A simulated LLRP reader with a tag array or a glove."""
