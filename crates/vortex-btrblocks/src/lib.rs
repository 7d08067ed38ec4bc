//! A sampling, cascading compressor whose schemes evolve with editions.
