//! Parses nginx's files into a tree of directives, with each `include` replaced by its files.

mod includes;
mod lexer;
mod parser;

use std::rc::Rc;

pub use includes::read_text;
pub use lexer::{Word, has_placeholder};
pub use parser::{parse_file, parse_text};

use rlsim_base::error::Error;

/// A name, its arguments and an optional block. An entry of a `map` is parsed as a directive too.
#[derive(Clone, Debug)]
pub struct Directive {
    pub name: Word,
    pub arguments: Vec<Word>,
    pub block: Option<Vec<Directive>>,
    /// The path of its file, relative to the folder of the main file.
    pub file: Rc<str>,
}

impl Directive {
    /// The name and the arguments.
    pub fn words(&self) -> impl Iterator<Item = &Word> {
        std::iter::once(&self.name).chain(&self.arguments)
    }

    pub fn texts(&self) -> Vec<&str> {
        self.arguments.iter().map(|word| word.text.as_str()).collect()
    }

    pub fn children(&self) -> &[Directive] {
        self.block.as_deref().unwrap_or_default()
    }

    /// Its place as `FILE:LINE`.
    pub fn origin(&self) -> String {
        format!("{}:{}", self.file, self.name.line)
    }

    /// The place and the words as they were written, to quote in a comment.
    pub fn citation(&self) -> Rc<str> {
        let words = Vec::from_iter(self.words().map(|word| word.place.text()));
        format!("{}: {}", self.origin(), words.join(" ")).into()
    }

    /// The error for a directive that does not have the form of `usage`.
    pub fn malformed(&self, usage: &str) -> Error {
        let error = self.name.place.error(format!("this `{}` is malformed", self.name.text));
        error.help(format!("it is written like `{usage}`"))
    }
}
