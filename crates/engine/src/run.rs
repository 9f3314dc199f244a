//! Runs one setup, once or as often as its results need.

use std::sync::Mutex;

use super::event_loop::Engine;
use super::observe::{MAX_DEFAULT_ROWS, Observer, Selection, Selector};
use rlsim_base::error::Result;
use rlsim_base::random::Seed;
use rlsim_model::metrics::Results;
use rlsim_model::traffic::Spacing;
use rlsim_scenario::{Plan, default_step};

/// With more label values than this, a log's two passes run in turn, so that memory holds the keys
/// of only one.
const MAX_SYMBOLS_SIDE_BY_SIDE: u64 = 1 << 20;

/// What a caller wants to hear while a run goes on. No figure depends on it.
#[derive(Default)]
pub struct Hooks<'a> {
    /// Receives every notice. For a log with coarse stamps, they are those of the spread run.
    pub observer: Option<&'a mut dyn Observer>,
    /// Is told now and then what share of the run is done.
    pub progress: Option<&'a (dyn Fn(f64) + Sync)>,
}

/// Simulates one setup. The same plan and seed give the same results. Nothing is written.
///
/// A log with coarse stamps is run twice: with each stamp's requests spread, and then bunched.
pub fn run<'a>(plan: &'a Plan, seed: u64, hooks: Hooks<'a>) -> Result<Results> {
    let (passes, report) = (if plan.has_coarse_stamps() { 2.0 } else { 1.0 }, hooks.progress);
    let done_by_pass = Mutex::new([0.0; 2]);
    let simulate = |spacing, observer| {
        let is_bunched = spacing == Spacing::Bunched;
        let progress = |done| {
            if let (Some(report), Ok(mut all)) = (report, done_by_pass.lock()) {
                all[usize::from(is_bunched)] = done;
                report(all.iter().sum::<f64>() / passes);
            }
        };
        let engine = Engine::new(plan, Seed(seed), spacing, plan.layout.step, observer)?;
        let mut results = engine.run(&progress)?;
        if plan.layout.is_step_default && results.timeline.len() > MAX_DEFAULT_ROWS + 1 {
            // Only now is the length of the drain known. No figure depends on the step.
            let step = default_step(results.last_event);
            results = Engine::new(plan, Seed(seed), spacing, step, None)?.run(&|_| {})?;
        }
        Ok(Results { is_bunched, ..results })
    };
    if !plan.has_coarse_stamps() {
        return simulate(Spacing::Spread, hooks.observer);
    }
    // The observer stays on this thread, and an idle core may take the other pass.
    let mut bunched = None;
    let spread: Results = rayon::in_place_scope(|scope| {
        if plan.symbols.bound() <= MAX_SYMBOLS_SIDE_BY_SIDE {
            scope.spawn(|_| bunched = Some(simulate(Spacing::Bunched, None)));
        }
        simulate(Spacing::Spread, hooks.observer)
    })?;
    let bunched = bunched.unwrap_or_else(|| simulate(Spacing::Bunched, None))?;
    Ok(Results { bunched: Some(Box::new(bunched)), ..spread })
}

/// Shows `observer` a `selection` of what [`run`] would, until it [is done](Observer::is_done).
/// Makes no results.
pub fn watch(
    plan: &Plan,
    seed: u64,
    selection: Selection<'_>,
    observer: &mut dyn Observer,
    progress: &dyn Fn(f64),
) -> Result<()> {
    let observer = &mut Selector::new(selection, observer);
    Engine::new(plan, Seed(seed), Spacing::Spread, plan.layout.step, Some(observer))?
        .watch(progress)
}
