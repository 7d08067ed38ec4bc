//! Writes a predicate as text that parses to one with the same meaning.

use std::fmt::{self, Display, Formatter};

use itertools::Itertools;

use crate::predicate::literal::Literal;
use crate::predicate::tree::{Node, Predicate, Test};

impl Display for Predicate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Display for Node {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (parts, word, if_empty) = match self {
            Self::Column { name, test, negated } => return write_test(f, name, test, *negated),
            Self::All(parts) => (parts, " and ", true),
            Self::Any(parts) => (parts, " or ", false),
        };
        if parts.is_empty() {
            return if_empty.fmt(f);
        }
        let parts = parts.iter().format_with(word, |part, write| match part {
            Self::Column { .. } => write(part),
            _ => write(&format_args!("({part})")),
        });
        parts.fmt(f)
    }
}

fn write_test(f: &mut Formatter<'_>, name: &str, test: &Test, negated: bool) -> fmt::Result {
    let (name, not) = (quoted(name, '"'), if negated { "not " } else { "" });
    match test {
        Test::IsNull => write!(f, "{name} is {not}null"),
        Test::Like(pattern) => write!(f, "{name} {not}like {}", quoted(pattern, '\'')),
        Test::In(list) => match &list.values[..] {
            [only] => write!(f, "{name} {} {}", if negated { "<>" } else { "=" }, spelled(only)),
            values => write!(f, "{name} {not}in ({})", values.iter().map(spelled).format(", ")),
        },
        Test::Below { limit, or_equal } => {
            let symbol = [["<", "<="], [">=", ">"]][usize::from(negated)][usize::from(*or_equal)];
            write!(f, "{name} {symbol} {}", spelled(limit))
        }
    }
}

fn spelled(literal: &Literal) -> String {
    match literal {
        Literal::Null => "null".to_owned(),
        Literal::Bool(value) => value.to_string(),
        Literal::Text(text) => quoted(text, '\''),
        Literal::Bytes(bytes) => format!("0x{}", hex::encode(bytes)),
        Literal::Hex(hex) => hex.to_string(),
        Literal::Number(number) => number.to_string(),
    }
}

fn quoted(text: &str, quote: char) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &format!("{quote}{quote}")))
}
