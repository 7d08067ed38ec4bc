//! The Vortex encodings for integers, floats, strings and timestamps.
