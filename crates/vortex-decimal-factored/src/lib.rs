//! Decimal encodings for common factors, mixed populations and drifting values.
