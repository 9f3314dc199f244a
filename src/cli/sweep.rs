//! `rlsim sweep`.

use std::io::Write;
use std::path::Path;

use super::experiment::ExperimentFlags;
use super::folder::Folder;
use super::journal::Journal;
use super::output::{OutputFlags, Report, Status};
use super::{console, files, options};
use crate::lab::experiment::Experiment;
use crate::lab::grid::Grid;
use crate::lab::repeat::Repeat;
use crate::lab::sweep::{Shard, Sweep, SweepResults, conflict};
use crate::report::Format;
use rlsim_base::display::words::counted;
use rlsim_base::error::{Result, printable};
use rlsim_base::units::thousands;

/// Run a scenario at every combination of some settings, and chart what changes
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Values:
  10,20,50        a list, of any kind of value
  0..100          a range of numbers, rates (10/s..200/s) or durations (0..2s), in round steps
  0..100:25       in steps of 25
  1..1024:x2      doubling
  1..1000:log     1, 2, 5, 10, 20 and so on

Examples:
  rlsim sweep burst --vary limit=50/s..400/s:50
  rlsim sweep api.toml --vary limit=10/s..1000/s:log --vary burst=1..64:x2 --metric p99_ms
  rlsim sweep --log access.log --layer 'nginx limit=1/s key=ip' --vary burst=0..50 --repeat 10
  seq 8 | parallel rlsim sweep api.toml --vary burst=1..5000:1 --shard {}/8 --out parts

A sweep that is interrupted goes on where it stopped when you give the same command again.
Its files go to output/NAME-sweep.")]
pub struct Args {
    /// A setting and its values, such as burst=10,20,50; repeat the flag to combine settings
    #[arg(long, required = true, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// The metrics to show, such as p99_ms or traffic.users.success_rate [default: those that
    /// change]
    #[arg(long, value_name = "METRIC", value_delimiter = ',')]
    metric: Vec<String>,

    /// Run each point on N seeds, and give means with 95% intervals
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: Repeat,

    /// Run only part I of N, and write it for `rlsim merge`
    #[arg(long, value_name = "I/N", conflicts_with = "decisions")]
    shard: Option<Shard>,

    /// Also write decisions.csv, with a row for each attempt at each point, on the first seed
    #[arg(long)]
    decisions: bool,

    #[command(flatten)]
    flags: ExperimentFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (output, grid) = (&self.flags.output, Grid::parse(&self.vary)?);
        let document = self.flags.document(self.decisions)?;
        let experiment =
            Experiment::new(document, &grid, |scenarios| options::load(scenarios, output.quiet))?;
        let mut folder = self.flags.open(&experiment, "sweep")?;
        let path = folder.path().to_owned();
        let (points, shard) = (grid.points(), self.shard.unwrap_or(Shard::WHOLE));
        let command = options::command_line();
        let sweep =
            Sweep::new(experiment, grid, self.repeat, &self.metric, output.theme(), command)?;
        let design = &sweep.design;
        let shard_file = self.shard.map(|it| path.join(format!("shard-{}.jsonl", it.file_stem())));
        let check_replaceable = |file: &Path| {
            let why =
                file.symlink_metadata().ok().and_then(|_| conflict(files::open(file).ok(), design));
            why.map_or(Ok(()), |why| Err(files::will_not_replace(file, &why, "--out")))
        };
        shard_file.as_deref().map(check_replaceable).transpose()?;

        let (mut journal, mut finished) = Journal::open(&path, design, shard)?;
        for (file, points) in journal.others() {
            output.note(&format!(
                "{} holds {} of another sweep or another build of rlsim, and is left as it is; \
                 only the same command and build can resume it",
                printable(&file.to_string_lossy()),
                counted(points as u64, "point"),
            ));
        }
        let (done, all) = (finished.len() as u64, thousands(shard.points(points).len() as u64));
        if done > 0 {
            output.note(&format!("resuming: {} of {all} points were done before", thousands(done)));
        }
        let remaining = Vec::from_iter(shard.points(points).skip(finished.len()));
        let mut keep = |point| journal.add(&point).map(|()| finished.push(point));
        output.with_progress("sweeping", |runner| sweep.run(runner, &remaining, &mut keep))?;
        let results = SweepResults::new(design.clone(), finished);
        if self.decisions {
            output
                .with_progress("writing decisions", |it| folder.add(vec![sweep.decisions(it)]))?;
        }
        if let Some(file) = shard_file {
            let failed = |cause| files::cannot_write(&file, cause);
            let write = |it: &mut dyn Write| results.write_shard(shard, it).map_err(failed);
            files::write_atomically(&file, &write, &|| check_replaceable(&file))?;
            if output.format != Format::Table {
                console::print(&output.format.render(&results.table()))?;
            } else if output.is_for_people() {
                let (file, points) = (printable(&file.to_string_lossy()), thousands(points as u64));
                console::print(&format!("{file}: {all} of {points} points\n"))?;
            }
        } else {
            finish(&results, folder, output)?;
        }
        journal.discard();
        Ok(Status::Done)
    }
}

pub fn finish(sweep: &SweepResults, folder: Folder, output: &OutputFlags) -> Result<Status> {
    let page = sweep.page();
    let report = Report {
        artifacts: sweep.tables().into_iter().chain(page.artifacts(output.theme())).collect(),
        manifest: sweep.manifest(),
        show: &|screen| sweep.show(&page, screen),
        render: &|format| format.render(&sweep.table()),
        notes: sweep.caveats(),
        unmet: Vec::new(),
    };
    output.finish(folder, report)
}
