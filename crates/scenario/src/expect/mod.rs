//! `[[expect]]`, checked against the rows and columns that a run will have.

pub mod keys;

use std::collections::BTreeMap;

use crate::expect::keys::ExpectKeys;
use crate::{Layer, Plan};
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Located;
use rlsim_model::metrics::{Expectation, MetricScope, Notation};

/// The help for a name that may be missing only because a flag changed the scenario.
const SKIP_HELP: &str = "`--set 'expect=[]'` runs a changed scenario without its expectations";

/// The other names of each setup, by its own.
pub(crate) type Aliases = BTreeMap<String, Vec<String>>;

/// The expectation written as `keys`, which may have no bounds.
pub(crate) fn resolve(
    keys: &Located<ExpectKeys>,
    plans: &[Plan],
    aliases: &Aliases,
) -> Result<Expectation> {
    let (min, max) = (keys.min.map(|bound| bound.0), keys.max.map(|bound| bound.0));
    if min.zip(max).is_some_and(|(min, max)| min > max) {
        return Err(keys.span.error("`min` is above `max`"));
    }
    let is_called = |at: usize, name: &String| {
        let own = &plans[at].name;
        own == name || aliases.get(own).is_some_and(|others| others.contains(name))
    };
    if let Some(name) =
        keys.setup.0.iter().find(|name| !(0..plans.len()).any(|at| is_called(at, name)))
    {
        let error = name.span.error(format!("there is no setup `{}`", name.value));
        return Err(error.suggest(name, plans.iter().map(|plan| &plan.name)).help(SKIP_HELP));
    }
    let is_chosen =
        |&at: &usize| keys.setup.0.is_empty() || keys.setup.0.iter().any(|it| is_called(at, it));
    let chosen: Vec<_> = (0..plans.len()).filter(is_chosen).map(|at| &plans[at]).collect();
    let scope = scope(keys, &chosen)?;
    let layers = plans.iter().flat_map(|plan| &plan.layers).filter_map(Layer::rate);
    let spans: Vec<_> = layers.flat_map(|rate| rate.peak_over.clone()).collect();
    let (metrics, name) = (scope.table().metrics(&spans), &keys.metric);
    let Some(metric) = metrics.iter().find(|metric| metric.name() == name.value).cloned() else {
        let message = format!("the {} table has no metric `{}`", scope.table().name, name.value);
        return Err(name.span.error(message).suggest(name, &metrics));
    };
    let setups = chosen.iter().map(|plan| plan.name.clone()).collect();
    let notation = keys.min.or(keys.max).map_or(Notation::Number, |bound| bound.1);
    Ok(Expectation { setups, scope, metric, min, max, is_strict: false, notation })
}

/// Makes `plans` measure what `expectation` is about.
pub(crate) fn prepare(expectation: &Expectation, plans: &mut [Plan]) -> Result<()> {
    let Expectation { metric, setups, .. } = expectation;
    for plan in plans.iter_mut().filter(|plan| setups.contains(&plan.name)) {
        if metric.needs_baseline() && plan.baseline.is_none() {
            return Err(Error::new(format!(
                "`{metric}` compares with a baseline, and there is none"
            ))
            .help("use `rlsim diff`, or give the scenario `baseline = \"SETUP\"`"));
        }
        if metric.needs_state() {
            plan.measure_state();
        }
    }
    Ok(())
}

fn scope(keys: &Located<ExpectKeys>, plans: &[&Plan]) -> Result<MetricScope> {
    let names =
        |of: fn(&Plan) -> Vec<&String>| plans.iter().flat_map(|plan| of(plan)).collect::<Vec<_>>();
    let (scope, name, known): (fn(String) -> MetricScope, _, _) =
        match (&keys.traffic, &keys.layer, &keys.phase) {
            (None, None, None) => return Ok(MetricScope::Setup),
            (Some(name), None, None) => (
                MetricScope::Traffic,
                name,
                names(|plan| plan.classes.iter().map(|it| &it.name).collect()),
            ),
            (None, Some(name), None) => (
                MetricScope::Layer,
                name,
                names(|plan| plan.layers.iter().map(|it| &it.name).collect()),
            ),
            (None, None, Some(name)) => (
                MetricScope::Phase,
                name,
                names(|plan| plan.layout.phases.iter().map(|it| &it.0).collect()),
            ),
            _ => return Err(keys.span.error("give only one of `traffic`, `layer` and `phase`")),
        };
    if !known.contains(&&name.value) {
        let error = name.span.error(format!("`{}` matches no row of the results", name.value));
        return Err(error.suggest(name, known).help(SKIP_HELP));
    }
    Ok(scope(name.value.clone()))
}
