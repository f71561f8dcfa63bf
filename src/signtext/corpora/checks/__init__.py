"""What is wrong with a corpus, and which of its clips a run can use."""
