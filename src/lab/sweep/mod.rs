//! A run at every point of a grid, on one machine or in shards.
//!
//! A [`Sweep`] hands each finished point to its caller, which keeps a journal to resume from.
//! [`SweepResults`] holds all that is needed to show them, so merged shards give the same bytes.

mod charts;
mod design;
mod merge;
mod numbers;
mod report;
mod results;
mod shard;

use std::collections::BTreeSet;

use design::SetupRow;
use itertools::Itertools;

pub use design::{Design, PointResult};
pub use merge::merge;
pub use results::{SweepResults, VERSION};
pub use shard::{Shard, conflict, read_points, write_line};

use super::experiment::{Experiment, at_point};
use super::grid::Grid;
use super::metric::{ScopedMetric, measure};
use super::repeat::Repeat;
use super::runner::Runner;
use crate::report::Artifact;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::table::Unit;
use rlsim_chart::Theme;
use rlsim_model::metrics::estimate::Estimate;
use rlsim_model::metrics::{MetricScope, Results};
use rlsim_scenario::Plan;

#[derive(Debug)]
pub struct Sweep {
    experiment: Experiment,
    /// The sweep's description, which journals and shards store.
    pub design: Design,
    metrics: Vec<ScopedMetric>,
}

impl Sweep {
    /// Each point of `grid` gives the summary's metrics, and any others in `shown`. Without any in
    /// `shown`, the sweep chooses what to draw. `command` repeats the whole sweep.
    pub fn new(
        mut experiment: Experiment,
        grid: Grid,
        repeat: Repeat,
        shown: &[String],
        theme: Theme,
        command: String,
    ) -> Result<Self> {
        let mut metrics = experiment.catalogue.metrics(&MetricScope::Setup);
        let mut drawn = Vec::new();
        for name in shown {
            let metric = experiment.catalogue.find(&SourceSpan::of_flag("--metric", name))?;
            experiment.require(&metric.metric)?;
            drawn.push(metric.column().name);
            if !metrics.contains(&metric) {
                metrics.push(metric);
            }
        }
        let drawn = Vec::from_iter(drawn.into_iter().unique());
        let seeds = repeat.count();
        let columns = metrics.iter().map(ScopedMetric::column).collect_vec();
        let names = columns.iter().map(|column| &column.name);
        let fingerprint = names.fold(experiment.fingerprint()?, |it, name| it.named(name));
        let design = Design {
            fingerprint: format!("{:016x}", fingerprint.nth(seeds.into()).0),
            name: experiment.document.name.clone(),
            title: experiment.title.clone(),
            scenario: experiment.document.text().to_owned(),
            settings: serde_json::json!(experiment.document.table),
            seed: experiment.seed,
            notes: experiment.notes.clone(),
            unreached: experiment.unreached.clone(),
            columns,
            command,
            theme,
            grid,
            seeds,
            drawn,
        };
        Ok(Self { experiment, design, metrics })
    }

    /// Runs the numbered `points`, and gives each to `take` in order.
    pub fn run(
        &self,
        runner: Runner<'_>,
        points: &[usize],
        take: &mut (dyn FnMut(PointResult) -> Result<()> + Send),
    ) -> Result<()> {
        runner.for_each(points.len(), &|runner, at| self.run_point(runner, points[at]), take)
    }

    fn run_point(&self, runner: Runner<'_>, index: usize) -> Result<PointResult> {
        let Design { grid, seeds, columns, .. } = &self.design;
        let assignments = grid.assignments(index);
        let plans = self.experiment.plans(&assignments)?;
        let has_coarse_stamps = plans.iter().any(Plan::has_coarse_stamps);
        let measure_run = |results: &Results| {
            let bunched = results.by_spacing().last().filter(|_| has_coarse_stamps);
            [results]
                .into_iter()
                .chain(bunched)
                .map(|replay| measure(&self.metrics, replay))
                .concat()
        };
        // For each setup: every metric with requests spread, and then with them bunched.
        let width = columns.len() * (1 + usize::from(has_coarse_stamps));
        let mut means = vec![vec![Estimate::default(); width]; plans.len()];
        let (mut differences, mut estimated_peaks) = (means.clone(), BTreeSet::new());
        let mut add_seed = |_, runs: Vec<Results>| {
            let first = measure_run(&runs[0]);
            for (setup, run) in runs.iter().enumerate() {
                for replay in run.by_spacing() {
                    let estimated =
                        self.metrics.iter().filter(|it| it.scope.is_estimate(&it.metric, replay));
                    estimated_peaks.extend(estimated.map(|it| it.column().name));
                }
                for (at, (value, baseline)) in measure_run(run).iter().zip(&first).enumerate() {
                    let Some(value) = *value else { continue };
                    means[setup][at].add(value);
                    baseline.inspect(|baseline| differences[setup][at].add(value - baseline));
                }
            }
        };
        let ran = runner.for_each_seed(&plans, 0..*seeds, &[], &mut add_seed);
        ran.map_err(|error| at_point(error, &assignments))?;

        type Interval = fn(&Estimate, Unit) -> Option<(f64, f64)>;
        let row = |(plan, estimates): (&Plan, Vec<Estimate>), interval: Interval| {
            let mut replays = estimates.chunks(columns.len()).map(|replay| {
                let mut values =
                    Vec::from_iter(replay.iter().map(|it| it.mean().unwrap_or(f64::NAN)));
                for (estimate, column) in replay.iter().zip(columns).filter(|_| *seeds > 1) {
                    values
                        .extend(interval(estimate, column.unit).map_or([f64::NAN; 2], Into::into));
                }
                values
            });
            let [values, bunched] = [replays.next(), replays.next()].map(Option::unwrap_or_default);
            SetupRow { setup: plan.name.clone(), values, bunched }
        };
        let rows = plans.iter().zip(means).map(|it| row(it, Estimate::interval_in)).collect();
        let differences = plans.iter().zip(differences).skip(1).filter(|_| *seeds > 1);
        let differences = differences.map(|it| row(it, |it, _| it.interval())).collect();
        Ok(PointResult { index, rows, differences, estimated_peaks })
    }

    /// `decisions.csv`, for which each point is run again on its first seed.
    pub fn decisions<'a>(&'a self, runner: Runner<'a>) -> Artifact<'a> {
        let grid = &self.design.grid;
        runner.decisions(grid.columns(), grid.points(), |point| {
            Ok((grid.cells(point).collect(), self.experiment.plans(&grid.assignments(point))?))
        })
    }
}
