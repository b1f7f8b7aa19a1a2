"""Generated NumPy programs, for arrays that move between the host and the device."""
