//! `[[expect]]`, checked against the rows and columns that a run will have.

use serde_json::{Value as Json, json};

use crate::layer::Layer;
use crate::plan::Plan;
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{
    ConfigTable, Key, Located, Node, OneOrMany, Setting, Settings, Share, TEMPLATE_HELP,
};
use rlsim_model::metrics::{Expectation, MetricScope, Notation};

/// The help for a name that may be missing only because a flag has changed the scenario.
const SKIP_HELP: &str = "`--set 'expect=[]'` runs a changed scenario without its expectations";

settings! {
    pub(crate) struct ExpectKeys {
        /// The column to check, such as "success_rate". It is a column of the summary, or of the
        /// table for the given `traffic`, `layer` or `phase`.
        pub metric: Located<String>,
        /// The lowest value that passes: a number, or a percentage such as "99%".
        pub min: Option<ExpectedValue>,
        /// The highest value that passes: a number, or a percentage such as "1%".
        pub max: Option<ExpectedValue>,
        /// The setups to check. Default: all.
        pub setup: OneOrMany<Located<String>>,
        /// Check the results of this class of traffic.
        pub traffic: Option<Located<String>>,
        /// Check the results of this layer.
        pub layer: Option<Located<String>>,
        /// Check the results of this phase.
        pub phase: Option<Located<String>>,
    }
}

impl ExpectKeys {
    /// Reads a placeholder of a finding or a title, such as `{success_rate setup=NAME}`.
    pub(crate) fn of_placeholder(mut table: ConfigTable) -> Result<Located<Self>> {
        // The placeholder was read as a SPEC, which stores its first word under `type`.
        if let Some(first) = table.entries.first_mut().filter(|it| it.key == "type") {
            first.key = "metric".to_owned();
        }
        table.allow_only(Self::KEYS.iter().map(Key::name))?;
        let value = Self::pick(&table).map_err(|error| error.help(TEMPLATE_HELP))?;
        Ok(Located { value, span: table.span })
    }

    pub(crate) fn has_bounds(&self) -> bool {
        self.min.is_some() || self.max.is_some()
    }
}

/// A number or a percentage.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ExpectedValue(pub f64, pub Notation);

impl Setting for ExpectedValue {
    fn read(node: &Node) -> Result<Self> {
        let percentage =
            |error| Ok(Self(Share::read(node).map_err(|_| error)?.0, Notation::Percent));
        f64::read(node).map(|number| Self(number, Notation::Number)).or_else(percentage)
    }

    fn schema() -> Json {
        json!({ "anyOf": [f64::schema(), Share::schema()] })
    }
}

/// Checks `keys` against `plans`. The figure of a finding is read this way too, and needs no
/// bounds.
pub(crate) fn resolve(keys: &Located<ExpectKeys>, plans: &[Plan]) -> Result<Expectation> {
    let (min, max) = (keys.min.map(|bound| bound.0), keys.max.map(|bound| bound.0));
    if min.zip(max).is_some_and(|(min, max)| min > max) {
        return Err(keys.error("`min` is above `max`"));
    }
    if let Some(name) = keys.setup.iter().find(|name| !plans.iter().any(|it| it.is_called(name))) {
        return Err(name.unknown("setup", plans.iter().map(|plan| &plan.name)).help(SKIP_HELP));
    }
    let is_chosen =
        |plan: &&Plan| keys.setup.is_empty() || keys.setup.iter().any(|it| plan.is_called(it));
    let chosen: Vec<_> = plans.iter().filter(is_chosen).collect();
    let scope = scope(keys, &chosen)?;
    let layers = plans.iter().flat_map(|plan| &plan.layers).filter_map(Layer::rate);
    let spans: Vec<_> = layers.flat_map(|rate| rate.peak_over.clone()).collect();
    let (metrics, name) = (scope.table().metrics(&spans), &keys.metric);
    let Some(metric) = metrics.iter().find(|metric| metric.name() == name.value).cloned() else {
        let message = format!("the {} table has no metric `{}`", scope.table().name, name.value);
        return Err(name.error(message).suggest(name, &metrics));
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
            let message = format!("`{metric}` compares with a baseline, and there is none");
            return Err(Error::new(message)
                .help("use `rlsim diff`, or give the scenario `baseline = \"SETUP\"`"));
        }
        if metric.needs_state() {
            plan.measure_state();
        }
    }
    Ok(())
}

fn scope(keys: &Located<ExpectKeys>, plans: &[&Plan]) -> Result<MetricScope> {
    let plans = plans.iter();
    let row = |name: &Located<String>, known: Vec<&String>| {
        if known.contains(&&name.value) {
            return Ok(name.value.clone());
        }
        let error = name.error(format!("`{}` matches no row of the results", name.value));
        Err(error.suggest(name, known).help(SKIP_HELP))
    };
    let classes = plans.clone().flat_map(|plan| &plan.classes).map(|class| &class.name);
    let layers = plans.clone().flat_map(|plan| &plan.layers).map(|layer| &layer.name);
    let phases = plans.flat_map(|plan| &plan.layout.phases).map(|(name, _)| name);
    match (&keys.traffic, &keys.layer, &keys.phase) {
        (None, None, None) => Ok(MetricScope::Setup),
        (Some(name), None, None) => row(name, classes.collect()).map(MetricScope::Traffic),
        (None, Some(name), None) => row(name, layers.collect()).map(MetricScope::Layer),
        (None, None, Some(name)) => row(name, phases.collect()).map(MetricScope::Phase),
        _ => Err(keys.error("give only one of `traffic`, `layer` and `phase`")),
    }
}
