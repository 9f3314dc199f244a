//! The labels and amounts that a setup uses. Only these are drawn at random or read from a log.

use std::collections::HashMap;
use std::ops::Index;

use rlsim_base::error::SourceSpan;
use rlsim_base::label::Amount;
use rlsim_base::settings::Located;

/// A label that a setup uses, by its position in each attempt's row of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub usize);

/// The names of the labels and amounts in use, each with the place that first asked for it.
#[derive(Clone, Debug, Default)]
pub(crate) struct UsedLabels {
    pub names: Vec<Located<String>>,
    pub amounts: Vec<Located<String>>,
    /// How many settings have asked for each label.
    pub uses: HashMap<Label, usize>,
}

impl UsedLabels {
    pub fn find(&self, name: &str) -> Option<Label> {
        self.names.iter().position(|known| known.value == name).map(Label)
    }

    /// Records that the setting at `span` uses the label `name`.
    pub fn add(&mut self, name: &str, span: &SourceSpan) -> Label {
        let label = Label(intern(&mut self.names, name, span));
        *self.uses.entry(label).or_default() += 1;
        label
    }

    pub fn add_amount(&mut self, name: &str, span: &SourceSpan) -> Amount {
        Amount::new(intern(&mut self.amounts, name, span))
    }
}

impl Index<Label> for UsedLabels {
    type Output = Located<String>;

    fn index(&self, label: Label) -> &Located<String> {
        &self.names[label.0]
    }
}

/// The position of `name` in `names`, to which it is added if it is new.
fn intern(names: &mut Vec<Located<String>>, name: &str, span: &SourceSpan) -> usize {
    names.iter().position(|known| known.value == name).unwrap_or_else(|| {
        names.push(Located { value: name.to_owned(), span: span.clone() });
        names.len() - 1
    })
}
