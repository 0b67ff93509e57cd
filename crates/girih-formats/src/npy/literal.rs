//! Reads the few kinds of Python literal that a `.npy` header is made of.

use crate::input::excerpt;

/// A failure says what was expected, and what stood there.
pub type Parsed<T> = Result<T, String>;

pub struct Literals<'a> {
    rest: &'a [u8],
}

impl<'a> Literals<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { rest: text }
    }

    /// Passes `token` if it comes next.
    pub fn accept(&mut self, token: &str) -> bool {
        let after = self.rest.trim_ascii_start().strip_prefix(token.as_bytes());
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.rest.trim_ascii().is_empty() { Ok(()) } else { Err(self.unexpected("nothing more")) }
    }

    pub fn string(&mut self) -> Parsed<&'a [u8]> {
        if let [quote @ (b'\'' | b'"'), inside @ ..] = self.rest.trim_ascii_start()
            && let Some(length) = memchr::memchr(*quote, inside)
        {
            self.rest = &inside[length + 1..];
            return Ok(&inside[..length]);
        }
        Err(self.unexpected("a string"))
    }

    pub fn boolean(&mut self) -> Parsed<bool> {
        let value = self.accept("True");
        if value || self.accept("False") { Ok(value) } else { Err(self.unexpected("True or False")) }
    }

    pub fn size(&mut self) -> Parsed<usize> {
        let text = self.rest.trim_ascii_start();
        let (digits, after) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let size = str::from_utf8(digits).ok().and_then(|digits| digits.parse().ok());
        let size = size.ok_or_else(|| self.unexpected("a size that fits in 64 bits"))?;
        // Python 2 marked its long integers.
        self.rest = after.strip_prefix(b"L").unwrap_or(after);
        Ok(size)
    }

    /// Calls `item` for each item between two brackets. A comma may follow the last.
    pub fn sequence(&mut self, open: &str, close: &str, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        self.expect(open)?;
        while !self.accept(close) {
            item(self)?;
            if !self.accept(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn unexpected(&self, expected: &str) -> String {
        format!("the .npy header is damaged: expected {expected}, found {}", excerpt(self.rest.trim_ascii()))
    }
}
