//! Builds the tree of directives, and follows `include`.

use std::path::{Path, PathBuf};

use super::Directive;
use super::includes::{File, FileTree};
use super::lexer::{Lexer, Token, Word, has_template_marks};
use rlsim_base::error::{Result, SourceSpan};

/// How deep blocks and includes may be nested, together.
const MAX_DEPTH: usize = 32;
/// How many words a configuration may have, counting a file each time that it is included.
const MAX_WORDS: usize = 2_000_000;
/// How many bytes a configuration may have, counted in the same way.
const MAX_BYTES: usize = 64 << 20;
/// Blocks that cannot affect an HTTP limit. Their includes are not read, and so may be missing.
const UNRELATED_BLOCKS: [&str; 6] = ["events", "stream", "mail", "rtmp", "types", "upstream"];

/// The directives of the file at `path`, which may be the output of `nginx -T`.
pub fn parse_file(path: &Path) -> Result<Vec<Directive>> {
    let (tree, main) = FileTree::open(path)?;
    Parser { tree, ..Parser::default() }.file(main, 0)
}

/// The directives of `text`, which must have no `include`.
pub fn parse_text(name: &str, text: &str) -> Result<Vec<Directive>> {
    let file = File { path: name.into(), name: name.into(), text: SourceSpan::of(name, text) };
    Parser::default().file(file, 0)
}

#[derive(Default)]
struct Parser {
    tree: FileTree,
    /// The files that are being read, the outermost first.
    open: Vec<PathBuf>,
    words: usize,
    bytes: usize,
    /// Whether the parser is inside one of [`UNRELATED_BLOCKS`].
    is_unrelated: bool,
}

impl Parser {
    fn file(&mut self, file: File, depth: usize) -> Result<Vec<Directive>> {
        self.open.push(file.path.clone());
        let directives = self.block(&mut Lexer::new(&file.text), &file, None, depth)?;
        self.open.pop();
        Ok(directives)
    }

    /// Parses up to the brace that closes `open`, or to the end of the file if `open` is `None`.
    fn block(
        &mut self,
        lexer: &mut Lexer<'_>,
        file: &File,
        open: Option<&SourceSpan>,
        depth: usize,
    ) -> Result<Vec<Directive>> {
        let (mut directives, mut words) = (Vec::new(), Vec::<Word>::new());
        loop {
            let block = match (lexer.next_token()?, words.first()) {
                (Token::Word(word), first) => {
                    self.check(&word, first.is_none(), depth)?;
                    words.push(word);
                    continue;
                }
                (Token::Semicolon(_), Some(_)) => None,
                (Token::Open(brace), Some(name)) if name.text.ends_with("_by_lua_block") => {
                    lexer.skip_lua(&brace)?;
                    Some(Vec::new())
                }
                (Token::Open(brace), Some(name)) => {
                    let outer = self.is_unrelated;
                    self.is_unrelated |= UNRELATED_BLOCKS.contains(&name.text.as_str());
                    let inner = self.block(lexer, file, Some(&brace), depth + 1)?;
                    self.is_unrelated = outer;
                    Some(inner)
                }
                (Token::Close(_) | Token::End, Some(name)) => {
                    return Err(name.place.error(format!("`{}` does not end in `;`", name.text)));
                }
                (Token::Close(_), None) if open.is_some() => return Ok(directives),
                (Token::End, None) => {
                    return open
                        .map_or(Ok(directives), |it| Err(it.error("this block is not closed")));
                }
                (Token::Semicolon(place) | Token::Open(place) | Token::Close(place), None) => {
                    return Err(place.error(format!("unexpected `{}`", place.text())));
                }
            };
            let name = words.remove(0);
            let (arguments, file) = (words.split_off(0), file.name.clone());
            let directive = Directive { name, arguments, block, file };
            if directive.name.text == "include" && !self.is_unrelated {
                directives.extend(self.include(&directive, depth + 1)?);
            } else {
                directives.push(directive);
            }
        }
    }

    fn check(&mut self, word: &Word, is_name: bool, depth: usize) -> Result<()> {
        self.words += 1;
        if self.words > MAX_WORDS {
            return Err(word.place.error("the configuration is over the limit of 2,000,000 words"));
        }
        if depth > MAX_DEPTH {
            let message = format!("blocks and includes are nested more than {MAX_DEPTH} deep");
            return Err(word.place.error(message));
        }
        // A placeholder in place of a name may stand for any directives.
        if is_name && has_template_marks(&word.text) && !self.is_unrelated {
            return Err(word.placeholder_error());
        }
        Ok(())
    }

    fn include(&mut self, include: &Directive, depth: usize) -> Result<Vec<Directive>> {
        let ([pattern], None) = (&include.arguments[..], &include.block) else {
            return Err(include.malformed("include sites-enabled/*;"));
        };
        let mut directives = Vec::new();
        for file in self.tree.find(pattern)? {
            if self.open.contains(&file.path) {
                let message = format!("this include loops: {} includes itself", file.name);
                return Err(pattern.place.error(message).help("remove it, or narrow its pattern"));
            }
            // Finding a file takes time even if it is empty, so each counts as 1 KiB at least.
            self.bytes += file.text.text().len().max(1024);
            if self.bytes > MAX_BYTES {
                return Err(pattern.place.error("the included files are over the limit of 64 MiB"));
            }
            directives.extend(self.file(file, depth)?);
        }
        Ok(directives)
    }
}
