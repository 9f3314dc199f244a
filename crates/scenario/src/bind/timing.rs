//! How long a run lasts and how its time is divided.

use crate::layer::Layer;
use crate::plan::Plan;
use crate::setup::UnresolvedSetup;
use rlsim_base::error::Result;
use rlsim_base::units::{Nanos, thousands};
use rlsim_model::metrics::{LogClock, TimeLayout};
use rlsim_model::traffic::{Class, Origin};

/// The most rows of one setup's timeline.
pub const MAX_ROWS: u64 = 1_000_000;
/// The most rows that the timelines of all setups and their layers have together.
const MAX_ROWS_IN_ALL: u64 = 20_000_000;
/// The most times that one controller, autoscaler or `sync` acts in a run.
pub const MAX_TICKS: u64 = 100_000_000;
/// The default step is the shortest round one that gives no more rows than this.
const MAX_DEFAULT_ROWS: u64 = 400;

/// The time layout of `setup`. If the scenario sets no `step`, the step is zero until
/// [`settle_steps`].
pub(crate) fn layout(
    setup: &UnresolvedSetup,
    classes: &[Class],
    epoch: Option<Nanos>,
) -> Result<TimeLayout> {
    let mut end = Nanos(1);
    for (class, unresolved) in classes.iter().zip(&setup.classes) {
        let own_end = match &class.origin {
            Origin::Pattern(pattern) => pattern.end(class.extent.start).unwrap_or(Nanos::NEVER),
            Origin::Log(replay) => replay.end(),
        };
        end = end.max(own_end.min(class.extent.stop));
        if end == Nanos::NEVER {
            let message = "this traffic never ends, so the scenario needs a `duration`";
            let help = r#"put duration = "1m" above the first table, or give the class a `stop`"#;
            return Err(unresolved.name.error(message).help(help));
        }
        let checked = class.pattern().map_or(Ok(()), |pattern| pattern.check(class.extent));
        checked.map_err(|error| unresolved.table.locate(error))?;
    }
    let end = setup.config.duration.as_ref().map_or(end, |duration| duration.0);
    let mut phases = setup.config.phases.0.clone();
    phases.sort_by_key(|phase| phase.1);
    if let Some([_, (name, _)]) = phases.array_windows().find(|[early, late]| early.1 == late.1) {
        return Err(name.error("two phases start at the same time"));
    }
    let mut foci = classes.iter().filter_map(|class| class.pattern()?.focus(class.extent));
    Ok(TimeLayout {
        step: setup.config.step.as_ref().map_or(Nanos::ZERO, |step| step.0),
        end,
        epoch,
        clock: log_clock(classes),
        recovery_cell: (!setup.system.faults.is_empty()).then(|| default_step(end)),
        is_step_default: setup.config.step.is_none(),
        phases: phases.into_iter().map(|(name, start)| (name.value, start)).collect(),
        focus: foci.find(|focus| focus.edge < end),
    })
}

/// The clock of the earliest dated log. There is none if logs play at different speeds.
fn log_clock(classes: &[Class]) -> Option<LogClock> {
    let clocks = classes.iter().filter_map(Class::replay).filter_map(|replay| {
        Some(LogClock {
            epoch: replay.log.epoch?,
            start: replay.offset,
            speed: replay.speed,
            utc_offset: replay.log.utc_offset,
        })
    });
    let first = clocks.clone().min_by_key(|clock| (clock.epoch, clock.start))?;
    clocks.into_iter().all(|clock| clock.speed == first.speed).then_some(first)
}

/// The step that a timeline of `length` has unless the scenario gives one.
pub fn default_step(length: Nanos) -> Nanos {
    round_step(Nanos(length.0.div_ceil(MAX_DEFAULT_ROWS)))
}

/// Gives one default step to all `plans` that need it, and refuses timelines that are too long.
pub(crate) fn settle_steps(plans: &mut [Plan]) -> Result<()> {
    let longest = plans.iter().map(likely_length).max().unwrap_or_default();
    let default = default_step(longest);
    let mut rows_in_all = 0;
    for plan in plans {
        let TimeLayout { step, end, .. } = &mut plan.layout;
        if *step == Nanos::ZERO {
            *step = default;
        }
        let rows = end.0.div_ceil(step.0);
        rows_in_all += rows.min(MAX_ROWS) * (1 + plan.layers.len() as u64);
        if rows > MAX_ROWS || rows_in_all > MAX_ROWS_IN_ALL {
            let (count, limit, scope) = match rows > MAX_ROWS {
                true => (rows, MAX_ROWS, "a setup"),
                false => (rows_in_all, MAX_ROWS_IN_ALL, "all setups and their layers"),
            };
            let message = format!(
                "a step of {step} gives the timeline {} rows, over the limit of {} for {scope}",
                thousands(count),
                thousands(limit)
            );
            return Err(plan.settings.error_at("step", message).help("lengthen `step`"));
        }
        check_ticks(plan)?;
        crate::bind::state_size::check(plan)?;
    }
    Ok(())
}

/// An estimate of how long the run lasts. If all arrivals come at once or form a closed loop, the
/// length depends on the limits and the backend.
fn likely_length(plan: &Plan) -> Nanos {
    let limits = || plan.layers.iter().filter_map(Layer::rate).map(|rate| rate.limit);
    let mut length = plan.layout.end;
    if length < Nanos::SECOND && !plan.settings.has("duration") {
        length = limits().map(|limit| limit.period()).fold(Nanos::SECOND, Nanos::max);
    }
    for (class, behaviour) in plan.classes.iter().zip(&plan.behaviours) {
        let workers = class.pattern().and_then(|pattern| pattern.closed_loop());
        if let Some(workers) = workers.filter(|_| class.extent.stop == Nanos::NEVER) {
            let rounds = class.expected() / f64::from(class.extent.clients);
            let gaps = limits().map(|limit| limit.period().scaled(limit.count().recip()));
            let round = gaps.fold(workers.think.mean() + behaviour.service.mean(), Nanos::max);
            length = length.max(class.extent.start + round.scaled(rounds));
        }
    }
    length.min(Nanos::LONGEST)
}

/// The shortest round duration that is at least `least`.
fn round_step(least: Nanos) -> Nanos {
    let decimal = |unit: Nanos, decades| {
        (0..decades).flat_map(move |power| [1, 2, 5].map(|digit| unit * (digit * 10u64.pow(power))))
    };
    let sixtieths = |unit: Nanos| [1, 2, 5, 10, 15, 30].map(|count| unit * count);
    (decimal(Nanos(1), 9).chain(sixtieths(Nanos::SECOND)).chain(sixtieths(Nanos::MINUTE)))
        .chain([1, 2, 3, 6, 12].map(|hours| Nanos::HOUR * hours))
        .chain(decimal(Nanos::DAY, 4))
        .find(|&step| step >= least)
        .unwrap_or(least)
}

fn check_ticks(plan: &Plan) -> Result<()> {
    let check = |every: Nanos| {
        let message =
            format!("every {every} is more often than the limit of 100,000,000 times in a run");
        (plan.layout.end.0 / every.0 > MAX_TICKS).then_some(message)
    };
    if let Some(autoscale) = &plan.system.backend.autoscale
        && let Some(message) = check(autoscale.every.0)
    {
        return Err(autoscale.error(message));
    }
    for layer in &plan.layers {
        let sync = layer.rate().and_then(|rate| rate.sync);
        let adapt = layer.controller.as_ref().and_then(|it| it.every());
        for (key, every) in [("sync", sync), ("adapt", adapt)] {
            if let Some(message) = every.and_then(check) {
                return Err(layer.table.error_at(key, message));
            }
        }
    }
    Ok(())
}
