//! `rlsim compare`.

use std::path::Path;

use super::chart_flags::{ChartFlags, ViewFlags, check_words};
use super::folder::Folder;
use super::options;
use super::output::{Report, Status};
use super::run::RunOptions;
use crate::lab::compare::{AlgorithmComparison, CompareConfig, ProductComparison, Scorecard};
use crate::report::{Artifact, Format};
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings;
use rlsim_base::units::{Nanos, Rate};
use rlsim_chart::ChartConfig;

/// Compare every algorithm at one limit, on steady, bursty, boundary and bot traffic
#[derive(Debug, clap::Args)]
#[command(mut_arg("expect", |flag| flag.hide(true)))]
#[command(after_help = "\
Examples:
  rlsim compare
  rlsim compare --products
  rlsim compare --limit 10/s --burst 20
  rlsim compare --limit 5000/h --format markdown
  rlsim compare --chart boundary --only fixed-window,gcra --size slide -o edge.png
  rlsim compare --set anchor=first --set max_wait=2s")]
pub struct Args {
    /// The limit that every algorithm enforces; the traffic scales with it [default: 100/m]
    #[arg(long, value_name = "RATE")]
    limit: Option<String>,

    /// The burst or queue size, for the algorithms that have one [default: the limit's count]
    #[arg(long, value_name = "N")]
    burst: Option<String>,

    /// Compare real products instead: how many requests each one allows at this limit
    #[arg(long, conflicts_with_all = ["burst", "set", "seed", "repeat", "decisions", "chart"])]
    products: bool,

    #[command(flatten)]
    options: RunOptions,

    #[command(flatten)]
    flags: ChartFlags,

    /// The chart that -o, the title and the axis flags apply to; the other chart flags apply to all
    #[arg(long, value_name = "NAME", default_value = "worst-case")]
    chart: String,

    #[command(flatten)]
    view: ViewFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if !self.options.expect.is_empty() {
            return Err(Error::new("--expect has no effect")
                .help("`compare` checks no goals; `run`, `replay` and `diff` do"));
        }
        let config = self.flags.config(self.view.table().read()?)?;
        config.check_span()?;
        if self.products {
            self.compare_products(&config)
        } else {
            self.compare_algorithms(&config)
        }
    }

    /// The value of `--limit`, which must pass `check`.
    fn limit(&self, check: fn(Rate) -> Result<()>) -> Result<Option<Rate>> {
        let Some(text) = &self.limit else { return Ok(None) };
        let limit = text.parse().and_then(|limit| check(limit).map(|()| Some(limit)));
        limit.map_err(|error| error.at(&SourceSpan::of_flag("--limit", text)))
    }

    fn compare_algorithms(&self, config: &ChartConfig) -> Result<Status> {
        let output = &self.options.output;
        let mut settings = CompareConfig::defaults();
        let limit = self.limit(|_| Ok(()))?.map(|limit| limit.to_string());
        for (key, value) in [("limit", &limit), ("burst", &self.burst)] {
            let Some(value) = value else { continue };
            let place = SourceSpan::of_flag(format!("--{key}"), format!("{key}={value}"));
            settings.set(settings::assignment(&place)?);
        }
        self.options.overrides.apply(&mut settings)?;
        let comparison = AlgorithmComparison::new(&settings)?;
        check_words(&comparison.scenario, config)?;
        let mut folder = Folder::open(output.folder(&settings.name), None::<&Path>)?;

        let manifest = self.options.manifest(&comparison.scenario);
        let scorecard = output.with_progress("comparing", |runner| {
            let runs =
                self.options.simulate(runner.part(0.5), &comparison.scenario.plans, &mut folder)?;
            Scorecard::new(runner.part(0.5), comparison, runs, self.options.repeat)
        })?;
        let charts = scorecard.charts(&self.chart, config)?;
        let mut notes = scorecard.warnings();
        for (file, chart) in &charts {
            if file.strip_suffix(".svg") == Some(&self.chart) {
                self.flags.deliver(chart, output.theme())?;
            }
            notes.extend(chart.check_size().err().map(|it| format!("{file}: {}", it.message())));
        }
        if self.flags.list_words {
            return Ok(Status::Done);
        }
        let page = scorecard.page(charts, &options::command_line()).artifacts(output.theme());
        let report = Report {
            artifacts: scorecard.tables().into_iter().chain(page).collect(),
            manifest,
            show: &|screen| scorecard.show(screen),
            render: &|format| match format {
                Format::Markdown => scorecard.markdown(),
                _ => format.render(&scorecard.summary()),
            },
            notes,
            unmet: Vec::new(),
        };
        output.finish(folder, report)
    }

    fn compare_products(&self, config: &ChartConfig) -> Result<Status> {
        let output = &self.options.output;
        let limit = self.limit(ProductComparison::check)?.unwrap_or(Rate::new(100, Nanos::MINUTE));
        let folder = Folder::open(output.folder("products"), None::<&Path>)?;

        let comparison = output
            .with_progress("comparing", |runner| ProductComparison::measure(runner, limit))?;
        let chart = comparison.chart(config)?;
        self.flags.deliver(&chart, output.theme())?;
        if self.flags.list_words {
            return Ok(Status::Done);
        }
        let (table, command) = (comparison.table(), options::command_line());
        let mut artifacts = comparison.page(chart, &command).artifacts(output.theme());
        artifacts.push(Artifact::csv(ProductComparison::FILE, table.clone()));
        let report = Report {
            artifacts,
            manifest: serde_json::json!({ "command": command }),
            show: &|screen| comparison.show(screen),
            render: &|format| format.render(&table),
            notes: comparison.notes(),
            unmet: Vec::new(),
        };
        output.finish(folder, report)
    }
}
