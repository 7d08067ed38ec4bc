//! Predicates as SQL text.

mod parse;
mod print;
mod tokens;
