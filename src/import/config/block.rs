//! The contents of a `server`, a `location`, an `if` or a `limit_except`.

use std::rc::Rc;

use super::arguments::{expression, literal};
use super::inherited::Inherited;
use super::limits::LimitKind;
use super::script::{IfTest, Statement};
use crate::import::labels::Expression;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

/// The directives that hand a request to a backend.
const BACKENDS: [&str; 6] =
    ["proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass", "grpc_pass", "memcached_pass"];

#[derive(Debug, Default)]
pub struct ConfigBlock {
    pub settings: Inherited,
    pub steps: Vec<Statement>,
    /// The directive that makes the response. Without one, a file is served.
    pub handler: Option<Word>,
    /// The files of `try_files`, and last its fallback.
    pub try_files: Option<(Vec<Word>, Rc<str>)>,
    pub locations: Vec<Location>,
    /// The block of each `if`. nginx uses the last one whose condition holds in place of this
    /// block.
    pub ifs: Vec<ConfigBlock>,
    /// The methods that `limit_except` lists, and the block that nginx uses for all other methods.
    pub limit_except: Option<(Vec<String>, Box<ConfigBlock>)>,
}

#[derive(Debug)]
pub struct Location {
    pub kind: LocationKind,
    pub block: ConfigBlock,
    pub origin: String,
    pub citation: Rc<str>,
}

#[derive(Debug)]
pub enum LocationKind {
    Exact(String),
    Prefix(String),
    /// A prefix after `^~`. No regular expression is tried after it.
    FinalPrefix(String),
    Regex(Expression),
    Named(String),
}

impl ConfigBlock {
    /// Reads a block that inherits the settings `outer`. `prefix` is the path of its location.
    pub fn read(directives: &[Directive], outer: &Inherited, prefix: Option<&str>) -> Result<Self> {
        let settings = outer.overridden(directives, prefix)?;
        let handler = directives.iter().map(|it| &it.name).rfind(|name| is_handler(&name.text));
        let mut block = Self { settings, handler: handler.cloned(), ..Self::default() };
        for directive in directives {
            match directive.name.text.as_str() {
                "location" => block.locations.push(Location::read(directive, &block)?),
                "if" => {
                    let (check, is_negated) = IfTest::read(directive)?;
                    let mut inner = block.variant(directive)?;
                    let (steps, citation) = (inner.steps.split_off(0), directive.citation());
                    let index = block.ifs.len();
                    block.steps.push(Statement::If { check, is_negated, steps, index, citation });
                    block.ifs.push(inner);
                }
                "limit_except" => {
                    let methods = directive.arguments.iter().map(literal);
                    let methods = methods.map(|it| it.map(str::to_ascii_uppercase));
                    let mut methods: Vec<_> = methods.collect::<Result<_>>()?;
                    methods.extend(methods.contains(&"GET".into()).then(|| "HEAD".into()));
                    block.limit_except = Some((methods, block.variant(directive)?.into()));
                }
                "try_files" if directive.arguments.len() < 2 => {
                    return Err(directive.malformed("try_files $uri /index.php;"));
                }
                "try_files" => {
                    block.try_files = Some((directive.arguments.clone(), directive.citation()));
                }
                _ => block.steps.extend(Statement::read(directive)?),
            }
        }
        Ok(block)
    }

    /// Reads an `if` or a `limit_except` inside this block. It inherits the handler, but not
    /// `try_files`.
    fn variant(&self, directive: &Directive) -> Result<Self> {
        let misplaced = ["if", "location", "limit_except", "try_files", "limit_req", "limit_conn"];
        let mut names = directive.children().iter().map(|it| &it.name);
        if let Some(inner) = names.find(|name| misplaced.contains(&&*name.text)) {
            let (name, outer) = (&inner.text, &directive.name.text);
            return Err(inner.place.error(format!("nginx does not allow `{name}` in `{outer}`")));
        }
        let inner = Self::read(directive.children(), &self.settings, None)?;
        Ok(Self { handler: inner.handler.or(self.handler.clone()), ..inner })
    }

    pub fn has_backend(&self) -> bool {
        self.handler.as_ref().is_some_and(|name| BACKENDS.contains(&name.text.as_str()))
    }

    /// Whether this block or any location inside it has a limit of `kind`.
    pub fn has_limits(&self, kind: LimitKind) -> bool {
        !self.settings.limits(kind).list.is_empty()
            || self.locations.iter().any(|location| location.block.has_limits(kind))
    }
}

/// Whether the handler `name` is a Lua, JavaScript or Perl program, which could redirect a request.
pub fn is_content_program(name: &str) -> bool {
    name.starts_with("content_by_lua") || ["js_content", "perl"].contains(&name)
}

fn is_handler(name: &str) -> bool {
    BACKENDS.contains(&name)
        || is_content_program(name)
        || ["stub_status", "empty_gif", "echo"].contains(&name)
}

impl Location {
    fn read(directive: &Directive, outer: &ConfigBlock) -> Result<Self> {
        let malformed = || directive.malformed("location /api/ { ... }");
        let (modifier, word, text) = match &directive.arguments[..] {
            _ if directive.block.is_none() => return Err(malformed()),
            [modifier, word] => (modifier.text.as_str(), word, word.text.as_str()),
            [word] => {
                let modifier =
                    ["=", "^~", "~*", "~"].into_iter().find(|it| word.text.starts_with(it));
                (modifier.unwrap_or(""), word, &word.text[modifier.map_or(0, str::len)..])
            }
            _ => return Err(malformed()),
        };
        literal(word)?;
        let kind = match modifier {
            "=" => LocationKind::Exact(text.to_owned()),
            "" if text.starts_with('@') => LocationKind::Named(text.to_owned()),
            "" => LocationKind::Prefix(text.to_owned()),
            "^~" => LocationKind::FinalPrefix(text.to_owned()),
            "~" | "~*" => LocationKind::Regex(expression(word, text, modifier == "~*")?),
            _ => return Err(malformed()),
        };
        let mut children = directive.children().iter();
        if let Some(real_ip) = children.find(|it| it.name.text.contains("real_ip")) {
            let error = real_ip.name.place.error("realip inside a location cannot be simulated");
            return Err(error.help("move it to the `server` block"));
        }
        let prefix = (!matches!(kind, LocationKind::Regex(_))).then_some(text);
        let block = ConfigBlock::read(directive.children(), &outer.settings, prefix)?;
        Ok(Self { kind, block, origin: directive.origin(), citation: directive.citation() })
    }
}
