//! Parses the SQL condition of a `WHERE` clause.
//!
//! ```text
//! condition = all {OR all}        all = term {AND term}
//! term      = NOT term | "(" condition ")" | TRUE | FALSE
//!           | value COMPARISON column | column [test]
//! test      = COMPARISON value | IS [NOT] (NULL | TRUE | FALSE)
//!           | [NOT] LIKE text [ESCAPE text]
//!           | [NOT] BETWEEN value AND value | [NOT] IN "(" [value {"," value}] ")"
//! ```

use std::str::FromStr;

use vortex_array_core::compute::Comparison;
use vortex_array_core::{Error, Result, bail, ensure};

use super::tokens::{Token, tokens};
use crate::predicate::literal::Literal;
use crate::predicate::tree::Predicate;

const MAX_DEPTH: usize = 64;
const KEYWORDS: [&str; 9] = ["and", "between", "false", "in", "is", "not", "null", "or", "true"];

impl FromStr for Predicate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let tokens = tokens(text)?;
        let mut parser = Parser { rest: &tokens };
        let condition = parser.condition(0)?;
        ensure!(parser.rest.is_empty(), "{}", parser.expected("AND, OR or the end"));
        Ok(condition)
    }
}

struct Parser<'a> {
    rest: &'a [(Token, &'a str)],
}

impl Parser<'_> {
    fn condition(&mut self, depth: usize) -> Result<Predicate> {
        let mut any = self.all(depth)?;
        while self.skip_word("or") {
            any = any.or(self.all(depth)?);
        }
        Ok(any)
    }

    fn all(&mut self, depth: usize) -> Result<Predicate> {
        let mut all = self.term(depth)?;
        while self.skip_word("and") {
            all = all.and(self.term(depth)?);
        }
        Ok(all)
    }

    fn term(&mut self, depth: usize) -> Result<Predicate> {
        ensure!(depth <= MAX_DEPTH, "the condition is nested more than {MAX_DEPTH} deep");
        if self.skip_word("not") {
            return Ok(!self.term(depth + 1)?);
        }
        if self.skip(&Token::Open) {
            let inner = self.condition(depth + 1)?;
            ensure!(self.skip(&Token::Close), "{}", self.expected("a closing parenthesis"));
            return Ok(inner);
        }
        if let Some(value) = self.literal() {
            return match (self.comparison(), value) {
                (Some(it), value) => Ok(Predicate::compare(self.column()?, mirrored(it), value)),
                (None, Literal::Bool(value)) => Ok(Predicate::constant(value)),
                (None, _) => Err(self.expected("a comparison")),
            };
        }
        let column = self.column()?;
        self.test(column)
    }

    fn test(&mut self, column: String) -> Result<Predicate> {
        if let Some(comparison) = self.comparison() {
            return Ok(Predicate::compare(column, comparison, self.value()?));
        }
        let (is, negated) = (self.skip_word("is"), self.skip_word("not"));
        let test = if is && self.skip_word("true") {
            Predicate::is_true(column)
        } else if is && self.skip_word("false") {
            Predicate::is_false(column)
        } else if is {
            ensure!(self.skip_word("null"), "{}", self.expected("NULL, TRUE or FALSE"));
            Predicate::is_null(column)
        } else if self.skip_word("like") {
            Predicate::like(column, self.pattern()?)
        } else if self.skip_word("between") {
            let low = self.value()?;
            ensure!(self.skip_word("and"), "{}", self.expected("AND"));
            Predicate::between(column, low, self.value()?)
        } else if self.skip_word("in") {
            Predicate::is_in(column, self.values()?)
        } else {
            ensure!(!negated, "{}", self.expected("BETWEEN, IN or LIKE"));
            Predicate::compare(column, Comparison::Equal, true)
        };
        Ok(if negated { !test } else { test })
    }

    /// A pattern, in which a backslash takes the place of any other escape character.
    fn pattern(&mut self) -> Result<String> {
        let pattern = self.text()?;
        if !self.skip_word("escape") {
            return Ok(pattern);
        }
        let escape = self.text()?;
        ensure!(escape.chars().count() <= 1, "ESCAPE takes one character, not {escape:?}");
        let (mut rewritten, mut characters) = (String::new(), pattern.chars());
        while let Some(character) = characters.next() {
            if escape.starts_with(character) {
                let Some(escaped) = characters.next() else {
                    bail!("the pattern {pattern:?} ends in its escape character");
                };
                rewritten.extend(['\\', escaped]);
            } else {
                rewritten
                    .extend((character == '\\').then_some('\\').into_iter().chain([character]));
            }
        }
        Ok(rewritten)
    }

    fn text(&mut self) -> Result<String> {
        let text = self.take(|token| match token {
            Token::Literal(Literal::Text(text)) => Some(text.clone()),
            _ => None,
        });
        text.ok_or_else(|| self.expected("text in single quotes"))
    }

    fn values(&mut self) -> Result<Vec<Literal>> {
        ensure!(self.skip(&Token::Open), "{}", self.expected("a list in parentheses"));
        if self.skip(&Token::Close) {
            return Ok(Vec::new());
        }
        let mut values = vec![self.value()?];
        while self.skip(&Token::Comma) {
            values.push(self.value()?);
        }
        ensure!(self.skip(&Token::Close), "{}", self.expected("a comma or a closing parenthesis"));
        Ok(values)
    }

    fn value(&mut self) -> Result<Literal> {
        self.literal().ok_or_else(|| self.expected("a number, or text in single quotes,"))
    }

    fn literal(&mut self) -> Option<Literal> {
        if let [(Token::Word(kind), _), (Token::Literal(Literal::Text(_)), _), ..] = self.rest
            && is_one_of(kind, &["date", "time", "timestamp"])
        {
            self.rest = &self.rest[1..];
        }
        self.take(|token| match token {
            Token::Literal(literal) => Some(literal.clone()),
            Token::Word(word) if word.eq_ignore_ascii_case("null") => Some(Literal::Null),
            Token::Word(word) => word.to_ascii_lowercase().parse().ok().map(Literal::Bool),
            _ => None,
        })
    }

    fn column(&mut self) -> Result<String> {
        let name = self.take(|token| match token {
            Token::Word(word) if is_one_of(word, &KEYWORDS) => None,
            Token::Word(name) | Token::Name(name) => Some(name.clone()),
            _ => None,
        });
        name.ok_or_else(|| self.expected("a column"))
    }

    fn comparison(&mut self) -> Option<Comparison> {
        self.take(|token| if let Token::Comparison(found) = token { Some(*found) } else { None })
    }

    fn skip_word(&mut self, keyword: &str) -> bool {
        let is_keyword =
            |token: &_| matches!(token, Token::Word(word) if is_one_of(word, &[keyword]));
        self.take(|token| is_keyword(token).then_some(())).is_some()
    }

    fn skip(&mut self, wanted: &Token) -> bool {
        self.take(|token| (token == wanted).then_some(())).is_some()
    }

    /// Moves past the next token if `read` makes something of it.
    fn take<T>(&mut self, read: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let ((token, _), rest) = self.rest.split_first()?;
        read(token).inspect(|_| self.rest = rest)
    }

    fn expected(&self, what: &str) -> Error {
        match self.rest.first() {
            Some((_, text)) => Error::invalid(format_args!("expected {what} at: {text}")),
            None => Error::invalid(format_args!("expected {what} at the end")),
        }
    }
}

fn is_one_of(word: &str, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
}

/// The comparison that holds with its sides swapped.
fn mirrored(comparison: Comparison) -> Comparison {
    match comparison {
        Comparison::Less => Comparison::Greater,
        Comparison::LessOrEqual => Comparison::GreaterOrEqual,
        Comparison::Greater => Comparison::Less,
        Comparison::GreaterOrEqual => Comparison::LessOrEqual,
        Comparison::Equal | Comparison::NotEqual => comparison,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Predicate> {
        text.parse()
    }

    #[test]
    fn spellings_of_one_condition_parse_alike() {
        for (one, other) in [
            ("a = 1 OR b = 2 And not c", "a == 1 or (b=2 and (not (c = TRUE)))"),
            ("a between -1 and 2e+3 and b", "(a >= -1 and a <= 2e+3) and b"),
            ("a not in (1, null)", "not (a in (1.0, NULL))"),
            ("a is not true", "a <> true or a is null"),
            ("a IS FALSE", "a = false and a is not null"),
            (r"a not like '!%\_' escape '!'", r"not a like '\%\\_'"),
            ("like like 'a'", r#""like" like 'a'"#),
            ("fee.`net amount` > 1", r#""fee.net amount" > 1"#),
            ("a is not null", "not `a` is null"),
            ("5 < a or 5 >= a or 5 != a", "a > 5 or a <= 5 or a <> 5"),
            ("date > date '2024-01-31'", r#""date" > '2024-01-31'"#),
        ] {
            assert_eq!(parse(one).unwrap(), parse(other).unwrap());
        }
    }

    #[test]
    fn quotes_are_doubled_within_quotes() {
        let want = Predicate::compare(r#"a "b""#, Comparison::Less, "'é");
        assert_eq!(parse(r#""a ""b"""<'''é'"#).unwrap(), want);
    }

    #[test]
    fn what_is_displayed_parses_alike() {
        for text in [
            r#""a ""b" <= -0.005 and ("c" not in ('it''s', null, 0xaB) or "d" is not null)"#,
            r#""a" > 1200 or "a" <> 1e100 or "b" not like '\%_' or "c" in ()"#,
            "false",
        ] {
            assert_eq!(parse(text).unwrap().to_string(), text);
        }
    }

    #[test]
    fn errors_say_where_and_what() {
        let deep = "(".repeat(100_000);
        for (text, message) in [
            ("", "expected a column at the end"),
            ("a = b", "expected a number, or text in single quotes, at: b"),
            ("a = 1,5", "expected AND, OR or the end at: ,5"),
            ("a = 'x", "no closing quote for: 'x"),
            ("a = 1 && b", "unexpected '&' at: && b"),
            ("day = 2024-01-31", "2024-01-31 is no number; text and dates go in single quotes"),
            ("a = 0xag", "0xag is not two hexadecimal digits for each byte"),
            ("(a is 1)", "expected NULL, TRUE or FALSE at: 1)"),
            ("a not = 1", "expected BETWEEN, IN or LIKE at: = 1"),
            (&deep, "the condition is nested more than 64 deep"),
        ] {
            assert_eq!(parse(text).unwrap_err().to_string(), message);
        }
    }
}
