//! The words and punctuation of the text form, each with its line.

use std::fmt::Display;

use girih_tile::{Error, Result};

const PUNCTUATION: [char; 9] = ['(', ')', '[', ']', '{', '}', ',', ':', '='];

pub(super) struct Tokens<'a> {
    tokens: Vec<(&'a str, usize)>,
    position: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        for (line, number) in text.lines().zip(1..) {
            // A quoted text ends its line.
            let (code, rest) = line.split_at(line.find(['#', '"']).unwrap_or(line.len()));
            for piece in code.split_whitespace().flat_map(|word| word.split_inclusive(PUNCTUATION)) {
                let (word, mark) = piece.split_at(piece.trim_end_matches(PUNCTUATION).len());
                tokens.extend([word, mark].into_iter().filter(|token| !token.is_empty()).map(|token| (token, number)));
            }
            tokens.extend(rest.starts_with('"').then(|| (rest.trim_end(), number)));
        }
        Self { tokens, position: 0 }
    }

    /// The next token, which is empty at the end of the text.
    pub fn peek(&self) -> &'a str {
        self.tokens.get(self.position).map_or("", |(token, _)| token)
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.position += usize::from(found);
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        self.take(format_args!("`{token}`"), |found| (found == token).then_some(()))
    }

    /// Takes the next token, in which `convert` must find what is `wanted`.
    pub fn take<T>(&mut self, wanted: impl Display, convert: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let token = self.peek();
        self.position += 1;
        convert(token).ok_or_else(|| match token {
            "" => self.error(format_args!("expected {wanted}, found the end of the text")),
            _ => self.error(format_args!("expected {wanted}, found `{token}`")),
        })
    }

    /// An error at the token that was taken last.
    pub fn error(&self, message: impl Display) -> Error {
        let taken = &self.tokens[..self.position.min(self.tokens.len())];
        Error::Value(format!("line {}: {message}", taken.last().map_or(1, |(_, line)| *line)))
    }
}
