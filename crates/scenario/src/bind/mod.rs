//! Binding: turns a setup into its plan, once its logs are decoded.
//!
//! `UnresolvedSetup::bind` lists the steps in order, and each file in this folder holds one of
//! them.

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
use crate::layer::Rule;
use crate::layer::links::build_zones;
use crate::layer::product;
use crate::plan::{CountedLabel, Plan};
use crate::setup::UnresolvedSetup;
use crate::size;
use crate::traffic::{BindContext, UnresolvedClass};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::{PoolText, SymbolTable};
use rlsim_base::settings::Located;
use rlsim_base::units::{Nanos, thousands};
use rlsim_logs::SOURCE_LABELS;
use rlsim_model::metrics::{PeakSpan, TimeLayout};
use rlsim_model::traffic::Class;

const MAX_REQUESTS: f64 = 1e12;

impl UnresolvedSetup {
    /// Builds the plan. Anything that the user should know about it is added to `notes`.
    pub(crate) fn bind(mut self, inputs: &Inputs, notes: &mut Vec<String>) -> Result<Plan> {
        self.check_regions()?;
        let unused = self.narrow_implied_keys(inputs, notes);
        self.check_labels(inputs, &unused)?;
        let counted_labels = self.counted_labels(inputs);
        let marks = self.logged_rejections(inputs);
        let declared = self
            .classes
            .iter()
            .flat_map(|class| self.labels.names.iter().filter_map(|label| class.declared(label)));
        let pools = declared.flat_map(|(_, values)| &values.0).map(|(pool, _)| pool).collect_vec();
        let mut symbols = SymbolTable::new(Arc::clone(&inputs.interner), pools.iter().copied())?;
        let mut context = BindContext {
            inputs,
            labels: &self.labels,
            symbols: &mut symbols,
            first_log: self.classes.iter().filter_map(|class| class.epoch(inputs)).min(),
            duration: self.config.end(),
            clients: 0,
        };
        let mut classes: Vec<_> =
            self.classes.iter().map(|class| class.bind(&mut context)).collect::<Result<_>>()?;
        let layout = timing::layout(&self, &classes, context.epoch())?;
        self.check_size(&classes)?;
        self.bind_derived(&mut classes, inputs, &mut symbols, notes)?;
        self.check_filters(&classes, inputs, &symbols)?;
        self.bind_amounts(&mut classes, inputs, &symbols)?;
        self.bind_bots(&mut classes, &symbols, notes)?;
        notes.extend(self.classes.iter().flat_map(UnresolvedClass::graph_notes));
        notes.extend(classes.iter().flat_map(Class::notes));
        let service = self.bind_service(&mut classes, inputs, notes)?;
        self.bind_limits(&classes, &symbols)?;
        self.bind_layers(&layout, &mut symbols)?;
        build_zones(&mut self.layers, layout.epoch.unwrap_or_default())?;
        for region in &mut self.system.regions {
            region.symbol = symbols.symbol(&region.name);
        }
        let attempts =
            self.behaviours.iter().map(|behaviour| behaviour.retry.attempts.0 as u32).max();
        let numbers = PoolText::numbered("", attempts.unwrap_or(1));
        let attempt_numbers = self.labels.find("attempt").map(|it| (it, symbols.pool(&numbers)));
        self.bind_copies(&mut classes, &mut symbols, notes)?;
        let marks =
            marks.iter().filter(|(_, value)| inputs.interner.find(value.as_bytes()).is_some());
        let marks = marks.map(|(label, value)| (*label, symbols.symbol(value)));
        let alerts = self.config.alert.0.into_iter().map(|(name, rule)| (name.value, rule));
        Ok(Plan {
            name: self.name,
            aliases: self.aliases,
            baseline: None,
            logged_rejections: marks.collect(),
            seed: self.config.seed.0,
            layout,
            classes,
            behaviours: self.behaviours,
            layers: self.layers,
            system: self.system,
            attempt_numbers,
            labels: self.labels.names.into_iter().map(|label| label.value).collect(),
            amounts: self.labels.amounts.into_iter().map(|amount| amount.value).collect(),
            derived_labels: self.derived.iter().map(|derived| derived.label).collect(),
            symbols,
            service,
            counted_labels,
            alerts: alerts.collect(),
            settings: self.settings,
        })
    }

    /// Fits the products' default keys to the traffic, and returns the labels that are then unused.
    fn narrow_implied_keys(&mut self, inputs: &Inputs, notes: &mut Vec<String>) -> Vec<Label> {
        let is_known = |label: &Located<String>| {
            let mut carried = self.classes.iter().flat_map(|class| class.carried(inputs));
            carried.any(|it| *it == label.value) || self.sets(label) || self.derives(label)
        };
        let known = Vec::from_iter(self.labels.names.iter().map(is_known));
        product::narrow_implied_keys(&mut self.layers, &self.labels, &known, notes)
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
            if let Some(label) =
                class.bot_labels().find(|label| !carried().any(|it| it == label.value))
            {
                return Err(unknown(label, carried().collect()));
            }
        }
        let carried = self.classes.iter().flat_map(|class| class.carried(inputs));
        let mut known: Vec<_> = carried.map(String::as_str).chain(["client", "attempt"]).collect();
        known.extend(self.config.label.names());
        known.sort_unstable();
        known.dedup();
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
        let names = || self.system_keys.region.names();
        let has_regions = names().next().is_some();
        for class in self.classes.iter().filter(|class| has_regions && class.log().is_none()) {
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
    /// to stress, and the symbols of risk levels.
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
        Ok(())
    }
}
