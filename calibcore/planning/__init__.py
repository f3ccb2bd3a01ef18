"""A grid checked against the workspace: its dataset, hand-outs, files of candidates and cost."""
