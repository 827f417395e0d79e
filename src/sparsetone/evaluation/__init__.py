"""Cross-validation without data leakage. Every score has a baseline and a confidence interval."""
