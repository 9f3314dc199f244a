//! nginx's syntax: from files to a tree of directives, with every `include` in its place.

mod includes;
mod lexer;
mod parser;

use std::rc::Rc;

pub use includes::read_text;
pub use lexer::{Word, has_placeholder};
pub use parser::{parse_file, parse_text};

use rlsim_base::error::Error;

/// A name with its arguments, and perhaps a block. An entry of a `map` is one too.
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

    /// The texts of the arguments.
    pub fn texts(&self) -> Vec<&str> {
        self.arguments.iter().map(|word| word.text.as_str()).collect()
    }

    /// The directives in its block.
    pub fn children(&self) -> &[Directive] {
        self.block.as_deref().unwrap_or_default()
    }

    /// Its place as `FILE:LINE`.
    pub fn origin(&self) -> String {
        format!("{}:{}", self.file, self.name.line)
    }

    /// Its place and its words as they were written, for a comment.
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
