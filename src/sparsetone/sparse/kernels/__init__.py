"""All the code that Numba compiles."""
