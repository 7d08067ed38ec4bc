//! Dtypes, buffers, plain arrays, encodings as plugins, and editions.
