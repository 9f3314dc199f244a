//! Binding: turns a setup into its plan, once its logs are decoded.
//!
//! `UnresolvedSetup::bind` lists the steps in order, and each file here holds one of them.

pub mod amounts;
pub mod comparison;
pub mod derived;
pub mod filters;
pub mod key_limits;
pub mod label_values;
pub mod log_clients;
pub mod service;
pub mod state_size;
pub mod timing;

use std::sync::Arc;

use itertools::Itertools;

use crate::input::Inputs;
use crate::label::table::KEY_HELP;
use crate::label::used::Label;
use crate::layer::links::build_zones;
use crate::layer::{Rule, product};
use crate::plan::{CountedLabel, Plan};
use crate::setup::UnresolvedSetup;
use crate::size;
use crate::traffic::UnresolvedClass;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::{PoolText, SymbolTable};
use rlsim_base::settings::Located;
use rlsim_base::units::{Nanos, thousands};
use rlsim_logs::SOURCE_LABELS;
use rlsim_model::metrics::{PeakSpan, TimeLayout};
use rlsim_model::traffic::Class;

const MAX_REQUESTS: f64 = 1e12;

/// A setup with the parts of its plan that the steps of binding complete.
struct Binding<'a> {
    setup: UnresolvedSetup,
    inputs: &'a Inputs,
    /// In the order of the setup's classes.
    classes: Vec<Class>,
    symbols: SymbolTable,
    notes: &'a mut Vec<String>,
}

impl UnresolvedSetup {
    /// Builds the plan. Anything that the user should know about it is added to `notes`.
    pub(crate) fn bind(mut self, inputs: &Inputs, notes: &mut Vec<String>) -> Result<Plan> {
        self.check_regions()?;
        let known = Vec::from_iter(self.labels.names.iter().map(|it| self.has_label(it, inputs)));
        let unused = product::narrow_implied_keys(&mut self.layers, &self.labels, &known, notes);
        self.check_labels(inputs, &unused)?;
        let counted_labels = self.counted_labels(inputs);
        let marks = self.logged_rejections(inputs);
        let names = &self.labels.names;
        let declared =
            self.classes.iter().flat_map(|it| names.iter().filter_map(|name| it.declared(name)));
        let pools = declared.flat_map(|(_, values)| &values.0).map(|(pool, _)| pool).collect_vec();
        let mut symbols = SymbolTable::new(Arc::clone(&inputs.interner), pools.iter().copied())?;
        let first_log = self.classes.iter().filter_map(|class| class.epoch(inputs)).min();
        let (mut classes, end) = (Vec::new(), self.config.end());
        for written in &self.classes {
            let mut class =
                written.bind(inputs, first_log.unwrap_or_default(), end, classes.last())?;
            let mut source = |name| written.label_source(name, &class, &mut symbols);
            class.labels = names.iter().map(|name| (name.value.clone(), source(name))).collect();
            classes.push(class);
        }
        let layout =
            timing::layout(&self, &classes, first_log.map(|(epoch, start)| epoch - start))?;
        self.check_size(&classes)?;

        let mut binding = Binding { setup: self, inputs, classes, symbols, notes };
        binding.bind_derived()?;
        binding.check_filters()?;
        binding.bind_amounts()?;
        binding.bind_bots()?;
        binding.notes.extend(binding.setup.classes.iter().flat_map(UnresolvedClass::graph_notes));
        binding.notes.extend(binding.classes.iter().flat_map(Class::notes));
        let service = binding.bind_service()?;
        binding.bind_limits()?;
        binding.setup.bind_layers(&layout, &mut binding.symbols)?;
        let attempts = binding.setup.behaviours.iter().map(|it| it.retry.attempts.0 as u32).max();
        let numbers = PoolText::numbered("", attempts.unwrap_or(1));
        let attempt = binding.setup.labels.find("attempt");
        let attempt_numbers = attempt.map(|label| (label, binding.symbols.pool(&numbers)));
        binding.bind_copies()?;
        let value_classes = binding.value_classes();

        let Binding { setup, classes, mut symbols, .. } = binding;
        let marks =
            marks.iter().filter(|(_, value)| inputs.interner.find(value.as_bytes()).is_some());
        let marks = marks.map(|(label, value)| (*label, symbols.symbol(value)));
        let alerts = setup.config.alert.0.into_iter().map(|(name, rule)| (name.value, rule));
        Ok(Plan {
            name: setup.name,
            aliases: setup.aliases,
            baseline: None,
            logged_rejections: marks.collect(),
            seed: setup.config.seed.0,
            layout,
            classes,
            behaviours: setup.behaviours,
            layers: setup.layers,
            system: setup.system,
            attempt_numbers,
            labels: setup.labels.names.into_iter().map(|label| label.value).collect(),
            amounts: setup.labels.amounts.into_iter().map(|amount| amount.value).collect(),
            derived_labels: setup.derived.iter().map(|derived| derived.label).collect(),
            symbols,
            value_classes,
            service,
            counted_labels,
            alerts: alerts.collect(),
            settings: setup.settings,
        })
    }

    /// Whether any request can have the label `name`.
    fn has_label(&self, name: &String, inputs: &Inputs) -> bool {
        let is_carried = self.classes.iter().any(|class| class.carried(inputs).contains(name));
        is_carried || self.sets(name) || self.derives(name)
    }

    /// Refuses a label that no request has, unless it is `unused`.
    fn check_labels(&self, inputs: &Inputs, unused: &[Label]) -> Result<()> {
        let unknown = |label: &Located<String>, known: Vec<&str>| {
            let error = label.error(format!("no request has the label `{}`", label.value));
            match rlsim_base::label::for_nginx_variable(label) {
                Some(meant) => error.help(format!("nginx's variable is the label `{meant}` here")),
                None => error.suggest(label, known),
            }
        };
        for class in &self.classes {
            let carried = || class.carried(inputs).map(String::as_str).chain(["client"]);
            let mut bots = class.log().into_iter().flat_map(|(_, keys)| keys.bots.iter());
            if let Some((label, _)) = bots.find(|(label, _)| !carried().contains(label.as_str())) {
                return Err(unknown(label, carried().collect()));
            }
        }
        let carried = self.classes.iter().flat_map(|class| class.carried(inputs));
        let known = carried.map(String::as_str).chain(["client", "attempt"]);
        let known = known.chain(self.config.label.names()).sorted().dedup().collect_vec();
        for (at, label) in self.labels.names.iter().enumerate() {
            // `by` may name the label of a risk layer that only other setups pick.
            let is_for_reports = at >= self.layer_labels
                && (SOURCE_LABELS.contains(&label.as_str())
                    || self.config.layer.get(label).is_some());
            let exists = known.contains(&label.as_str()) || self.sets(label) || self.derives(label);
            if !(exists || is_for_reports || unused.contains(&Label(at))) {
                let mut tables = self.derived.iter().filter_map(|it| it.table.as_ref());
                let (is_key, error) = (tables.any(|it| it.key == Label(at)), unknown(label, known));
                return Err(if is_key { error.help(KEY_HELP) } else { error });
            }
        }
        Ok(())
    }

    /// Refuses a synthetic class if any of its clients would have no region to go to.
    fn check_regions(&self) -> Result<()> {
        let regions = self.settings.inner("region").map_or(&[][..], |regions| &regions.entries);
        let names = || regions.iter().map(|region| region.key.as_str());
        for class in self.classes.iter().filter(|it| !regions.is_empty() && it.log().is_none()) {
            let stray = match class.declared("region") {
                Some((_, values)) => (values.0.iter().flat_map(|(pool, _)| pool.texts()))
                    .find(|text| names().all(|name| name != text)),
                None => Some(Default::default()),
            };
            let Some(stray) = stray else { continue };
            let message = match &*stray {
                "" => "this class needs a `region` label, since the scenario has regions".into(),
                _ => format!("this class goes to `{stray}`, but there is no such region"),
            };
            return Err(class.name.error(message).suggest(&stray, names()));
        }
        Ok(())
    }

    fn check_size(&self, classes: &[Class]) -> Result<()> {
        let (mut expected, mut workers) = (0.0, 0);
        for (class, UnresolvedClass { name, .. }) in classes.iter().zip(&self.classes) {
            workers += if class.is_closed_loop() { class.extent.clients as usize } else { 0 };
            size::check(workers, size::MAX_WORKERS, "closed loops have more clients", &name.span)?;
            expected += class.expected();
            if expected > MAX_REQUESTS {
                let about = match expected < 1e19 {
                    true => thousands(expected as u64),
                    false => format!("{expected:.0e}"),
                };
                let message =
                    format!("the scenario makes about {about} requests, over the limit of 10^12");
                return Err(name.error(message).help("lower the rate or the duration"));
            }
        }
        Ok(())
    }

    /// The labels whose values are counted: those of `by` and of alerts, and a log's `path`.
    fn counted_labels(&mut self, inputs: &Inputs) -> Vec<CountedLabel> {
        let mut logs = self.classes.iter().filter(|class| class.log().is_some());
        let path = (logs.any(|class| class.carried(inputs).any(|label| label == "path")))
            .then(|| self.labels.add("path", &SourceSpan::unwritten()));
        let counted = |(at, label): (usize, &Located<String>)| {
            let is_it = |name: &Located<String>| name.value == label.value;
            let shown = self.config.by.iter().any(is_it);
            let is_alerted = self.config.alert.iter().any(|(_, rule)| rule.by.iter().any(is_it));
            (shown || is_alerted || path == Some(Label(at)))
                .then_some(CountedLabel { label: Label(at), shown })
        };
        self.labels.names.iter().enumerate().filter_map(counted).collect()
    }

    /// Gives the layers what is known only now: the run's epoch, the span that the traffic is meant
    /// to stress, and the symbols of risk levels and of regions.
    fn bind_layers(&mut self, layout: &TimeLayout, symbols: &mut SymbolTable) -> Result<()> {
        let focus = layout.focus.as_ref().map(|focus| focus.span.end - focus.span.start);
        for layer in &mut self.layers {
            match &mut layer.rule {
                Rule::Rate(rate) => {
                    if let Some(epoch) = layout.epoch {
                        rate.limiter = rate.build(epoch)?;
                    }
                    let is_new =
                        |length: &Nanos| rate.peak_over.iter().all(|it| it.length != *length);
                    let span = focus.filter(is_new).map(|it| PeakSpan::new(it, &it.to_string()));
                    rate.peak_over.extend(span);
                }
                Rule::Risk(risk) => {
                    risk.levels.iter_mut().for_each(|it| it.symbol = symbols.symbol(&it.name));
                }
                _ => {}
            }
        }
        self.system.regions.iter_mut().for_each(|it| it.symbol = symbols.symbol(&it.name));
        build_zones(&mut self.layers, layout.epoch.unwrap_or_default())
    }
}
