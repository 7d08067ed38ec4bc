//! Keeps text from steering a terminal.

use std::fmt::Display;

/// Whether a character is a control, or reorders the text around it.
pub fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with whatever [steers a terminal](steers_terminal) spelt out, as in `\u{1b}`.
pub fn escaped(text: impl Display) -> String {
    respelt(&text.to_string(), |character| character.escape_default().to_string())
}

/// The same JSON, with whatever [steers a terminal](steers_terminal) escaped.
pub fn escaped_json(json: &str) -> String {
    respelt(json, |character| match character {
        '\n' => character.into(),
        _ => format!("\\u{:04x}", u32::from(character)),
    })
}

fn respelt(text: &str, spell: impl Fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) {
            safe.push_str(&spell(character));
        } else {
            safe.push(character);
        }
    }
    safe
}
