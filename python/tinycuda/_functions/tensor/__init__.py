"""The tensor itself: its dtypes, its layout and its memory."""
