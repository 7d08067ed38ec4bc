//! Patterns of SQL's `LIKE`.

use memchr::memmem::Finder;
use vortex_array_core::{Result, bail};

/// A pattern, as the pieces between its `%` signs. There is at least one.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(Vec<Piece>);

/// Text that `_` signs interrupt: its `head`, and the text after each of those signs.
#[derive(Clone, Debug)]
struct Piece {
    head: Finder<'static>,
    rest: Vec<Vec<u8>>,
    characters: usize,
}

impl Pattern {
    pub(super) fn new(pattern: &str) -> Result<Self> {
        let (mut pieces, mut texts, mut text) = (Vec::new(), Vec::new(), String::new());
        let mut characters = pattern.chars();
        loop {
            match characters.next() {
                Some('\\') => match characters.next() {
                    Some(escaped) => text.push(escaped),
                    None => {
                        bail!("the pattern {pattern:?} ends in a backslash, which escapes nothing")
                    }
                },
                sign @ (None | Some('%' | '_')) => {
                    texts.push(std::mem::take(&mut text));
                    if sign != Some('_') {
                        pieces.push(Piece::new(std::mem::take(&mut texts)));
                    }
                    if sign.is_none() {
                        return Ok(Self(pieces));
                    }
                }
                Some(other) => text.push(other),
            }
        }
    }

    /// What every match starts with.
    pub(super) fn prefix(&self) -> &[u8] {
        self.0[0].head.needle()
    }

    /// The first and the last piece are tied to the ends. For each other one the leftmost place is
    /// as good as any, so nothing is tried twice.
    pub(super) fn matches(&self, text: &[u8]) -> bool {
        let Some(text) = self.0[0].strip_from(text) else { return false };
        let [_, middle @ .., last] = &self.0[..] else { return text.is_empty() };
        let rest = middle.iter().try_fold(text, |text, piece| piece.after_first_in(text));
        rest.is_some_and(|rest| last.ends(rest))
    }
}

impl Piece {
    fn new(texts: Vec<String>) -> Self {
        let characters = texts.iter().map(|text| text.chars().count() + 1).sum::<usize>() - 1;
        let mut texts = texts.into_iter().map(String::into_bytes);
        let head = Finder::new(&texts.next().unwrap_or_default()).into_owned();
        Self { head, rest: texts.collect(), characters }
    }

    /// What follows the piece, if the text starts with it.
    fn strip_from<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let text = text.strip_prefix(self.head.needle())?;
        self.rest.iter().try_fold(text, |text, next| after_character(text)?.strip_prefix(&next[..]))
    }

    fn after_first_in<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.head.find(text)?..];
            match self.strip_from(text) {
                Some(rest) => return Some(rest),
                None => text = after_character(text)?,
            }
        }
    }

    fn ends(&self, text: &[u8]) -> bool {
        if self.rest.is_empty() {
            return text.ends_with(self.head.needle());
        }
        let mut starts = (0..text.len()).rev().filter(|&at| !is_continuation(text[at]));
        starts.nth(self.characters - 1).is_some_and(|at| self.strip_from(&text[at..]).is_some())
    }
}

fn after_character(text: &[u8]) -> Option<&[u8]> {
    let rest = text.get(1..)?;
    Some(&rest[rest.iter().take_while(|&&byte| is_continuation(byte)).count()..])
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match (pattern, text) {
            ([], _) => text.is_empty(),
            (['%', rest @ ..], _) => (0..=text.len()).any(|at| by_definition(rest, &text[at..])),
            ([wanted, rest @ ..], [found, text @ ..]) => {
                (*wanted == '_' || wanted == found) && by_definition(rest, text)
            }
            _ => false,
        }
    }

    fn words(letters: &str, longest: usize) -> Vec<Vec<char>> {
        let of_length = |len| (0..len).map(|_| letters.chars()).multi_cartesian_product();
        (0..=longest).flat_map(of_length).collect()
    }

    #[test]
    fn all_short_patterns_match_by_the_definition() {
        let texts = words("aé", 5);
        for pattern in words("aé%_", 5) {
            let compiled = Pattern::new(&String::from_iter(&pattern)).unwrap();
            for text in &texts {
                let found = compiled.matches(String::from_iter(text).as_bytes());
                assert_eq!(found, by_definition(&pattern, text), "{pattern:?} {text:?}");
            }
        }
    }

    #[test]
    fn a_backslash_escapes() {
        let pattern = Pattern::new(r"5\%\_\\%").unwrap();
        assert!(pattern.matches(br"5%_\ off") && !pattern.matches(br"50a\ off"));
        assert!(Pattern::new(r"a\").is_err());
    }
}
