//! `[label.NAME]`: a label that is derived from others, read before any log is decoded.

pub mod reader;
pub mod table;
pub mod template;
pub mod used;

use std::sync::Arc;

use itertools::Itertools;

use crate::label::table::LabelTable;
use crate::label::template::Template;
use crate::label::used::{Label, UsedLabels};
use crate::selector::{Condition, FilterKeys};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::{CLIENT, Symbol};
use rlsim_base::settings::{Count, Located, Named, OneOrMany};
use rlsim_logs::loose;

settings! {
    pub(crate) struct LabelKeys {
        /// A CSV file to look the value up in, relative to the scenario. Its first column is named
        /// after the label to look up, such as api_key. The column with this label's name has the
        /// values.
        pub file: Option<Located<String>>,
        /// Rules for the requests that get no value from the file. The first rule that matches
        /// gives the value.
        pub rules: OneOrMany<RuleKeys>,
        /// Turns a value that is an address into its network: the prefix lengths for IPv4 and IPv6,
        /// such as [24, 64].
        pub ip_prefix: Option<(Count<0, 32>, Count<0, 128>)>,
        /// Prints a note if any logged requests have this label: their number, followed by this
        /// text.
        pub note: Option<String>,
    }
}

settings! {
    pub(crate) struct RuleKeys {
        /// The labels that a request must match, written as in a layer. Default: every request.
        r#match: FilterKeys,
        /// The rule skips a request that matches all of these labels.
        except: FilterKeys,
        /// The label's value. "{path}" inserts another label, and "{1}" or "{name}" inserts a group
        /// of the rule's regular expression. With "", the request does not get the label.
        value: Located<String>,
    }
}

impl LabelKeys {
    /// The definition of the label called `name`. A label from a table is also found in another
    /// letter case or punctuation, as a log's fields are.
    pub(crate) fn find<'a>(
        all: &'a Named<Self>,
        name: &str,
    ) -> Option<&'a (Located<String>, Self)> {
        let mut columns = all.iter().filter(|(_, keys)| keys.file.is_some() && name != CLIENT);
        all.get(name).or_else(|| columns.find(|(known, _)| loose(known) == loose(name)))
    }
}

#[derive(Debug)]
pub(crate) struct LabelRule {
    pub matches: Vec<Condition>,
    pub except: Vec<Condition>,
    pub value: Located<Template>,
}

impl LabelRule {
    pub fn read(keys: &RuleKeys, labels: &mut UsedLabels) -> Result<Self> {
        let matches = Condition::read_all(&keys.r#match, labels)?;
        let value = Template::read(&keys.value, &matches, labels)?;
        let value = Located { value, span: keys.value.span.clone() };
        Ok(Self { matches, except: Condition::read_all(&keys.except, labels)?, value })
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.matches.iter().chain(&self.except)
    }

    /// The labels that the rule's value is built from.
    pub fn value_inputs(&self) -> Vec<Label> {
        self.value.inputs(&self.matches)
    }
}

/// The column of a table that holds a label's values.
#[derive(Debug)]
pub(crate) struct TableColumn {
    pub table: Arc<LabelTable>,
    pub column: usize,
    /// The label by which rows are looked up.
    pub key: Label,
}

/// Where a value of a derived label was written.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ValueOrigin {
    Row(u32),
    Rule(u32),
}

/// A derived label that a setup uses.
#[derive(Debug)]
pub(crate) struct DerivedLabel {
    pub label: Label,
    pub span: SourceSpan,
    pub table: Option<TableColumn>,
    pub rules: Vec<LabelRule>,
    pub ip_prefix: Option<(u8, u8)>,
    pub note: Option<String>,
    /// Every value that the label can take, sorted by symbol. It is empty until the setup is bound.
    pub values: Vec<(Symbol, ValueOrigin)>,
}

impl DerivedLabel {
    /// The labels that this one is directly derived from, without repeats.
    pub fn inputs(&self) -> Vec<Label> {
        let of_rule = |rule: &LabelRule| {
            rule.conditions().map(|it| it.label).chain(rule.value_inputs()).collect_vec()
        };
        let key = self.table.iter().map(|table| table.key);
        key.chain(self.rules.iter().flat_map(of_rule)).unique().collect()
    }
}
