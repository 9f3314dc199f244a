//! Turns a setup into its plan, once its logs are decoded.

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

use crate::input::Inputs;
use crate::layer::Rule;
use crate::layer::links::build_zones;
use crate::layer::product;
use crate::plan::{CountedLabel, Plan};
use crate::selector::Label;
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
    /// The plan of this setup. What the user should know about it is added to `notes`.
    pub(crate) fn bind(mut self, inputs: &Inputs, notes: &mut Vec<String>) -> Result<Plan> {
        self.check_regions()?;
        let unused = self.narrow_implied_keys(inputs, notes);
        self.check_labels(inputs, &unused)?;
        let counted_labels = self.counted_labels(inputs);
        let marks = self.logged_rejections(inputs);
        let declared = |class: &'_ UnresolvedClass, label: &str| {
            class.declared(label).map(|it| it.1.0.clone())
        };
        let pools: Vec<_> = (self.classes.iter())
            .flat_map(|class| self.labels.0.iter().filter_map(move |label| declared(class, label)))
            .flatten()
            .collect();
        let mut symbols =
            SymbolTable::new(Arc::clone(&inputs.interner), pools.iter().map(|pool| &pool.0))?;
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
        Ok(Plan {
            name: self.name,
            baseline: None,
            logged_rejections: marks
                .iter()
                .map(|(label, value)| (*label, symbols.symbol(value)))
                .collect(),
            seed: self.config.seed.0,
            layout,
            classes,
            behaviours: self.behaviours,
            layers: self.layers,
            system: self.system,
            attempt_numbers,
            labels: self.labels.0.into_iter().map(|label| label.value).collect(),
            amounts: self.labels.1.into_iter().map(|amount| amount.value).collect(),
            derived_labels: self.derived.iter().map(|derived| derived.label).collect(),
            symbols,
            service,
            counted_labels,
            alerts: self
                .config
                .alert
                .0
                .into_iter()
                .map(|(name, rule)| (name.value, rule))
                .collect(),
            settings: self.settings,
        })
    }

    /// Fits the keys that products imply to the traffic. Returns the labels that then have no use.
    fn narrow_implied_keys(&mut self, inputs: &Inputs, notes: &mut Vec<String>) -> Vec<Label> {
        let is_known = |label: &Located<String>| {
            let mut carried = self.classes.iter().flat_map(|class| class.carried(inputs));
            carried.any(|it| *it == label.value) || self.sets(label) || self.derives(label)
        };
        let known = Vec::from_iter(self.labels.0.iter().map(is_known));
        product::narrow_implied_keys(&mut self.layers, &self.labels, &known, notes)
    }

    /// Refuses a label that nothing carries, unless it is `unused`.
    fn check_labels(&self, inputs: &Inputs, unused: &[Label]) -> Result<()> {
        let unknown = |label: &Located<String>, known: Vec<&str>| {
            let error = label.span.error(format!("nothing carries the label `{}`", label.value));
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
        for (at, label) in self.labels.0.iter().enumerate() {
            // A report may be by a risk layer that only other setups pick.
            let is_layer = || self.config.layer.0.iter().any(|(name, _)| name.value == label.value);
            if !(known.contains(&label.as_str())
                || self.sets(label)
                || self.derives(label)
                || at >= self.layer_labels && SOURCE_LABELS.contains(&label.as_str())
                || unused.contains(&Label(at))
                || at >= self.layer_labels && is_layer())
            {
                return Err(unknown(label, known));
            }
        }
        Ok(())
    }

    /// Refuses a synthetic class some of whose clients would have no region to go to.
    fn check_regions(&self) -> Result<()> {
        let names = || self.system_keys.region.names();
        for class in
            self.classes.iter().filter(|class| class.log().is_none() && names().next().is_some())
        {
            let mut values = class.declared("region").into_iter().flat_map(|(_, values)| &values.0);
            let is_region = |text: &str| names().any(|name| name == text);
            let stray =
                match values.find_map(|(pool, _)| pool.texts().find(|text| !is_region(text))) {
                    None if class.declared("region").is_some() => continue,
                    stray => stray.unwrap_or_default(),
                };
            let message = match &*stray {
                "" => {
                    "this class needs a `region` label, since the scenario has regions".to_owned()
                }
                _ => format!("this class goes to `{stray}`, but there is no such region"),
            };
            return Err(class.name.span.error(message).suggest(&stray, names()));
        }
        Ok(())
    }

    fn check_size(&self, classes: &[Class]) -> Result<()> {
        let (mut expected, mut workers) = (0.0, 0);
        for (class, unresolved) in classes.iter().zip(&self.classes) {
            workers += if class.is_closed_loop() { class.extent.clients as usize } else { 0 };
            size::check(
                workers,
                size::MAX_WORKERS,
                "closed loops have more clients",
                &unresolved.name.span,
            )?;
            expected += class.expected();
            if expected > MAX_REQUESTS {
                let about = if expected < 1e19 {
                    thousands(expected as u64)
                } else {
                    format!("{expected:.0e}")
                };
                let message =
                    format!("the scenario makes about {about} requests, over the limit of 10^12");
                return Err(unresolved
                    .name
                    .span
                    .error(message)
                    .help("lower the rate or the duration"));
            }
        }
        Ok(())
    }

    /// The labels whose values are counted: those of `by` and of alerts, and a log's `path`.
    fn counted_labels(&mut self, inputs: &Inputs) -> Vec<CountedLabel> {
        let mut logs = self.classes.iter().filter(|class| class.log().is_some());
        let path = (logs.any(|class| class.carried(inputs).any(|label| label == "path")))
            .then(|| self.labels.label("path", &SourceSpan::of("", "")));
        let counted = |(at, label): (usize, &Located<String>)| {
            let is_it = |name: &Located<String>| name.value == label.value;
            let shown = self.config.by.0.iter().any(is_it);
            let is_alerted = self.config.alert.0.iter().any(|(_, rule)| rule.by.iter().any(is_it));
            (shown || is_alerted || path == Some(Label(at)))
                .then_some(CountedLabel { label: Label(at), shown })
        };
        self.labels.0.iter().enumerate().filter_map(counted).collect()
    }

    /// Completes the layers with the setup's epoch, its span of interest and its symbols.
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
                    risk.levels
                        .iter_mut()
                        .for_each(|level| level.symbol = symbols.symbol(&level.name));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
