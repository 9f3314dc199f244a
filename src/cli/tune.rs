//! `rlsim tune`.

use super::experiment::ExperimentFlags;
use super::options;
use super::output::{Report, Status};
use crate::lab::grid::Grid;
use crate::lab::repeat::Repeat;
use crate::lab::tune::{Objective, SearchedKey, Tuning};
use rlsim_base::error::Result;

/// Find the lowest or highest value of a setting that meets your goals
#[derive(Debug, clap::Args)]
#[command(
    group = clap::ArgGroup::new("target").required(true),
    after_help = "\
Examples:
  rlsim tune burst --minimize limit=1/s..1000/s --goal 'success_rate>=90%'
  rlsim tune api.toml --maximize layer.api.limit=100/s..1000/s --goal 'p99_ms<200'
  rlsim tune --log access.log --layer 'nginx key=ip nodelay=true' --bots 'path=*xmlrpc.php' \\
    --vary limit=1r/s,2r/s,10r/s --minimize burst=0..500 --goal 'people_limited_share<=0.1%'

The exit code is 1 if no value meets the goals. The files go to output/NAME-tune."
)]
pub struct Args {
    /// Find the lowest value of this setting within a range, such as burst=0..500
    #[arg(long, value_name = "KEY=LOW..HIGH", group = "target")]
    minimize: Option<String>,

    /// Find the highest value of this setting within a range
    #[arg(long, value_name = "KEY=LOW..HIGH", group = "target")]
    maximize: Option<String>,

    /// A condition that must hold, such as 'p99_ms<200' or 'traffic.users.success_rate>=99%'
    #[arg(long, required = true, value_name = "METRIC<=VALUE")]
    goal: Vec<String>,

    /// Search once for each of these values of another setting, as in `rlsim sweep`
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// A value must pass on each of N seeds [default: 5, or 1 if nothing is random]
    #[arg(long, value_name = "N")]
    repeat: Option<Repeat>,

    /// Also write decisions.csv, for each answer and the value that fails, on the first seed
    #[arg(long)]
    decisions: bool,

    #[command(flatten)]
    flags: ExperimentFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (output, grid) = (&self.flags.output, Grid::parse(&self.vary)?);
        let target = match self.minimize {
            Some(range) => SearchedKey::parse(&range, Objective::Minimize),
            None => SearchedKey::parse(&self.maximize.unwrap_or_default(), Objective::Maximize),
        }?;
        let document = self.flags.document(self.decisions)?;
        let tuning = Tuning::new(document, grid, target, &self.goal, self.repeat, |scenarios| {
            options::load(scenarios, output.quiet)
        })?;
        let mut folder = self.flags.open(&tuning.experiment, "tune")?;

        let results = output.with_progress("searching", |runner| tuning.run(runner))?;
        if self.decisions {
            output
                .with_progress("writing decisions", |it| folder.add(vec![results.decisions(it)]))?;
        }
        let command = options::command_line();
        let page = results.page(&command);
        // An imported layer uses labels that exist only in the import, so its SPEC cannot be
        // pasted.
        let has_specs = self.flags.source.config.is_none();
        let report = Report {
            artifacts: results.tables().into_iter().chain(page.artifacts(output.theme())).collect(),
            manifest: results.manifest(&command),
            show: &|screen| results.show(has_specs, screen),
            render: &|format| format.render(&results.table()),
            notes: results.notes(),
            unmet: Vec::from_iter((!results.has_answer()).then(|| results.finding())),
        };
        output.finish(folder, report)
    }
}
