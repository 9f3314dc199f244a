//! Where a setup's service times come from.

use crate::bind::Binding;
use crate::label::used::Label;
use crate::layer::{Layer, Position};
use crate::setup::UnresolvedSetup;
use crate::traffic::UnresolvedClass;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::Symbol;
use rlsim_base::units::{Nanos, thousands};
use rlsim_model::traffic::LabelSource;

/// The name of the cell that holds a logged service time, among an attempt's labels.
const CELL: &str = "(service time)";

impl UnresolvedSetup {
    /// A description of the first setting that depends on how long requests take, if there is one.
    fn needs_service_times(&self) -> Option<String> {
        let describe = |layer: &Layer| match layer.reserves() {
            true => format!("the `reserve` of `{}`", layer.name),
            false => format!("the concurrency limit `{}`", layer.name),
        };
        (self.layers.iter().find(|layer| layer.releases_when_work_ends()).map(describe))
            .or_else(|| self.system.backend.workers.map(|_| "a backend with `workers`".into()))
    }

    /// Whether `class` must take its service times from its log, because no `service` applies to
    /// it.
    pub(crate) fn uses_logged_service(&self, class: &UnresolvedClass) -> bool {
        class.log().is_some()
            && !class.table.has("service")
            && !self.settings.inner("backend").is_some_and(|it| it.has("service"))
            && self.needs_service_times().is_some()
    }

    /// Whether attempts take time even without logged durations, so that slots or workers can fill.
    fn takes_time(&self) -> bool {
        let behind = self.layers.iter().skip_while(|layer| !layer.releases_when_work_ends());
        let is_crossing = behind.clone().next().is_some_and(|it| it.at == Position::Client);
        self.behaviours.iter().any(|behaviour| behaviour.service.mean() > Nanos::ZERO)
            || behind.clone().any(|layer| layer.holds_attempts() && !layer.has_queue())
            || is_crossing && self.system.latency.mean() > Nanos::ZERO
    }

    /// The error for a log in which only `known` requests have a duration.
    fn lacks_durations(&self, known: u64) -> Error {
        let user = self.needs_service_times().unwrap_or_default();
        let lack = match known {
            0 => "the log has no durations",
            _ => "most of the log's requests have no duration",
        };
        Error::new(format!("{user} needs to know how long requests take, but {lack}"))
            .help(
                "name their field with `--field service=SOURCE`, or `fields.service` in a scenario",
            )
            .help("or give a time, as in `--set backend.service=200ms`")
    }
}

impl Binding<'_> {
    /// Adds a cell for logged service times to the labels of the classes, if any class needs one.
    pub(super) fn bind_service(&mut self) -> Result<Option<Label>> {
        let Self { setup, inputs, classes, notes, .. } = self;
        let mut sources = vec![None; classes.len()];
        for (class, source) in setup.classes.iter().zip(&mut sources) {
            let Some((wanted, keys)) = class.log().filter(|_| setup.uses_logged_service(class))
            else {
                continue;
            };
            let log = inputs.log(wanted);
            let known = log.service_times.unwrap_or(0);
            let missing = log.requests - known;
            if missing > known && !setup.takes_time() {
                return Err(setup.lacks_durations(known).at(&keys.file.span));
            }
            if known > 0 {
                notes.push("each request is served for as long as the log says it took".into());
                *source = Some(LabelSource::Logged(log.service_column()));
            }
            if missing > 0 {
                let (name, count) = (&class.name.value, thousands(missing));
                notes.push(format!(
                    "requests of `{name}` without a logged duration take no time: {count} of them"
                ));
            }
        }
        if sources.iter().all(Option::is_none) {
            if let Some(user) = setup.needs_service_times().filter(|_| !setup.takes_time()) {
                notes.push(format!(
                    "requests take no time, so {user} has no effect; set `backend.service`"
                ));
            }
            return Ok(None);
        }
        for (class, source) in classes.iter_mut().zip(sources) {
            let source = source.unwrap_or(LabelSource::Constant(Symbol::ABSENT));
            class.labels.push((CELL.to_owned(), source));
        }
        Ok(Some(setup.labels.add(CELL, &setup.settings.span)))
    }
}
