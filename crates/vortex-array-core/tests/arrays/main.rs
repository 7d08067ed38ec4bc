//! What the core offers on plain rows, on synthetic columns.

mod distinct;
