"""Running a model over a corpus: scores, controls, calibration and the report."""
