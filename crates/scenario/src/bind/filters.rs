//! Checks filters against the traffic. A filter is refused if it would match only in another letter
//! case, or if its regular expression backtracks too much.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;

use crate::bind::Binding;
use crate::input::Inputs;
use crate::label::LabelRule;
use crate::layer::{Layer, Rule};
use crate::selector::{Condition, Selector};
use crate::traffic::UnresolvedClass;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::{Coverage, Filter, FilterKind, ValueClasses};
use rlsim_base::settings::Located;

impl Binding<'_> {
    /// Checks every value of `match`, `except` and `bots` against the values that requests carry.
    pub(super) fn check_filters(&self) -> Result<()> {
        for class in &self.setup.classes {
            let Some((wanted, keys)) = class.log() else { continue };
            let misses = keys.bot_filters().zip(&self.inputs.log(wanted).bot_near_misses);
            for ((label, text), miss) in misses {
                miss.as_ref().map_or(Ok(()), |value| Err(wrong_case(label, text, value)))?;
            }
        }
        let selectors = self.setup.layers.iter().flat_map(Layer::selectors);
        let bots = self.setup.classes.iter().flat_map(|class| &class.derived_bots);
        selectors.flat_map(Selector::conditions).chain(bots).try_for_each(|condition| {
            self.check_work(condition)?;
            self.check_table_case(condition)?;
            self.check_case(condition)
        })
    }

    /// By label, the classes of its logged values under the filters of all layers.
    pub(super) fn value_classes(&self) -> Arc<[ValueClasses]> {
        /// With no more values than this, a run tests them sooner than the filters are combined.
        const FEW_VALUES: usize = 200;
        let selectors = self.setup.layers.iter().flat_map(Layer::selectors);
        let conditions = Vec::from_iter(selectors.flat_map(Selector::conditions));
        let classes = |(label, name): (usize, &Located<String>)| {
            let own = conditions.iter().filter(|it| it.label.0 == label);
            let filters = Vec::from_iter(own.flat_map(|it| &it.patterns));
            let logs = self.setup.classes.iter().filter_map(|class| class.decoded(self.inputs));
            let logs = logs.filter(|_| !filters.is_empty());
            let values = Vec::from_iter(logs.map(|log| log.values(name))).concat();
            // Expressions that are too large together still work one by one.
            (values.len() > FEW_VALUES)
                .then(|| ValueClasses::new(filters, &values, &self.symbols).ok())
                .flatten()
                .unwrap_or_default()
        };
        self.setup.labels.names.iter().enumerate().map(classes).collect()
    }

    /// Checks the letter case of the filters in the rules of derived labels.
    pub(super) fn check_rules(&mut self) -> Result<()> {
        let rules = self.setup.derived.iter().flat_map(|derived| &derived.rules);
        for condition in rules.flat_map(LabelRule::conditions) {
            self.check_table_case(condition)?;
            // This is only a note: rules often mirror a server's configuration, and the real server
            // misses these requests too.
            if self.has_few_values(condition)
                && let Err(miss) = self.check_case(condition)
            {
                self.notes.push(format!("in a label's rule, {}", miss.message()));
            }
        }
        Ok(())
    }

    /// Tests each regular expression that can reach its backtracking limit against every value, so
    /// that it cannot fail during a run.
    fn check_work(&self, it: &Condition) -> Result<()> {
        let name = self.setup.labels[it.label].as_str();
        for filter in it.patterns.iter().filter(|filter| filter.can_fail()) {
            let layer = self.setup.layers.iter().find(|layer| layer.name == name);
            let values: Vec<Cow<'_, str>> = match layer.map(|layer| &layer.rule) {
                Some(Rule::Risk(risk)) => risk.levels.iter().map(|it| (&it.name).into()).collect(),
                // The number of an attempt is too short to backtrack on for long.
                _ if name == "attempt" => Vec::new(),
                _ => {
                    let values = self.setup.label_values(it.label, &self.classes)?;
                    values.into_iter().map(|it| self.symbols.text(it)).collect()
                }
            };
            for value in values {
                filter.test(value.as_bytes()).map_err(|error| error.at(&filter.span))?;
            }
        }
        Ok(())
    }

    /// Refuses a table's value that a text filter misses only by its letter case, even if the
    /// filter matches other rows. Tables are often typed by hand.
    fn check_table_case(&self, it: &Condition) -> Result<()> {
        let Some(derived) = self.setup.derived_label(it.label).filter(|it| it.table.is_some())
        else {
            return Ok(());
        };
        let texts =
            it.patterns.iter().filter(|filter| matches!(filter.kind(), FilterKind::Glob(_)));
        let texts: HashMap<_, _> = texts.map(|it| (it.text().to_lowercase(), it.text())).collect();
        for &(symbol, _) in &derived.values {
            let value = self.symbols.text(symbol);
            if let Some(text) = texts.get(&value.to_lowercase())
                && !it.fits(&value)
            {
                let error =
                    Error::new(format!("`{value}` misses the filter `{text}` by its letter case"))
                        .help("spell both alike, or give the filter both spellings");
                return Err(self.blame_value(it.label, symbol, error));
            }
        }
        Ok(())
    }

    /// Whether there are so few filters and values that testing every pair takes almost no time.
    fn has_few_values(&self, condition: &Condition) -> bool {
        const MAX_TESTS: usize = 1000;
        let name = &self.setup.labels[condition.label];
        let logs = self.setup.classes.iter().filter_map(|class| class.decoded(self.inputs));
        let derived = self.setup.derived_label(condition.label).map_or(0, |it| it.values.len());
        let values = derived + logs.map(|log| log.values(name).len()).sum::<usize>();
        condition.patterns.len() * values.max(1) <= MAX_TESTS
    }

    fn check_case(&self, condition: &Condition) -> Result<()> {
        let derived = self.setup.derived_label(condition.label);
        let classes = if derived.is_some() { &[][..] } else { &self.setup.classes };
        let label = &self.setup.labels[condition.label];
        let alternatives = || condition.patterns.iter().map(|filter| &filter.value).collect();
        for filter in &condition.patterns {
            let mut coverage = Coverage::new(filter, alternatives());
            let derived =
                derived.iter().flat_map(|it| &it.values).map(|it| self.symbols.text(it.0));
            let mut values =
                classes.iter().flat_map(|it| values(it, label, filter, self.inputs)).chain(derived);
            while coverage.is_open()
                && let Some(value) = values.next()
            {
                coverage.test(&value).map_err(|error| error.at(&filter.span))?;
            }
            if let Some(value) = coverage.near_miss() {
                let text = Located { value: filter.text().to_owned(), span: filter.span.clone() };
                return Err(wrong_case(label, &text, &value));
            }
        }
        Ok(())
    }
}

/// The values of `label` in `class`. Of a large pool, it gives only samples that may match
/// `filter`.
fn values<'a>(
    class: &'a UnresolvedClass,
    label: &str,
    filter: &'a Filter,
    inputs: &'a Inputs,
) -> impl Iterator<Item = Cow<'a, str>> {
    let declared = class.declared(label);
    let pools = declared.into_iter().flat_map(|(_, values)| &values.0);
    let log = class.decoded(inputs).filter(|_| declared.is_none());
    let logged = log.map_or(&[][..], |log| log.values(label));
    (pools.flat_map(|(pool, _)| pool.samples(filter.text())).map(Cow::from))
        .chain(logged.iter().map(|&symbol| inputs.interner.text(symbol)))
}

fn wrong_case(label: &str, filter: &Located<String>, value: &str) -> Error {
    let (text, value) = (&filter.value, String::from_iter(value.chars().take(200)));
    let cause = format!("no `{label}` fits `{text}`, but `{value}` would in another letter case");
    let help = "use the same letter case as the requests, or a regular expression after `~*`, which ignores case";
    filter.error(cause).help(help)
}
