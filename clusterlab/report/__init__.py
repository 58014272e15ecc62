"""A study through papermill and nbconvert into a folder of files. Start at `build`."""
