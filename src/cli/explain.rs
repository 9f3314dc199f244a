//! `rlsim explain`.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::chart_flags::{ChartFlags, FlagTable, check_words};
use super::folder::Folder;
use super::options::{self, Overrides};
use super::output::{OutputFlags, Report, Status};
use super::replay::ReplayFlags;
use super::source;
use crate::lab::explain::{Explanation, Question, TimeFlag};
use crate::report::Artifact;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::units::Nanos;
use rlsim_model::traffic::{Class, Origin, Spacing};
use rlsim_scenario::Scenario;

/// The layers and requests that are shown unless the user gives others. The requests come in a
/// burst across a window's edge, which every algorithm treats in its own way, and then thin out.
const CLASSIC_LAYERS: &str =
    "fixed-window,sliding-log,sliding-counter,token-bucket,leaky-bucket limit=3/4s";
const CLASSIC_TIMES: &str = "2,2.7,3.2,3.5,3.8,4.2,4.6,5,5.4,6.3,7.4,9";

/// Show why each request passes, waits or is rejected, and draw the limiter's state
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim explain
  rlsim explain --layer 'sliding-log,token-bucket limit=3/4s' --at 0.5,1,1.2,3.9,4.1,4.3 --animate
  rlsim explain --only fixed-window,token-bucket,leaky-bucket --size slide -o slide.png
  rlsim explain boundary --client spike-1 --from 58s --to 62s
  rlsim explain --log access.log --layer 'nginx limit=2/s key=ip' --client 203.0.113.9 --around 12:27:51")]
pub struct Args {
    /// A scenario file, or the name of a built-in scenario
    #[arg(value_name = "SCENARIO", conflicts_with_all = ["layer", "log", "at"])]
    scenario: Option<PathBuf>,

    /// A limit, such as 'gcra limit=10/s burst=20' [default: five common algorithms at 3/4s]
    #[arg(long, value_name = "SPEC")]
    layer: Vec<String>,

    /// When one client's requests arrive, in seconds or as durations [default: 12 examples]
    #[arg(long, value_name = "TIME,...", conflicts_with = "log")]
    at: Vec<String>,

    /// Take the requests from these logs
    #[arg(long, value_name = "LOG", num_args = 1..)]
    log: Vec<PathBuf>,

    /// Whose requests to explain [default: the first client that is rejected]
    #[arg(long, value_name = "NAME")]
    client: Option<String>,

    /// Start at this time, such as 58s, or 12:27:00 in a log
    #[arg(long, value_name = "TIME")]
    from: Option<String>,

    /// End at this time
    #[arg(long, value_name = "TIME")]
    to: Option<String>,

    /// Show the requests near this time [default: the time of the first rejection]
    #[arg(long, value_name = "TIME", conflicts_with_all = ["from", "to"])]
    around: Option<String>,

    /// Explain only these setups
    #[arg(long, value_name = "SETUP,...")]
    only: Vec<String>,

    /// Draw only these layers
    #[arg(long, value_name = "LAYER,...", value_delimiter = ',')]
    show: Vec<String>,

    /// Animate the SVG chart from left to right
    #[arg(long)]
    animate: bool,

    #[command(flatten)]
    overrides: Overrides,

    #[command(flatten)]
    output: OutputFlags,

    #[command(flatten)]
    figure: ChartFlags,

    #[command(flatten)]
    source: ReplayFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = &self.output;
        let (mut scenario, folder) = self.prepare()?;
        let only = FlagTable::new().list("only", &self.only).read()?;
        let mut config = self.figure.config(only.or(scenario.chart_config("explain")))?;
        scenario.check_names(&config)?;
        check_words(&scenario, &config)?;
        scenario.keep_only(&config.only.0)?;
        let [from, to] = [config.from.take(), config.to.take()].map(|end| Some(end?.value));
        let question = self.question(from, to)?;
        spread_coarse_stamps(&mut scenario);
        scenario.notes.iter().for_each(|note| output.note(note));
        let explanation = output.with_progress("simulating", |runner| {
            Explanation::run(runner, &scenario.plans, &question)
        })?;

        let (table, command) = (explanation.table(), options::command_line());
        let chart = config.apply(explanation.chart(&config, self.animate))?;
        self.figure.deliver(&chart, output.theme())?;
        if self.figure.list_words {
            return Ok(Status::Done);
        }
        let mut page = explanation.page(chart, &command);
        page.notes.clone_from(&scenario.notes);
        let mut artifacts = page.artifacts(output.theme());
        artifacts.push(Artifact::csv(Explanation::TABLE_FILE, table.clone()));
        let report = Report {
            artifacts,
            manifest: json!({ "command": command, "client": explanation.client, "scenario": scenario }),
            show: &|screen| explanation.show(screen),
            render: &|format| format.render(&table),
            notes: Vec::new(),
            unmet: Vec::new(),
        };
        output.finish(folder, report)
    }

    /// The client and the times that the flags ask for. Flags override `from` and `to`, which come
    /// from the scenario's chart table.
    fn question(&self, from: Option<Nanos>, to: Option<Nanos>) -> Result<Question> {
        let time = |flag: &str, text: &Option<String>| {
            let parse = |text: &String| {
                TimeFlag::parse(text).map_err(|it| it.at(&SourceSpan::of_flag(flag, text)))
            };
            text.as_ref().map(parse).transpose()
        };
        // Requests that were typed are all shown, from the start.
        let from = from.or(self.is_typed().then_some(Nanos::ZERO));
        let elapsed =
            |end: Option<Nanos>| end.filter(|_| self.around.is_none()).map(TimeFlag::Elapsed);
        Ok(Question {
            client: self.client.clone(),
            from: time("--from", &self.from)?.or(elapsed(from)),
            to: time("--to", &self.to)?.or(elapsed(to)),
            around: time("--around", &self.around)?,
            layers: self.show.clone(),
        })
    }

    /// Whether the requests come from `--at` or its default.
    fn is_typed(&self) -> bool {
        self.scenario.is_none() && self.log.is_empty()
    }

    /// The scenario, and the folder that it may write to.
    fn prepare(&self) -> Result<(Scenario, Folder)> {
        if self.is_typed() {
            self.source.check(&[])?;
            let folder = Folder::open(self.output.folder("explain"), None::<PathBuf>)?;
            return Ok((self.typed_scenario()?, folder));
        }
        let (scenario, quiet) = (self.scenario.as_deref(), self.output.quiet);
        let mut document = self.source.document(scenario, &self.log, &self.layer, quiet)?;
        document.keeps_sources = true;
        // Expectations are not checked here, and they would make `--set type=gcra` an error.
        document.table.remove("expect");
        let (scenario, inputs) = self.overrides.prepare(&mut document, quiet)?;
        let folder = self.output.command_folder(&document.name, "explain");
        Ok((scenario, Folder::open(folder, inputs.files().chain(document.path.as_deref()))?))
    }

    fn typed_scenario(&self) -> Result<Scenario> {
        let or_classic = |given: &[String], classic: &str| {
            if given.is_empty() { vec![classic.to_owned()] } else { given.to_vec() }
        };
        let mut times = Vec::new();
        for list in or_classic(&self.at, CLASSIC_TIMES) {
            for text in list.split([',', ' ']).filter(|text| !text.is_empty()) {
                let place = SourceSpan::of_flag("--at", text);
                times.push(TimeFlag::elapsed(text).map_err(|it| it.at(&place))?);
            }
        }
        if times.is_empty() {
            return Err(Error::new("--at names no time").help("write it like --at 0.5,1,1.2"));
        }
        let mut overrides = self.overrides.clone();
        let at = format!("traffic.any.at={}", times.iter().join(","));
        overrides.set.splice(..0, ["traffic.any.pattern=times".to_owned(), at]);
        let layers = or_classic(&self.layer, CLASSIC_LAYERS);
        Scenario::prepare(&source::layers_alone(&layers, &overrides)?)
    }
}

/// A log with coarse stamps usually runs both spread and bunched. An explanation follows one run,
/// so this picks the spread one, and replaces the note about the two.
fn spread_coarse_stamps(scenario: &mut Scenario) {
    for class in scenario.plans.iter_mut().flat_map(|plan| &mut plan.classes) {
        let earlier = class.notes();
        let Class { origin: Origin::Log(replay), name, .. } = class else { continue };
        if replay.spacing.is_none() {
            replay.spacing = Some(Spacing::Spread);
            let note = format!(
                "the log's timestamps are too coarse to show the exact timing, so each request gets a \
                 random time within its timestamp, and a close decision may differ from the real one; \
                 `--set traffic.{name}.stamps=exact` uses the timestamps as they are"
            );
            let kept = class.notes();
            scenario.notes.retain(|it| *it != note && (kept.contains(it) || !earlier.contains(it)));
            scenario.notes.push(note);
        }
    }
}
