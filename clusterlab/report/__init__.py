"""papermill and nbconvert: a staged folder in, HTML out."""
