//! Splits a file into words and punctuation, as nginx does.

use rlsim_base::error::{Error, Result, SourceSpan};

/// The marks around a template's placeholders and statements.
const PLACEHOLDER_MARKS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("<%", "%>")];

/// A directive's name or one of its arguments.
#[derive(Clone, Debug)]
pub struct Word {
    /// The text without quotes and escapes.
    pub text: String,
    pub place: SourceSpan,
    pub line: usize,
}

impl Word {
    /// The error for a word with a placeholder that a template engine should have replaced.
    pub fn placeholder_error(&self) -> Error {
        let error = self.place.error(format!("`{}` has a template's placeholder", self.text));
        error.help("give the rendered file, such as the output of `nginx -T` on the server")
    }

    /// The error for a word that is not `expected`, perhaps because it is a placeholder.
    pub fn unexpected(&self, expected: &str) -> Error {
        if has_placeholder(&self.text) {
            return self.placeholder_error();
        }
        self.place.error(format!("expected {expected}, found `{}`", self.text))
    }
}

/// Whether `text` has something like `{{ rate }}`, `<%= rate %>`, `${RATE}` or `__RATE__`.
/// By convention nginx's own variables are in lower case, and those of the environment are not.
pub fn has_placeholder(text: &str) -> bool {
    let is_capitals = |rest: &str| {
        let mut name = rest.chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '_');
        name.next().is_some_and(|c| c.is_ascii_uppercase()) && name.all(|c| !c.is_ascii_lowercase())
    };
    has_template_marks(text)
        || text.split('$').skip(1).any(|rest| is_capitals(rest.trim_start_matches('{')))
        || text.split("__").count() > 2 && text.split("__").nth(1).is_some_and(is_capitals)
}

/// Whether `text` has a pair of the marks that only template languages use.
pub fn has_template_marks(text: &str) -> bool {
    let has = |(open, close)| text.split_once(open).is_some_and(|(_, rest)| rest.contains(close));
    PLACEHOLDER_MARKS.into_iter().any(has)
}

#[derive(Debug)]
pub enum Token {
    Word(Word),
    Semicolon(SourceSpan),
    Open(SourceSpan),
    Close(SourceSpan),
    End,
}

pub struct Lexer<'a> {
    file: &'a SourceSpan,
    at: usize,
    line: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(file: &'a SourceSpan) -> Self {
        Self { file, at: 0, line: 1 }
    }

    fn rest(&self) -> &'a str {
        &self.file.text()[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn advance(&mut self, bytes: usize) {
        self.line += self.rest()[..bytes].matches('\n').count();
        self.at += bytes;
    }

    fn take(&mut self) -> Option<char> {
        self.peek().inspect(|c| self.advance(c.len_utf8()))
    }

    /// Moves past the next `end`, or to the end of the file.
    fn skip_past(&mut self, end: &str) {
        self.advance(self.rest().find(end).map_or(self.rest().len(), |at| at + end.len()));
    }

    pub fn next_token(&mut self) -> Result<Token> {
        while let Some(c @ (' ' | '\t' | '\r' | '\n' | '#')) = self.peek() {
            if c == '#' { self.skip_past("\n") } else { self.advance(1) }
        }
        let punctuation = match self.peek() {
            None => return Ok(Token::End),
            Some(';') => Token::Semicolon,
            Some('{') if self.placeholder_length().is_none() => Token::Open,
            Some('}') => Token::Close,
            Some(_) => return self.word().map(Token::Word),
        };
        self.advance(1);
        Ok(punctuation(self.file.part(self.at - 1..self.at)))
    }

    /// The length of the placeholder that starts here, which may hold spaces and braces.
    fn placeholder_length(&self) -> Option<usize> {
        const MAX_LENGTH: usize = 500;
        let rest = self.rest();
        let (_, close) = PLACEHOLDER_MARKS.iter().find(|(open, _)| rest.starts_with(open))?;
        rest[..rest.floor_char_boundary(MAX_LENGTH)].find(close).map(|at| at + close.len())
    }

    fn word(&mut self) -> Result<Word> {
        let (start, line) = (self.at, self.line);
        let quote = self.peek().filter(|c| matches!(c, '"' | '\''));
        self.advance(usize::from(quote.is_some()));
        let mut text = String::new();
        loop {
            if let Some(length) = self.placeholder_length().filter(|_| quote.is_none()) {
                text += &self.rest()[..length];
                self.advance(length);
                continue;
            }
            match (self.peek(), quote) {
                (None, Some(_)) => {
                    return Err(self.file.part(start..start + 1).error("this quote is not closed"));
                }
                (Some('{'), None) if text.ends_with('$') => {}
                (None | Some(' ' | '\t' | '\r' | '\n' | ';' | '{'), None) => break,
                _ => {}
            }
            match self.take() {
                closing if closing == quote => break,
                Some('\\') => match self.take() {
                    Some(escaped @ ('"' | '\'' | '\\')) => text.push(escaped),
                    Some('t') => text.push('\t'),
                    Some('r') => text.push('\r'),
                    Some('n') => text.push('\n'),
                    other => text.extend(['\\'].into_iter().chain(other)),
                },
                other => text.extend(other),
            }
        }
        Ok(Word { text, place: self.file.part(start..self.at), line })
    }

    /// Skips the Lua code after the brace `open`, up to and including the closing brace.
    pub fn skip_lua(&mut self, open: &SourceSpan) -> Result<()> {
        let mut depth = 1;
        while depth > 0 {
            let is_comment = self.rest().starts_with("--");
            self.advance(if is_comment { 2 } else { 0 });
            let level = self.rest().strip_prefix('[').and_then(|rest| {
                let after = rest.trim_start_matches('=');
                after.starts_with('[').then(|| rest.len() - after.len())
            });
            match level {
                Some(level) => self.skip_past(&format!("]{}]", "=".repeat(level))),
                None if is_comment => self.skip_past("\n"),
                None => match self.take() {
                    None => return Err(open.error("this block is not closed")),
                    Some('{') => depth += 1,
                    Some('}') => depth -= 1,
                    Some(quote @ ('"' | '\'')) => self.skip_lua_string(quote),
                    Some(_) => {}
                },
            }
        }
        Ok(())
    }

    fn skip_lua_string(&mut self, quote: char) {
        while let Some(c) = self.take().filter(|&c| c != quote && c != '\n') {
            if c == '\\' {
                self.take();
            }
        }
    }
}
