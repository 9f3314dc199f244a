//! Computes a setup's derived labels for every input that they can meet, before any run.
//!
//! Errors therefore show before a run starts, and a run only needs to look symbols up.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};
use itertools::Itertools;

use crate::bind::Binding;
use crate::bind::label_values::MAX_ENUMERATED;
use crate::input::Inputs;
use crate::label::used::Label;
use crate::label::{DerivedLabel, LabelRule, TableColumn, ValueOrigin};
use crate::layer::Layer;
use crate::selector::Condition;
use crate::setup::UnresolvedSetup;
use rlsim_base::display::words::counted;
use rlsim_base::error::Result;
use rlsim_base::label::{
    CLIENT, Combinations, Derivation, Normalization, Output, RuleCondition, RuleIndex, Symbol,
    SymbolMap, SymbolTable, network,
};
use rlsim_logs::loose;
use rlsim_model::traffic::{Class, LabelSource};

impl Binding<'_> {
    /// Gives the classes the derivations of the setup's labels, and records each label's values.
    pub(super) fn bind_derived(&mut self) -> Result<()> {
        let Self { setup, inputs, classes, symbols, notes } = self;
        let mut derivations = Vec::new();
        for at in 0..setup.derived.len() {
            let derived = &setup.derived[at];
            setup.check_name(derived, inputs, notes)?;
            let normalization = Normalization::of(&setup.labels[derived.label]);
            let (values, copied) = (Vec::new(), HashSet::new());
            let mut binder =
                LabelBinder { setup, classes, derived, normalization, symbols, values, copied };
            derivations.push(binder.bind(&derivations, notes)?);
            let mut values = binder.values;
            values.sort_by_key(|&(value, _)| value);
            values.dedup_by_key(|&mut (value, _)| value);
            setup.derived[at].values = values;
        }
        let derivations: Arc<[_]> = derivations.into();
        classes.iter_mut().for_each(|class| class.derivations = Arc::clone(&derivations));
        for derived in &setup.derived {
            let Some(note) = &derived.note else { continue };
            let (mut count, ancestors) = (0, setup.ancestors(derived.label));
            for class in classes.iter().filter(|class| setup.is_logged(class, &ancestors)) {
                class.for_each_logged_row(
                    &setup.needed(derived.label, &derivations),
                    &mut |_, row| {
                        count += u64::from(row[derived.label.0] != Symbol::ABSENT);
                        Ok(())
                    },
                )?;
            }
            notes.extend((count > 0).then(|| format!("{} {note}", counted(count, "request"))));
        }
        self.check_rules()
    }
}

impl UnresolvedSetup {
    /// Refuses a derived label that the scenario also sets in another way, and notes one that hides
    /// a field of a log.
    fn check_name(
        &self,
        it: &DerivedLabel,
        inputs: &Inputs,
        notes: &mut Vec<String>,
    ) -> Result<()> {
        let name = self.labels[it.label].as_str();
        if self.sets(name) {
            return Err(it.span.error(format!("`{name}` is also the label of a risk layer")));
        }
        for class in &self.classes {
            if class.named_labels().any(|named| named == name) {
                let cause = format!("`{name}` is derived here, and also set by `{}`", *class.name);
                return Err(it.span.error(cause).help("give one of the two another name"));
            }
            if class.log().is_some() && class.carried(inputs).any(|it| loose(it) == loose(name)) {
                notes.push(format!("the derived label `{name}` is used in place of the log's own"));
            }
        }
        Ok(())
    }

    /// The labels that `label` is derived from, directly or not, without repeats.
    pub(crate) fn ancestors(&self, label: Label) -> Vec<Label> {
        let mut found = vec![label];
        for derived in self.derived.iter().rev() {
            if found.contains(&derived.label) {
                found = found.into_iter().chain(derived.inputs()).unique().collect();
            }
        }
        found.split_off(1)
    }

    /// Those of `all` derivations that are needed to compute `label`.
    pub(crate) fn needed<'a>(&self, label: Label, all: &'a [Derivation]) -> Vec<&'a Derivation> {
        let ancestors = self.ancestors(label);
        let is_needed =
            |it: &&Derivation| it.cell == label.0 || ancestors.contains(&Label(it.cell));
        all.iter().filter(is_needed).collect()
    }

    /// Whether `class` plays a log, and none of its `labels` is drawn at random.
    pub(crate) fn is_logged(&self, class: &Class, labels: &[Label]) -> bool {
        let is_drawn = |label: &Label| matches!(&class.labels[label.0], (name, LabelSource::Drawn(..)) if name != CLIENT);
        class.replay().is_some() && !labels.iter().any(is_drawn)
    }
}

/// Binds one derived label.
struct LabelBinder<'a> {
    setup: &'a UnresolvedSetup,
    classes: &'a [Class],
    derived: &'a DerivedLabel,
    normalization: Normalization,
    symbols: &'a mut SymbolTable,
    /// The values so far, with repeats.
    values: Vec<(Symbol, ValueOrigin)>,
    /// The values so far that were copied from other labels.
    copied: HashSet<Symbol>,
}

impl LabelBinder<'_> {
    /// `earlier` has the derivations of the labels before this one.
    fn bind(&mut self, earlier: &[Derivation], notes: &mut Vec<String>) -> Result<Derivation> {
        let Self { setup, classes, derived, .. } = *self;
        let table = derived.table.as_ref().map(|it| self.look_up(it, notes)).transpose()?;
        let mut conditions = Vec::new();
        for (rule, LabelRule { matches, except, .. }) in derived.rules.iter().enumerate() {
            for (is_exception, list) in [(false, matches), (true, except)] {
                for Condition { label: Label(cell), patterns: filters } in list {
                    conditions.push(RuleCondition { rule, is_exception, cell: *cell, filters });
                }
            }
        }
        let values = |cell| setup.label_values(Label(cell), classes);
        let index = RuleIndex::new(derived.rules.len(), &conditions, values, self.symbols)?;
        let outputs = (0..derived.rules.len()).map(|rule| self.output(rule)).try_collect()?;
        let mut derivation =
            Derivation { cell: derived.label.0, table, index, outputs, by_value: None };

        // A log has only a few of the possible combinations of several labels, so the combinations
        // are read from the log instead of enumerated.
        let ancestors = setup.ancestors(derived.label);
        let combines = derived.inputs().len() > 1
            && derivation.outputs.iter().any(|output| matches!(output, Output::Built(_)));
        let (scanned, enumerated): (Vec<_>, Vec<_>) =
            classes.iter().partition(|class| combines && setup.is_logged(class, &ancestors));
        let needed = setup.needed(derived.label, earlier);
        for class in scanned {
            class.for_each_logged_row(&needed, &mut |_, row| match derivation.rule(row) {
                Ok(rule) => self.record(rule, &mut derivation.outputs[rule], row),
                Err(_) => Ok(()),
            })?;
        }
        if !enumerated.is_empty() {
            self.enumerate(&mut derivation, &enumerated)?;
        }
        if derived.rules.iter().all(|rule| rule.conditions().next().is_some()) {
            self.values.push((Symbol::ABSENT, ValueOrigin::Rule(0)));
        }
        if let [input] = derived.inputs()[..] {
            let values = setup.label_values(input, classes)?;
            derivation.tabulate(input.0, values, setup.labels.names.len());
        }
        Ok(derivation)
    }

    /// Interns `text`, and records it as one of the label's values.
    fn add_value(&mut self, text: &[u8], origin: ValueOrigin) -> Symbol {
        let value = match self.derived.ip_prefix.and_then(|lengths| network(text, lengths)) {
            Some(network) => self.symbols.symbol(&network.to_string()),
            None => self.symbols.intern(&self.normalization.apply(text)),
        };
        self.values.push((value, origin));
        value
    }

    /// The cell that holds the table's key, and the table's value for each key.
    fn look_up(
        &mut self,
        &TableColumn { ref table, column, key }: &TableColumn,
        notes: &mut Vec<String>,
    ) -> Result<(usize, SymbolMap<Symbol>)> {
        let value_of = |row| match table.file.cell(row, column) {
            [] => Symbol::ABSENT,
            text => self.add_value(text, ValueOrigin::Row(row as u32)),
        };
        let values = (0..table.file.rows()).map(value_of).collect_vec();
        let (mut found, mut unlisted) = (Vec::new(), Vec::new());
        let mut is_used = vec![false; values.len()];
        for key in self.setup.label_values(key, self.classes)? {
            match table.row(&self.symbols.bytes(key)) {
                Some(row) => {
                    found.push((key, values[row]));
                    is_used[row] = true;
                }
                None => unlisted.push(key),
            }
        }
        unlisted.retain(|&key| key != Symbol::ABSENT);
        let unlisted = unlisted.iter().map(|&key| self.symbols.bytes(key));
        let (label, has_rules) = (self.derived.label, !self.derived.rules.is_empty());
        notes.extend(table.note_misses(&is_used, unlisted, has_rules));
        let needs_it = |it: &&Layer| it.key_limits.labels().is_some_and(|it| it.contains(&label));
        if let Some(layer) = self.setup.layers.iter().find(needs_it).filter(|_| !has_rules)
            && let Some(row) =
                (0..values.len()).find(|&at| is_used[at] && values[at] == Symbol::ABSENT)
        {
            let (file, line) = (table.file.path.display(), table.file.line(row));
            let (name, layer) = (&self.setup.labels[label].value, &layer.name);
            notes.push(format!("{file}:{line}: `{name}` is empty, and the layer `{layer}` does not limit a key without it"));
        }
        Ok((key.0, found.into_iter().collect()))
    }

    fn output(&mut self, rule: usize) -> Result<Output> {
        let written = &self.derived.rules[rule];
        let inputs = written.value_inputs();
        let is_verbatim =
            self.normalization == Normalization::None && self.derived.ip_prefix.is_none();
        Ok(match written.value.only_label() {
            Some(label) if is_verbatim => Output::Copy(label.0),
            _ if inputs.is_empty() => Output::Constant(self.build(rule, &[])?),
            _ => Output::Built(Combinations::new(inputs.iter().map(|label| label.0).collect())),
        })
    }

    /// The value of `rule` for `row`.
    fn build(&mut self, rule: usize, row: &[Symbol]) -> Result<Symbol> {
        let LabelRule { matches, value, .. } = &self.derived.rules[rule];
        let text = value.render(matches, row, self.symbols)?;
        Ok(self.add_value(&text, ValueOrigin::Rule(rule as u32)))
    }

    /// Makes sure that the `output` of `rule` has a value for `row`.
    fn record(&mut self, rule: usize, output: &mut Output, row: &[Symbol]) -> Result<()> {
        match output {
            Output::Built(combinations) if combinations.get(row).is_none() => {
                combinations.insert(row, self.build(rule, row)?);
            }
            &mut Output::Copy(cell) if self.copied.insert(row[cell]) => {
                self.values.push((row[cell], ValueOrigin::Rule(rule as u32)));
            }
            _ => {}
        }
        Ok(())
    }

    /// Records each rule's output for every combination of values that `classes` can give it.
    fn enumerate(&mut self, derivation: &mut Derivation, classes: &[&Class]) -> Result<()> {
        let Derivation { index, outputs, .. } = derivation;
        let mut groups: HashMap<usize, Vec<Vec<Symbol>>> = HashMap::new();
        let (mut copied, mut combined) = (HashSet::new(), 0usize);
        let has_several_inputs = self.derived.inputs().len() > 1;
        let mut row = vec![Symbol::ABSENT; self.setup.labels.names.len()];
        for (rule, output) in outputs.iter_mut().enumerate() {
            let cells = output.cells().to_vec();
            let mut choices = Vec::new();
            for &cell in &cells {
                if !groups.contains_key(&cell) {
                    let values = self.setup.label_values(Label(cell), classes.iter().copied())?;
                    groups.insert(cell, index.group(cell, values));
                }
                // Many rules may copy one label. Its values need to be recorded only once.
                let is_copy = matches!(output, Output::Copy(_));
                let mut is_wanted = |&value: &Symbol| {
                    index.may_choose(rule, cell, value)
                        && (!is_copy || copied.insert((cell, value)))
                };
                let wanted =
                    groups[&cell].iter().filter(|it| it.first().is_some_and(&mut is_wanted));
                choices.push(wanted.flatten().copied().collect_vec());
            }
            let count = choices.iter().fold(1usize, |count, it| count.saturating_mul(it.len()));
            if matches!(output, Output::Built(_)) && has_several_inputs {
                combined = combined.saturating_add(count);
            }
            if combined > MAX_ENUMERATED {
                let cause = "this value has more combinations than the limit of 10,000,000";
                return Err((self.derived.rules[rule].value.error(cause))
                    .help("to count by several labels, list them in the layer's `key`"));
            }
            for mut number in 0..count {
                for (&cell, values) in cells.iter().zip(&choices) {
                    (row[cell], number) = (values[number % values.len()], number / values.len());
                }
                self.record(rule, output, &row)?;
            }
        }
        Ok(())
    }
}
