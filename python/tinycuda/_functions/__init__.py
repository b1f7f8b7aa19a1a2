"""The functions of the namespace that are composed in Python, one folder for each subject."""
