//! The words of a SQL condition.

use vortex_array_core::compute::Comparison;
use vortex_array_core::{Result, bail};

use crate::predicate::literal::{Hex, Literal};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword or a bare name.
    Word(String),
    /// A name in double quotes or backticks, or several names with dots between them.
    Name(String),
    /// A number, bytes, or text in single quotes.
    Literal(Literal),
    Comparison(Comparison),
    Open,
    Close,
    Comma,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: [(&str, Token); 11] = [
    ("<=", Token::Comparison(Comparison::LessOrEqual)),
    (">=", Token::Comparison(Comparison::GreaterOrEqual)),
    ("<>", Token::Comparison(Comparison::NotEqual)),
    ("!=", Token::Comparison(Comparison::NotEqual)),
    ("==", Token::Comparison(Comparison::Equal)),
    ("=", Token::Comparison(Comparison::Equal)),
    ("<", Token::Comparison(Comparison::Less)),
    (">", Token::Comparison(Comparison::Greater)),
    ("(", Token::Open),
    (")", Token::Close),
    (",", Token::Comma),
];

/// Each token, with the text from its start to the end of the condition.
pub(super) fn tokens(text: &str) -> Result<Vec<(Token, &str)>> {
    let (mut rest, mut tokens) = (text.trim(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let (token, length) = token(first, rest)?;
        tokens.push((token, rest));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// The token at the start of `text`, and its length.
fn token(first: char, text: &str) -> Result<(Token, usize)> {
    if let Some((symbol, token)) = SYMBOLS.iter().find(|(symbol, _)| text.starts_with(symbol)) {
        return Ok((token.clone(), symbol.len()));
    }
    match first {
        '\'' => quoted(text, first).map(|(text, length)| (Token::Literal(text.into()), length)),
        '0'..='9' | '.' | '-' | '+' => {
            let (content, length) = run(text, &['.', '-', '+']);
            Ok((Token::Literal(number_or_hex(&content)?), length))
        }
        _ if starts_name(first) => name(text),
        _ => bail!("unexpected {first:?} at: {text}"),
    }
}

fn starts_name(first: char) -> bool {
    first.is_alphabetic() || matches!(first, '_' | '"' | '`')
}

/// A word, or the names of a column and of the fields within it.
fn name(text: &str) -> Result<(Token, usize)> {
    let (mut name, mut rest) = (String::new(), text);
    loop {
        let quote = rest.chars().next().filter(|first| matches!(first, '"' | '`'));
        let (part, length) = quote.map_or_else(|| Ok(run(rest, &[])), |it| quoted(rest, it))?;
        let is_word = quote.is_none() && rest.len() == text.len();
        name.push_str(&part);
        rest = &rest[length..];
        match rest.strip_prefix('.').filter(|after| after.starts_with(starts_name)) {
            Some(after) => (name, rest) = (name + ".", after),
            None if is_word => return Ok((Token::Word(name), length)),
            None => return Ok((Token::Name(name), text.len() - rest.len())),
        }
    }
}

fn number_or_hex(text: &str) -> Result<Literal> {
    match (text.strip_prefix("0x").or(text.strip_prefix("0X")), text.parse()) {
        (Some(digits), _) => Hex::new(digits).map(Literal::Hex),
        (None, Ok(number)) => Ok(Literal::Number(number)),
        (None, Err(_)) => bail!("{text} is no number; text and dates go in single quotes"),
    }
}

fn run(text: &str, extra: &[char]) -> (String, usize) {
    let ends = |c: char| !(c.is_alphanumeric() || c == '_' || extra.contains(&c));
    let length = text.find(ends).unwrap_or(text.len());
    (text[..length].to_owned(), length)
}

/// Inside quotes, a doubled quote stands for one.
fn quoted(text: &str, quote: char) -> Result<(String, usize)> {
    let (mut content, mut rest) = (String::new(), text);
    loop {
        let Some((part, after)) = rest[1..].split_once(quote) else {
            bail!("no closing quote for: {text}");
        };
        content.push_str(part);
        if !after.starts_with(quote) {
            return Ok((content, text.len() - after.len()));
        }
        content.push(quote);
        rest = after;
    }
}
