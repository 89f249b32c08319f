"""What users get back, built from the core's summaries."""
