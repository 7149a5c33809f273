"""The estimators: arrays in, paths out. Each module also holds its one-call function."""
