"""The checks, casts and types that the other folders share. It imports none of them."""
