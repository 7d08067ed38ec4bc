//! The words of a SQL condition.

use anyhow::{Context, Result, bail};
use vortex_array_core::compute::Comparison;
use vortex_file::Literal;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    /// A keyword or a bare name.
    Word(String),
    /// A name in double quotes or backticks.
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
    let (content, length) = match first {
        '\'' | '"' | '`' => quoted(text, first)?,
        '0'..='9' | '.' | '-' | '+' => run(text, &['.', '-', '+']),
        _ if first.is_alphabetic() || first == '_' => run(text, &[]),
        _ => bail!("unexpected {first:?} at: {text}"),
    };
    let token = match first {
        '\'' => Token::Literal(content.into()),
        '"' | '`' => Token::Name(content),
        '0'..='9' | '.' | '-' | '+' => Token::Literal(number_or_bytes(&content)?),
        _ => Token::Word(content),
    };
    Ok((token, length))
}

fn number_or_bytes(text: &str) -> Result<Literal> {
    if let Some(digits) = text.strip_prefix("0x") {
        let bytes = hex::decode(digits).ok().map(Literal::Bytes);
        return bytes
            .with_context(|| format!("{text} is not two hexadecimal digits for each byte"));
    }
    let number = text.parse().ok().map(Literal::Number);
    number.with_context(|| format!("{text} is no number; text and dates go in single quotes"))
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
        let (part, after) =
            rest[1..].split_once(quote).with_context(|| format!("no closing quote for: {text}"))?;
        content.push_str(part);
        if !after.starts_with(quote) {
            return Ok((content, text.len() - after.len()));
        }
        content.push(quote);
        rest = after;
    }
}
