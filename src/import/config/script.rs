//! The directives of the rewrite module, which run in the order written.

use std::rc::Rc;

use super::arguments::{ComplexValue, expression, variable_name};
use crate::import::labels::Expression;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

#[derive(Debug)]
pub enum Statement {
    Set {
        variable: String,
        value: ComplexValue,
    },
    /// `index` is the position of its block in the `ifs` of the block around it.
    If {
        check: IfTest,
        is_negated: bool,
        steps: Vec<Statement>,
        index: usize,
        citation: Rc<str>,
    },
    Rewrite(Rewrite),
    /// `status` is `None` if no `error_page` can catch the response.
    Return {
        status: Option<u16>,
        citation: Rc<str>,
    },
    Break,
}

/// The condition of an `if`.
#[derive(Debug)]
pub enum IfTest {
    /// The value is neither empty nor `0`.
    IsTrue(ComplexValue),
    Equals(ComplexValue, ComplexValue),
    Matches(ComplexValue, Expression),
    File(ComplexValue, FileCheck),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileCheck {
    File,
    Directory,
    Either,
}

#[derive(Debug)]
pub struct Rewrite {
    pub expression: Expression,
    pub path: ComplexValue,
    /// The new query, which nginx puts before the old one.
    pub arguments: Option<ComplexValue>,
    pub keeps_arguments: bool,
    pub flag: RewriteFlag,
    pub citation: Rc<str>,
}

/// What follows a rewrite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RewriteFlag {
    NextStep,
    Last,
    Break,
    /// The client is sent elsewhere, with this status.
    Redirect(u16),
}

impl Statement {
    /// Parses `directive` if it belongs to the rewrite module. `if` is left to the block.
    pub fn read(directive: &Directive) -> Result<Option<Self>> {
        let citation = || directive.citation();
        Ok(Some(match (directive.name.text.as_str(), &directive.arguments[..]) {
            ("set", [variable, value]) => {
                Self::Set { variable: variable_name(variable)?, value: ComplexValue::new(value) }
            }
            ("set", _) => return Err(directive.malformed("set $name value;")),
            ("rewrite", _) => Self::Rewrite(Rewrite::read(directive)?),
            ("return", [first, rest @ ..]) if rest.len() < 2 => {
                let status = first.text.parse().unwrap_or(302);
                // An `error_page` does not replace a response that has a text of its own.
                let has_text = rest.iter().any(|text| !text.text.is_empty());
                let is_redirect = matches!(status, 301..=303 | 307 | 308);
                let is_caught = is_redirect || !has_text && status >= 400 && status != 444;
                Self::Return { status: is_caught.then_some(status), citation: citation() }
            }
            ("return", _) => return Err(directive.malformed("return 403;")),
            ("break", _) => Self::Break,
            _ => return Ok(None),
        }))
    }
}

impl Rewrite {
    fn read(directive: &Directive) -> Result<Self> {
        let (source, target, flag) = match &directive.arguments[..] {
            [source, target] => (source, target, None),
            [source, target, flag] => (source, target, Some(flag)),
            _ => return Err(directive.malformed("rewrite ^/old/(.*) /new/$1 last;")),
        };
        let is_url =
            ["http://", "https://", "$scheme"].iter().any(|it| target.text.starts_with(it));
        let flag = match flag.map(|word| (word.text.as_str(), word)) {
            Some(("permanent", _)) => RewriteFlag::Redirect(301),
            Some(("redirect", _)) => RewriteFlag::Redirect(302),
            None | Some(("last" | "break", _)) if is_url => RewriteFlag::Redirect(302),
            None => RewriteFlag::NextStep,
            Some(("last", _)) => RewriteFlag::Last,
            Some(("break", _)) => RewriteFlag::Break,
            Some((_, word)) => {
                return Err(word.unexpected("`last`, `break`, `redirect` or `permanent`"));
            }
        };
        let text = target.text.strip_suffix('?').unwrap_or(&target.text);
        let (path, arguments) = text.split_once('?').map_or((text, None), |(a, b)| (a, Some(b)));
        Ok(Self {
            expression: expression(source, &source.text, false)?,
            path: ComplexValue::of_part(target, path),
            arguments: arguments.map(|text| ComplexValue::of_part(target, text)),
            keeps_arguments: !target.text.ends_with('?'),
            flag,
            citation: directive.citation(),
        })
    }
}

impl IfTest {
    /// The condition of the `if` in `directive`, and whether it is negated.
    pub fn read(directive: &Directive) -> Result<(Self, bool)> {
        let malformed = || directive.malformed("if ($request_method = POST) { ... }");
        let words = without_parentheses(&directive.arguments).ok_or_else(malformed)?;
        let (operator, operands) = match &words[..] {
            [value] => return Ok((Self::IsTrue(ComplexValue::new(value)), false)),
            [operator, name] => (operator, (name, name)),
            [left, operator, right] => (operator, (left, right)),
            _ => return Err(malformed()),
        };
        let (left, right) = (ComplexValue::new(operands.0), operands.1);
        let check = match (operator.text.trim_start_matches('!'), words.len()) {
            ("=", 3) => Self::Equals(left, ComplexValue::new(right)),
            ("~", 3) => Self::Matches(left, expression(right, &right.text, false)?),
            ("~*", 3) => Self::Matches(left, expression(right, &right.text, true)?),
            ("-f" | "-x", 2) => Self::File(left, FileCheck::File),
            ("-d", 2) => Self::File(left, FileCheck::Directory),
            ("-e", 2) => Self::File(left, FileCheck::Either),
            _ => return Err(malformed()),
        };
        Ok((check, operator.text.starts_with('!')))
    }
}

/// `words` without the parentheses around them, which may be words of their own.
fn without_parentheses(words: &[Word]) -> Option<Vec<Word>> {
    let mut words = words.to_vec();
    words.first_mut().filter(|it| it.text.starts_with('('))?.text.remove(0);
    words.drain(..usize::from(words[0].text.is_empty()));
    words.last_mut()?.text.pop().filter(|&last| last == ')')?;
    words.pop_if(|last| last.text.is_empty());
    Some(words)
}
