//! `rlsim chart`.

use std::path::PathBuf;

use super::chart_flags::{ChartFlags, ViewFlags, check_words};
use super::options::Overrides;
use super::output::Status;
use super::run::RunResults;
use super::{console, source};
use crate::lab::repeat::Repeat;
use crate::report::file_name;
use crate::report::run::{RunReport, chart_config};
use rlsim_base::error::{Error, Result, SourceSpan, printable};
use rlsim_base::settings::Located;
use rlsim_chart::{ChartConfig, Theme};

/// Make one chart of a scenario for a document or a slide, as SVG or PNG
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim chart metastable                     list its charts
  rlsim chart metastable goodput --only retries,shedding --to 1m -o storm.svg
  rlsim chart retry-storm --y succeeded --cumulative --size slide -o total.png
  rlsim chart metastable goodput --list-words > words.toml

Without -o, the chart goes to SCENARIO-CHART.svg.")]
pub struct Args {
    /// A scenario file, or the name of a built-in scenario
    scenario: PathBuf,

    /// A chart of the run, such as goodput, or the name of one of the scenario's chart tables
    chart: Option<String>,

    /// Plot these columns of timeline.csv or layer-timeline.csv instead
    #[arg(long, value_name = "COLUMNS")]
    y: Vec<String>,

    /// Add up the counts of --y over time
    #[arg(long)]
    cumulative: bool,

    /// Draw the setups of --y in one panel [default with --cumulative]
    #[arg(long, conflicts_with = "side_by_side")]
    overlay: bool,

    /// Give each setup of --y a panel [default without --cumulative]
    #[arg(long)]
    side_by_side: bool,

    #[command(flatten)]
    view: ViewFlags,

    #[command(flatten)]
    overrides: Overrides,

    /// Run with N random seeds, for the charts that show averages
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: Repeat,

    /// Print no progress and no notes
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    flags: ChartFlags,

    /// Colours for a light or a dark page [default: light]
    #[arg(long, value_enum)]
    theme: Option<Theme>,
}

impl Args {
    pub fn run(mut self) -> Result<Status> {
        let mut document = source::scenario(&self.scenario)?;
        let (mut scenario, _inputs) = self.overrides.prepare(&mut document, self.quiet)?;
        let name = self.chart.clone().unwrap_or_else(|| self.y.join(","));
        let is_wanted = self.flags.output.is_some() || self.flags.list_words;
        if !is_wanted && !name.is_empty() {
            let stem = [&document.name, &name].map(|part| file_name(part)).join("-");
            self.flags.output = Some(format!("{stem}.svg").into());
        }
        let written = scenario.chart_config(self.chart.as_deref().unwrap_or_default());
        if self.chart.is_some() && !self.y.is_empty() && written.y.0.is_empty() {
            return Err(Error::new(format!("give the chart `{name}` or --y, not both")));
        }
        let data = (self.view.table().list("y", &self.y))
            .switch("cumulative", self.cumulative.then_some(true))
            .switch("overlay", (self.overlay || self.side_by_side).then_some(self.overlay));
        let config =
            self.flags.config(ChartConfig { theme: self.theme, ..data.read()? }.or(written))?;
        check_words(&scenario, &config)?;
        if !name.is_empty() {
            let name = Located { value: name.clone(), span: SourceSpan::of_flag("CHART", &name) };
            chart_config::prepare(&mut scenario, &name, &config)?;
        }

        let (plans, repeat) = (&scenario.plans, self.repeat);
        let results = console::progress("simulating", self.quiet, |runner| {
            RunResults::complete(runner, plans, runner.part(repeat.share()).run(plans)?, repeat)
        })?;
        let run = results.report(&document, &scenario);

        if name.is_empty() {
            return list_charts(&run, is_wanted);
        }
        self.flags.deliver(&run.configured_chart(&name, &config)?, Theme::default())?;
        let unmet = run.checks.iter().filter(|it| !it.is_met()).map(|it| format!("not met: {it}"));
        let notes = scenario.notes.iter().cloned().chain(run.warnings()).chain(unmet);
        notes.for_each(|note| console::note(&note, self.quiet));
        Ok(Status::Done)
    }
}

/// Lists the charts of `run`. If a chart `is_wanted`, it is an error that none was named.
fn list_charts(run: &RunReport, is_wanted: bool) -> Result<Status> {
    let names = run.chart_names();
    if is_wanted {
        let error = Error::new("name a chart, or choose columns with --y");
        return Err(error.help(format!("available charts: {}", names.join(", "))));
    }
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
    for name in names {
        let title = run.configured_chart(&name, &run.scenario.chart_config(&name))?.title;
        console::print(&(printable(&format!("{name:width$}  {title}")) + "\n"))?;
    }
    Ok(Status::Done)
}
