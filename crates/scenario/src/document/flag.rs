//! Tracks which settings came from which command-line flag, to refuse a flag that has no effect.

use std::fmt;

use rlsim_base::error::{Error, Result, Source, SourceKind, SourceSpan};
use rlsim_base::settings::{ConfigTable, Entry, Node, Value};

/// A command-line flag that gave a scenario some of its settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag(Source);

impl Flag {
    pub(super) fn at(span: &SourceSpan) -> Self {
        Self(span.source().clone())
    }

    /// The flags that some value in `settings` came from.
    pub fn all_in(settings: &ConfigTable) -> Vec<Self> {
        Self::all_where(settings, |_| true)
    }

    /// The flags that a value came from whose dotted path is `wanted`.
    pub fn all_where(settings: &ConfigTable, wanted: impl Fn(&[&str]) -> bool) -> Vec<Self> {
        let mut flags = Vec::new();
        visit(settings, &mut Vec::new(), &mut |path, node| {
            let is_leaf = !matches!(&node.value, Value::Table(it) if !it.entries.is_empty());
            let is_flag = match node.span.source().kind {
                // A SPEC has an effect as long as its layer is there, whichever keys are replaced.
                SourceKind::LayerFlag => matches!(path, ["layer", _]),
                SourceKind::SetFlag | SourceKind::OtherFlag => is_leaf,
                SourceKind::Document => false,
            };
            if is_flag && wanted(path) {
                flags.push(Self::at(&node.span));
            }
        });
        flags
    }

    /// Refuses the first of `given` that is not among the flags `in_use`.
    pub fn check_used(given: &[Self], in_use: &[Self]) -> Result<()> {
        let Some(unused) = given.iter().find(|flag| !in_use.contains(flag)) else { return Ok(()) };
        let help = match unused.0.kind {
            SourceKind::LayerFlag => {
                "each setup picks its `layers`; add this one with --set setup.NAME.layers=..."
            }
            _ => {
                "every setup replaces that key or does not use it, or another flag replaces it; \
                 to change one setup, set setup.NAME.KEY"
            }
        };
        Err(Error::new(format!("{unused} has no effect")).help(help))
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{} {}`", self.0.name, self.0.text)
    }
}

/// Gives `each` every node of `table`, at any depth, with its path.
fn visit<'a>(
    table: &'a ConfigTable,
    path: &mut Vec<&'a str>,
    each: &mut impl FnMut(&[&str], &Node),
) {
    for Entry { key, node, .. } in &table.entries {
        path.push(key);
        each(path, node);
        if let Value::Table(inner) = &node.value {
            visit(inner, path, each);
        }
        path.pop();
    }
}
