//! What a setup is compared with: the scenario's baseline, and the rejections that a log records.

use std::sync::Arc;

use itertools::Itertools;

use crate::input::Inputs;
use crate::label::used::Label;
use crate::layer::{Layer, Rule};
use crate::plan::{Baseline, Plan};
use crate::setup::UnresolvedSetup;
use crate::traffic::UnresolvedClass;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::STATUS;
use rlsim_base::settings::Located;
use rlsim_logs::Log;
use rlsim_model::limiter::LimiterOptions;

/// What nginx logs in `$limit_req_status` and `$limit_conn_status` for a request that it rejects.
const NGINX_REJECTED: &str = "REJECTED";

/// The one of `setups` that is called `name`.
pub(crate) fn find_baseline(
    name: &Located<String>,
    setups: Vec<UnresolvedSetup>,
) -> Result<UnresolvedSetup> {
    let names = setups.iter().map(|setup| setup.name.clone()).collect_vec();
    let called = setups.into_iter().filter(|it| it.name == name.value || it.aliases.contains(name));
    called.exactly_one().map_err(|several| match several.count() {
        0 => name.unknown("setup", &names),
        n => name
            .error(format!("the baseline must be one setup, but `{}` has {n}", name.value))
            .help("a layer with several types makes a setup for each"),
    })
}

/// Makes `baseline` the baseline of each of `plans`.
pub(crate) fn compare_with(mut baseline: Plan, plans: &mut [Plan]) {
    baseline.baseline = Some(Baseline::Itself);
    let baseline = Arc::new(baseline);
    for plan in plans {
        plan.baseline = Some(match plan.name == baseline.name {
            true => Baseline::Itself,
            false => Baseline::Other(Arc::clone(&baseline)),
        });
    }
}

/// The labels and values with which a log may mark a rejection by `layer`, the most reliable first.
/// nginx's own variables come before the status, since a backend can answer with the same status.
fn marks(layer: &Layer) -> impl Iterator<Item = (&'static str, String)> {
    let variable = match &layer.rule {
        Rule::Rate(rate) if matches!(rate.options, LimiterOptions::Nginx(_)) => {
            Some("limit_req_status")
        }
        Rule::Concurrency(_) => Some("limit_conn_status"),
        _ => None,
    };
    let by_variable = variable.map(|name| (name, NGINX_REJECTED.to_owned()));
    let rejects = !(layer.shadow || layer.fallback || matches!(layer.rule, Rule::Risk(_)));
    by_variable.into_iter().chain([(STATUS, layer.status.to_string())]).filter(move |_| rejects)
}

impl UnresolvedSetup {
    /// The labels in which a log may mark the requests that the real layers rejected.
    pub(crate) fn rejection_labels(&self) -> impl Iterator<Item = &'static str> {
        self.layers.iter().flat_map(marks).map(|(label, _)| label)
    }

    /// Those of the rejection labels that all logs have, each with the value that marks a
    /// rejection.
    pub(crate) fn logged_rejections(&mut self, inputs: &Inputs) -> Vec<(Label, String)> {
        let logs =
            self.classes.iter().filter_map(|it| Some((it, it.decoded(inputs)?))).collect_vec();
        let is_logged = |name: &str| {
            let has = |(class, log): &(&UnresolvedClass, &Arc<Log>)| {
                class.declared(name).is_none() && log.available.iter().any(|it| it == name)
            };
            !logs.is_empty() && !self.derives(name) && !self.sets(name) && logs.iter().all(has)
        };
        let found =
            self.layers.iter().filter_map(|layer| marks(layer).find(|mark| is_logged(mark.0)));
        let (found, unwritten) = (found.unique().collect_vec(), SourceSpan::unwritten());
        found.into_iter().map(|(name, value)| (self.labels.add(name, &unwritten), value)).collect()
    }
}
