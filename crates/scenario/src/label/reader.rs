//! Finds the derived labels that a setup uses, and puts them in the order of their dependencies.

use itertools::Itertools;

use crate::input::files::Files;
use crate::label::used::{Label, UsedLabels};
use crate::label::{DerivedLabel, LabelKeys, LabelRule, TableColumn};
use crate::size::{self, MAX_LABELS};
use crate::traffic::{UnresolvedClass, refuse_reserved};
use rlsim_base::error::Result;
use rlsim_base::label::{CLIENT, ENDPOINT, HOST, IP, PATH, REQUEST_URI};
use rlsim_base::settings::{Located, Named, OneOrMany};
use rlsim_logs::loose;

/// The most rules of one label. Their index grows with the square of their number.
const MAX_RULES: usize = 10_000;

/// Reads the definitions of a setup's labels.
pub(crate) struct LabelReader<'a> {
    pub definitions: &'a Named<LabelKeys>,
    pub classes: &'a [UnresolvedClass],
    pub files: Files<'a>,
}

impl LabelReader<'_> {
    /// The derived labels among `labels`, each after the labels that it is derived from. Those
    /// inputs are added to `labels`. A definition that nothing uses is checked, but not returned.
    pub fn read(&self, labels: &mut UsedLabels) -> Result<Vec<DerivedLabel>> {
        for name in labels.amounts.clone() {
            // A label whose values are numbers can serve as an amount.
            let is_declared = self.classes.iter().any(|class| class.declared(&name).is_some());
            if is_declared || LabelKeys::find(self.definitions, &name).is_some() {
                labels.add(&name, &name.span);
            }
        }
        for (name, _) in self.definitions.iter().filter(|(_, keys)| keys.note.is_some()) {
            labels.add(name, &name.span);
        }
        let mut derived = Vec::new();
        for label in (0..labels.names.len()).map(Label) {
            self.visit(label, labels, &mut Vec::new(), &mut derived)?;
        }
        let (used, mut all_labels) = (derived.len(), labels.clone());
        for (name, _) in &self.definitions.0 {
            refuse_reserved(name)?;
            let label = all_labels.add(name, &name.span);
            self.visit(label, &mut all_labels, &mut Vec::new(), &mut derived)?;
        }
        derived.truncate(used);
        Ok(derived)
    }

    /// If `label` is derived, adds its inputs and then the label itself to `derived`. `path` has
    /// the labels that are being visited, which reveals a cycle.
    fn visit(
        &self,
        label: Label,
        labels: &mut UsedLabels,
        path: &mut Vec<Label>,
        derived: &mut Vec<DerivedLabel>,
    ) -> Result<()> {
        let is_new = derived.iter().all(|known| known.label != label);
        let definition = LabelKeys::find(self.definitions, &labels[label]).filter(|_| is_new);
        let Some((name, keys)) = definition else { return Ok(()) };
        if let Some(start) = path.iter().position(|&waiting| waiting == label) {
            let circle = path[start + 1..].iter().map(|&it| format!("`{}`", labels[it].value));
            let message = match circle.format(" and ").to_string() {
                others if others.is_empty() => format!("`{}` derives from itself", name.value),
                others => format!("`{}` and {others} derive from each other", name.value),
            };
            let help = "a derived label replaces any other label with the same name, so give it a new name";
            return Err(name.error(message).help(help));
        }
        let new = self.read_one(label, name, keys, labels)?;
        size::check(labels.names.len(), MAX_LABELS, "the setup uses more labels", &name.span)?;
        path.push(label);
        new.inputs().into_iter().try_for_each(|input| self.visit(input, labels, path, derived))?;
        path.pop();
        derived.push(new);
        Ok(())
    }

    fn read_one(
        &self,
        label: Label,
        name: &Located<String>,
        LabelKeys { file, rules: OneOrMany(rules), ip_prefix, note }: &LabelKeys,
        labels: &mut UsedLabels,
    ) -> Result<DerivedLabel> {
        if file.is_none() && rules.is_empty() {
            return Err(name.error("a derived label needs `rules`, a `file`, or both"));
        }
        size::check(rules.len(), MAX_RULES, "this label has more rules", &name.span)?;
        let column = |file: &Located<String>| {
            let table = self.files.table(file)?;
            let column = table.file.column(name).map_err(|error| error.at(&file.span))?;
            let key = labels.add(self.spelling(table.key_name()), &file.span);
            Ok(TableColumn { table, column, key })
        };
        let table = file.as_ref().map(column).transpose()?;
        let rules = rules.iter().map(|keys| LabelRule::read(keys, labels)).try_collect()?;
        Ok(DerivedLabel {
            label,
            span: name.span.clone(),
            table,
            rules,
            ip_prefix: ip_prefix.map(|(v4, v6)| (v4.0 as u8, v6.0 as u8)),
            note: note.clone(),
            values: Vec::new(),
        })
    }

    /// The scenario's spelling of the label that the column `header` stands for.
    fn spelling<'a>(&'a self, header: &'a str) -> &'a str {
        let named = self.classes.iter().flat_map(UnresolvedClass::named_labels);
        let built_in = [CLIENT, IP, PATH, ENDPOINT, HOST, REQUEST_URI];
        let known = self.definitions.names().chain(named).chain(built_in);
        let alike = known.filter(|name| loose(name) == loose(header));
        alike.min_by_key(|name| *name != header).unwrap_or(header)
    }
}
