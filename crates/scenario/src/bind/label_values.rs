//! Every value that a label can take in a run, and where each one came from.

use crate::bind::Binding;
use crate::label::used::Label;
use crate::label::{DerivedLabel, ValueOrigin};
use crate::setup::UnresolvedSetup;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::{CLIENT, Interner, Symbol};
use rlsim_logs::{DecodeOptions, SOURCE_LABELS, Source};
use rlsim_model::traffic::{Class, LabelSource, Scope};

/// The most synthetic values, or combinations of them, that are enumerated before a run.
pub(crate) const MAX_ENUMERATED: usize = 10_000_000;

impl UnresolvedSetup {
    /// The definition of `label`, if it is derived.
    pub(crate) fn derived_label(&self, label: Label) -> Option<&DerivedLabel> {
        self.derived.iter().find(|derived| derived.label == label)
    }

    /// Every value that `label` can have in `classes`, sorted and without repeats. The list may
    /// have [`Symbol::ABSENT`], and values that never occur in the run.
    pub(crate) fn label_values<'a>(
        &self,
        label: Label,
        classes: impl IntoIterator<Item = &'a Class>,
    ) -> Result<Vec<Symbol>> {
        let name = &self.labels[label];
        if let Some(derived) = self.derived_label(label) {
            return Ok(derived.values.iter().map(|&(value, _)| value).collect());
        } else if self.sets(name) && name.value != CLIENT {
            let cause =
                "can change when a request is retried, so no label or limit can depend on it";
            return Err((name.error(format!("`{}` {cause}", name.value)))
                .help("give each of its values a layer of its own, with `match`"));
        }
        let mut values = Vec::new();
        for class in classes {
            match &class.labels[label.0].1 {
                LabelSource::Constant(value) => values.push(*value),
                LabelSource::Logged(_) => {
                    values.extend(class.replay().into_iter().flat_map(|it| it.log.values(name)));
                }
                LabelSource::Drawn(scope, pools) => {
                    // Clients take a pool's values in order, so the rest of a large pool is unused.
                    let drawn =
                        if *scope == Scope::Client { class.extent.clients } else { u32::MAX };
                    let mut total = 0;
                    for (pool, _) in pools {
                        let count = pool.count().min(drawn);
                        total += count as usize;
                        if total > MAX_ENUMERATED {
                            let cause = "has more values than the limit of 10,000,000 for this use";
                            return Err(name.error(format!("`{}` {cause}", name.value)));
                        }
                        values.extend((0..count).map(|index| pool.symbol(index)));
                    }
                }
            }
        }
        values.sort_unstable();
        values.dedup();
        Ok(values)
    }
}

impl Binding<'_> {
    /// Reads each value of `label` with `parse`. An error points at the place that the value came
    /// from.
    pub(super) fn parse_values<T>(
        &self,
        label: Label,
        mut parse: impl FnMut(&str) -> Result<T>,
    ) -> Result<Vec<(Symbol, T)>> {
        let values = self.setup.label_values(label, &self.classes)?;
        let read = |value| match parse(&self.symbols.text(value)) {
            Ok(parsed) => Ok((value, parsed)),
            Err(error) => Err(self.blame_value(label, value, error)),
        };
        values.into_iter().filter(|&value| value != Symbol::ABSENT).map(read).collect()
    }

    /// Points `error` at the place from which `label` gets `value`.
    pub(super) fn blame_value(&self, label: Label, value: Symbol, error: Error) -> Error {
        let name = &self.setup.labels[label];
        if let Some(DerivedLabel { table, rules, values, .. }) = self.setup.derived_label(label) {
            return match (values.iter().find(|(known, _)| *known == value), table) {
                (Some(&(_, ValueOrigin::Row(row))), Some(column)) => {
                    column.table.file.blame(row as usize, error)
                }
                (Some(&(_, ValueOrigin::Rule(rule))), _) => {
                    let template = &rules[rule as usize].value;
                    match template.only_label() {
                        Some(source) => self.blame_value(source, value, error),
                        None => error.at(&template.span),
                    }
                }
                _ => error.at(&name.span),
            };
        }
        let has_value = |class: &Class| {
            self.setup.label_values(label, [class]).is_ok_and(|it| it.contains(&value))
        };
        let Some(at) = self.classes.iter().position(has_value) else { return error.at(&name.span) };
        let class = &self.setup.classes[at];
        let declaration = |scope| class.table.inner(scope)?.get(name);
        match (declaration("client").or(declaration("request")), class.log()) {
            (Some(node), _) => error.at(&node.span),
            (None, Some((options, keys))) => {
                let error = error.within(format_args!("in the log's `{}`", name.value));
                match find_line(options, name, &self.symbols.bytes(value)) {
                    Some(Source { file, line, .. }) => error.within(format_args!("{file}:{line}")),
                    None => error.at(&keys.file.span),
                }
            }
            (None, None) => error.at(&name.span),
        }
    }
}

/// The first request of a log whose `label` has this `value`. A decoded log does not keep its line
/// numbers, so this decodes the log again. It gives up on a pipe, which can be read only once.
fn find_line(options: &DecodeOptions, label: &str, value: &[u8]) -> Option<Source> {
    if !options.files.iter().all(|file| file.is_file()) {
        return None;
    }
    let labels = [label].into_iter().chain(SOURCE_LABELS).map(str::to_owned).collect();
    let (options, mut interner) =
        (DecodeOptions { labels, ..options.clone() }, Interner::default());
    let log = rlsim_logs::decode(&options, &mut interner, &|_, _| {}).ok()?;
    let (value, mut cursor) = (interner.find(value)?, log.cursor(None));
    while cursor.turn_page().is_ok() && cursor.page(0).next().is_some() {
        if let Some(record) = cursor.page(0).find(|record| record.labels[0] == value) {
            return Some(log.sources.get(*record.labels[1..].first_chunk()?));
        }
    }
    None
}
