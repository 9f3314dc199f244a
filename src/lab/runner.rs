//! The one place where the engine is run: it handles seeds, threads, progress and observers.
//!
//! No result depends on the number of threads, because results are always taken in task order.

use std::fs::File;
use std::io::Write;
use std::ops::{ControlFlow, Range};
use std::sync::Mutex;

use rayon::prelude::*;

use super::baseline::Round;
use super::repeat::{self, Repeat};
use crate::report::{Artifact, Format};
use rlsim_base::csv::CsvWriter;
use rlsim_base::error::{Error, Result};
use rlsim_base::table::{Cell, Column, Row, Table};
use rlsim_base::units::Nanos;
use rlsim_engine::{DecisionLog, Hooks, Notice, Observer, Selection, View};
use rlsim_model::attempt::Attempt;
use rlsim_model::metrics::Results;
use rlsim_model::metrics::estimate::Repeats;
use rlsim_scenario::Plan;

pub const DECISIONS_FILE: &str = "decisions.csv";

/// An observer that calls `see` with each notice. It is done once `see` has asked for a break,
/// though it may get some more notices.
pub(super) fn observer(
    see: impl FnMut(Notice, &[Attempt], View<'_>) -> ControlFlow<()>,
) -> impl Observer {
    struct FromFn<F> {
        see: F,
        is_done: bool,
    }
    impl<F: FnMut(Notice, &[Attempt], View<'_>) -> ControlFlow<()>> Observer for FromFn<F> {
        fn observe(&mut self, notice: Notice, batch: &[Attempt], view: View<'_>) -> Result<()> {
            self.is_done |= (self.see)(notice, batch, view).is_break();
            Ok(())
        }

        fn is_done(&self, _: Nanos) -> bool {
            self.is_done
        }
    }
    FromFn { see, is_done: false }
}

/// Runs a share of a command's work, and reports its progress.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    progress: &'a (dyn Fn(f64) + Sync),
    /// This runner's share of the whole command's work.
    weight: f64,
}

impl<'a> Runner<'a> {
    pub const SILENT: Self = Self::new(&|_| {});

    /// `progress` is called with each further share of the work that is done. The shares add up to
    /// one.
    pub const fn new(progress: &'a (dyn Fn(f64) + Sync)) -> Self {
        Self { progress, weight: 1.0 }
    }

    /// A runner for `share` of this one's work.
    pub fn part(self, share: f64) -> Self {
        Self { weight: self.weight * share, ..self }
    }

    /// Reports that a further `share` of this runner's work is done.
    pub fn advance(self, share: f64) {
        (self.progress)(self.weight * share);
    }

    /// Takes the share of this runner's work that is done so far, and reports what is new.
    fn progress_so_far(self) -> impl Fn(f64) + Sync {
        let reported = Mutex::new(0.0);
        move |done: f64| {
            if let Ok(mut reported) = reported.lock()
                && done.min(1.0) > *reported
            {
                self.advance(done.min(1.0) - *reported);
                *reported = done.min(1.0);
            }
        }
    }

    /// Simulates `plan` once, without comparing it with its baseline.
    fn simulate(
        self,
        plan: &Plan,
        seed: u64,
        observer: Option<&mut dyn Observer>,
    ) -> Result<Results> {
        let progress = self.progress_so_far();
        let observer = observer.map(|observer| observer as &mut dyn Observer);
        rlsim_engine::run(plan, seed, Hooks { observer, progress: Some(&progress) })
            .inspect(|_| progress(1.0))
    }

    /// Shows `observer` a `selection` of the attempts of `plan`, until it is done.
    pub(super) fn watch(
        self,
        plan: &Plan,
        seed: u64,
        selection: Selection<'_>,
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let progress = self.progress_so_far();
        rlsim_engine::watch(plan, seed, selection, observer, &progress).inspect(|()| progress(1.0))
    }

    /// Simulates `plan` on its own seed, and writes its rows of `decisions.csv` to `output`. Each
    /// row starts with the `leading` cells, which tell the runs of a sweep or a search apart.
    fn write_decisions(
        self,
        plan: &Plan,
        leading: &[Cell],
        output: &mut dyn Write,
    ) -> Result<Results> {
        let mut csv = CsvWriter::new(output);
        let write = |row: &Row| {
            leading.iter().fold(&mut csv, CsvWriter::cell).row(row).map_err(cannot_write)
        };
        let results = self.simulate(plan, plan.seed, Some(&mut DecisionLog::new(write)))?;
        csv.finish().map(|_| results).map_err(cannot_write)
    }

    /// `decisions.csv` for `count` tasks. `runs` gives a task's plans, and the cells that its rows
    /// have in the `leading` columns. The plans are simulated in turn while the file is written.
    pub(super) fn decisions(
        self,
        leading: Vec<Column>,
        count: usize,
        runs: impl Fn(usize) -> Result<(Row, Vec<Plan>)> + Send + 'a,
    ) -> Artifact<'a> {
        Artifact::streamed(DECISIONS_FILE, move |output| {
            output.write_all(decisions_header(leading).as_bytes()).map_err(cannot_write)?;
            for task in 0..count {
                let (cells, plans) = runs(task)?;
                let runner = self.part(1.0 / (count * plans.len()) as f64);
                for plan in &plans {
                    runner.write_decisions(plan, &cells, output)?;
                }
            }
            Ok(())
        })
    }

    pub fn run(self, plans: &[Plan]) -> Result<Vec<Results>> {
        self.run_with_decisions(plans, &[])
    }

    /// Like [`Runner::run`], but each plan that has a file in `outputs` writes its rows of
    /// `decisions.csv` there.
    pub fn run_with_decisions(self, plans: &[Plan], outputs: &[File]) -> Result<Vec<Results>> {
        let mut results = Vec::new();
        self.for_each_seed(plans, 0..1, outputs, &mut |_, runs| results = runs)?;
        Ok(results)
    }

    /// The statistics of `plans` over `repeat` seeds. `first` holds each plan's results on its own
    /// seed, which the caller has already run.
    pub fn repeat(self, plans: &[Plan], first: &[Results], repeat: Repeat) -> Result<Repeats> {
        let mut repeats = Repeats::new(first);
        self.for_each_seed(plans, 1..repeat.count(), &[], &mut |_, runs| repeats.add(&runs))?;
        Ok(repeats)
    }

    /// Simulates `plans` on each of the numbered `seeds`. `take` gets the number of each seed in
    /// order, with the results of all plans. See [`Runner::run_with_decisions`] for `outputs`.
    pub(super) fn for_each_seed(
        self,
        plans: &[Plan],
        mut seeds: Range<u32>,
        outputs: &[File],
        take: &mut (dyn FnMut(u32, Vec<Results>) + Send),
    ) -> Result<()> {
        let (round, first) = (Round::new(plans), seeds.start);
        let size = round.runs.len();
        let simulate = |runner: Runner<'_>, task: usize| {
            let (plan, seed) = round.runs[task % size];
            let seed = repeat::seed(seed, first + (task / size) as u32);
            match outputs.get(task) {
                Some(mut output) => runner.write_decisions(plan, &[], &mut output),
                None => runner.simulate(plan, seed, None),
            }
        };
        let mut finished = Vec::new();
        self.for_each(seeds.len() * size, &simulate, &mut |results| {
            finished.push(results);
            if finished.len() == size
                && let Some(seed) = seeds.next()
            {
                take(seed, round.compare(std::mem::take(&mut finished)));
            }
            Ok(())
        })
    }

    /// Does `work` for each index below `count` in parallel, and returns the results in order.
    pub fn map<T: Send>(self, count: usize, work: Work<'_, T>) -> Result<Vec<T>> {
        let mut results = Vec::new();
        self.for_each(count, work, &mut |result| {
            results.push(result);
            Ok(())
        })?;
        Ok(results)
    }

    /// Does `work` for each index below `count` in parallel, and gives `take` the results in order.
    /// Tasks also start in order, so only the few that finish early wait in memory. Stops at the
    /// first error in that order.
    pub(super) fn for_each<T: Send>(
        self,
        count: usize,
        work: Work<'_, T>,
        take: &mut (dyn FnMut(T) -> Result<()> + Send),
    ) -> Result<()> {
        let runner = self.part(1.0 / count as f64);
        let queue = Mutex::new((0, Vec::new(), take, Ok(())));
        in_parallel(count, &|index| {
            let result = work(runner, index);
            let (next, early, take, status) = &mut *queue.lock().ok()?;
            early.resize_with(early.len().max(index + 1 - *next), || None);
            early[index - *next] = Some(result);
            let ready = early.iter().take_while(|it| it.is_some()).count();
            *next += ready;
            for result in early.drain(..ready).flatten() {
                if status.is_ok() {
                    *status = result.and_then(&mut **take);
                }
            }
            status.is_ok().then_some(())
        });
        queue.into_inner().expect("a panic in `take` has ended the work").3
    }
}

/// One task of several: it gets a runner for its share of the work, and its index.
type Work<'a, T> = &'a (dyn Fn(Runner<'_>, usize) -> Result<T> + Sync);

/// Starts `task` for each index below `count` in order, until one returns `None`. It is not
/// generic, so that rayon's code is compiled once.
fn in_parallel(count: usize, task: &(dyn Fn(usize) -> Option<()> + Sync)) {
    (0..count).par_bridge().try_for_each(task);
}

/// The first line of `decisions.csv`, with the `leading` columns before the usual ones.
pub fn decisions_header(leading: Vec<Column>) -> String {
    let columns = [leading, DecisionLog::columns()].concat();
    Format::Csv.render(&Table { columns, rows: Vec::new() })
}

fn cannot_write(cause: std::io::Error) -> Error {
    Error::io(format_args!("write {DECISIONS_FILE}"), cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_come_in_order_up_to_the_first_error() {
        let mut taken = Vec::new();
        let work = |_: Runner<'_>, task| {
            if task < 700 { Ok(task) } else { Err(Error::new(format!("{task}"))) }
        };
        let status = Runner::SILENT.for_each(1000, &work, &mut |task| {
            taken.push(task);
            Ok(())
        });
        assert_eq!(status.unwrap_err().message(), "700");
        assert_eq!(taken, Vec::from_iter(0..700));
    }
}
