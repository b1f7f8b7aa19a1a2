"""The ufunc type's keywords and methods, and the ufuncs that are composed from operators."""
