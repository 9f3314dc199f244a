//! `rlsim run`, and the steps that `replay`, `diff`, `compare` and `chart` share with it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::folder::Folder;
use super::options::{self, Overrides};
use super::output::{OutputFlags, Report, Status};
use super::{chart_flags, console, source};
use crate::lab::repeat::Repeat;
use crate::lab::runner::{DECISIONS_FILE, Runner, decisions_header};
use crate::lab::tune;
use crate::report::run::RunReport;
use crate::report::{Format, file_name};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::table::{Column, Table, Unit};
use rlsim_model::metrics::Results;
use rlsim_model::metrics::estimate::{Repeats, bunched_runs};
use rlsim_scenario::{Document, Plan, Scenario};

/// Simulate scenarios, print how their setups compare, and write tables and charts
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim run scenarios/burst.toml
  rlsim run api.toml --set layer.api.limit=50/m
  rlsim run bots --repeat 20
  rlsim run metastable --only retries,shedding
  rlsim run api.toml --format csv --decisions --out results")]
pub struct Args {
    /// Scenario files, or names of built-in scenarios
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,

    /// Run only these setups, and check only their expectations
    #[arg(long, value_name = "SETUPS")]
    only: Vec<String>,

    #[command(flatten)]
    options: RunOptions,
}

/// The flags of a command that runs each setup of a scenario.
#[derive(Clone, Debug, clap::Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub overrides: Overrides,

    /// Run with N random seeds, and show means with 95% confidence intervals
    #[arg(long, value_name = "N", default_value = "1")]
    pub repeat: Repeat,

    /// Exit with 1 if a setup (other than the baseline) misses this goal, such as
    /// 'people_limited_share<=1%'
    #[arg(long, value_name = "GOAL")]
    pub expect: Vec<String>,

    #[command(flatten)]
    pub output: OutputFlags,

    /// Also write decisions.csv, with a row for each attempt
    #[arg(long)]
    pub decisions: bool,
}

impl RunOptions {
    pub fn run(&self, document: Document) -> Result<Status> {
        let folder = self.output.folder(&document.name);
        finish_all(vec![Job::prepare(document, &folder, self)?], &[String::new()], self)
    }

    /// Runs each of `plans` on its own seed, and adds their decisions to `folder` if they are
    /// wanted.
    pub fn simulate(
        &self,
        runner: Runner<'_>,
        plans: &[Plan],
        folder: &mut Folder,
    ) -> Result<Vec<Results>> {
        if !self.decisions {
            return runner.run(plans);
        }
        let parts = plans.iter().map(|_| folder.temporary_file()).collect::<Result<Vec<_>>>()?;
        let runs = runner.run_with_decisions(plans, &parts)?;
        folder.add_parts(DECISIONS_FILE, decisions_header(Vec::new()), parts);
        Ok(runs)
    }

    /// What `run.json` says of a run of `scenario`.
    pub fn manifest(&self, scenario: &Scenario) -> serde_json::Value {
        json!({
            "command": options::command_line(),
            "seed": scenario.plans.first().map(|plan| plan.seed),
            "repeat": self.repeat.count(),
            "scenario": scenario,
        })
    }
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let only = self.only.iter().map(|names| SourceSpan::of_flag("--only", names));
        let only = Vec::from_iter(only.flat_map(|place| chart_flags::items(&place)));
        let mut names = Vec::new();
        let mut jobs = Vec::new();
        for path in &self.scenarios {
            let document = source::scenario(path)?;
            let name = source::unused_name(&file_name(&document.name), &names);
            let folder = match &self.options.output.out {
                Some(out) if self.scenarios.len() > 1 => out.join(&name),
                _ => self.options.output.folder(&name),
            };
            let mut job = Job::prepare(document, &folder, &self.options)?;
            job.scenario.keep_only(&only)?;
            jobs.push(job);
            names.push(name);
        }
        finish_all(jobs, &names, &self.options)
    }
}

/// The results of all setups on their first seed, and their statistics if there are more seeds.
pub struct RunResults {
    runs: Vec<Results>,
    bunched: Option<Vec<Results>>,
    repeats: Option<Repeats>,
    command: String,
}

impl RunResults {
    /// Adds the further seeds of `plans` to `runs`. `runner` stands for the work of all seeds.
    pub fn complete(
        runner: Runner<'_>,
        plans: &[Plan],
        runs: Vec<Results>,
        repeat: Repeat,
    ) -> Result<Self> {
        let others = || runner.part(1.0 - repeat.share()).repeat(plans, &runs, repeat);
        let repeats = (repeat != Repeat::ONCE).then(others).transpose()?;
        Ok(Self { bunched: bunched_runs(&runs), runs, repeats, command: options::command_line() })
    }

    pub fn report<'a>(&'a self, document: &'a Document, scenario: &'a Scenario) -> RunReport<'a> {
        let run = RunReport::new(document, scenario, &self.runs, &self.command);
        self.repeats.iter().fold(run.with_bunched(self.bunched.as_deref()), RunReport::repeated)
    }
}

fn finish_all(jobs: Vec<Job>, names: &[String], options: &RunOptions) -> Result<Status> {
    let (output, count) = (&options.output, jobs.len());
    let (mut status, mut summaries) = (Status::Done, Vec::new());
    for (name, Job { document, scenario, mut folder }) in names.iter().zip(jobs) {
        if !summaries.is_empty() && output.is_for_people() {
            console::print("\n")?;
        }
        scenario.notes.iter().for_each(|note| output.note(note));
        let (plans, repeat) = (&scenario.plans, options.repeat);
        let results = output.with_progress("simulating", |runner| {
            let runs = options.simulate(runner.part(repeat.share()), plans, &mut folder)?;
            RunResults::complete(runner, plans, runs, repeat)
        })?;
        let run = results.report(&document, &scenario);
        summaries.push((name.as_str(), run.summary.clone()));
        // A program gets one table for all scenarios, after the last.
        let render = |format: Format| match &summaries[..] {
            some if some.len() < count => String::new(),
            [(_, only)] => format.render(only),
            several => format.render(&stacked(several)),
        };
        let unmet = run.checks.iter().filter(|it| !it.is_met());
        let report = Report {
            artifacts: run.artifacts(output.theme()),
            manifest: options.manifest(&scenario),
            show: &|screen| run.show(screen),
            render: &render,
            notes: run.warnings(),
            unmet: Vec::from_iter(unmet.map(ToString::to_string)),
        };
        status = status.max(output.finish(folder, report)?);
    }
    Ok(status)
}

/// Joins the summaries into one table, whose first column names each row's scenario.
fn stacked(summaries: &[(&str, Table)]) -> Table {
    let first = Column::new("scenario", Unit::Text);
    let columns = [&first].into_iter().chain(summaries.iter().flat_map(|(_, it)| &it.columns));
    let columns = columns.unique_by(|column| &column.name).cloned().collect();
    let mut all = Table { columns, rows: Vec::new() };
    for (name, table) in summaries {
        for row in &table.rows {
            let cells = all.columns[1..].iter().map(|it| table.cell(row, &it.name).clone());
            all.rows.push([(*name).into()].into_iter().chain(cells).collect());
        }
    }
    all
}

/// A scenario that is known to be good, with the folder that it may write to.
struct Job {
    document: Document,
    scenario: Scenario,
    folder: Folder,
}

impl Job {
    /// Checks all that can be checked before anything is simulated or written.
    fn prepare(mut document: Document, folder: &Path, options: &RunOptions) -> Result<Self> {
        document.keeps_sources = options.decisions;
        let (mut scenario, inputs) =
            options.overrides.prepare(&mut document, options.output.quiet)?;
        for goal in &options.expect {
            let place = SourceSpan::of_flag("--expect", goal);
            let expectation = tune::expectation(&place, &scenario.plans)?;
            scenario.expect(expectation).map_err(|it| it.at(&place))?;
        }
        let folder = Folder::open(folder, inputs.files().chain(document.path.as_deref()))?;
        Ok(Self { document, scenario, folder })
    }
}
