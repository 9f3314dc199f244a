//! `rlsim worst-case`.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::json;

use super::files;
use super::folder::Folder;
use super::options::{self, Overrides};
use super::output::{OutputFlags, Report, Status};
use super::source;
use crate::lab::worst_case::{SearchTarget, WorstCases, is_witness};
use crate::report::Artifact;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, OneOrMany, Positive, Setting};
use rlsim_base::units::Nanos;
use rlsim_scenario::{Flag, Position, Scenario, Spec};

/// Find the most requests that one client can get through a limit, with the worst timing
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim worst-case --layer 'all limit=100/m' --span 2s,1m
  rlsim worst-case --layer 'nginx limit=10/s burst=20 nodelay=true' --span 1s --replicas 4
  rlsim worst-case --layer 'sliding-counter limit=100/m' --witness attack.csv")]
pub struct Args {
    /// The limit, such as 'gcra limit=10/s burst=20'; `all` or a list of types compares algorithms
    #[arg(long, required = true, value_name = "SPEC")]
    layer: Vec<String>,

    /// Count the requests in these lengths of time, such as 2s,1m [default: the limit's period]
    #[arg(long, value_name = "DURATION,...")]
    span: Vec<String>,

    /// How many instances the client can reach, each with its own counters [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    replicas: Option<u32>,

    /// Write the worst-case requests to this file, as a trace for `rlsim replay`
    #[arg(long, value_name = "FILE")]
    witness: Option<PathBuf>,

    /// Override a key of the layer, such as burst=50
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,

    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = &self.output;
        let mut overrides = Overrides { set: self.set.clone(), seed: None };
        if let Some(count) = self.replicas {
            overrides.set.extend(["gateway", "backend"].map(|it| format!("{it}.replicas={count}")));
        }
        let scenario = Scenario::prepare(&source::layers_alone(&self.layer, &overrides)?)?;
        let targets: Vec<_> = scenario.plans.iter().map(SearchTarget::of).collect::<Result<_>>()?;
        let is_unused = |path: &[&str]| {
            !matches!(path, ["layer", ..] | ["gateway" | "backend", "replicas"] | ["region", ..])
        };
        if let Some(flag) = Flag::all_where(&scenario.plans[0].settings, is_unused).first() {
            return Err(Error::new(format!("{flag} has no effect"))
                .help("`worst-case` uses only the layer's keys and --replicas"));
        }
        let spans = self.spans(targets[0].limit.period())?;
        self.witness.as_deref().map(check_witness_path).transpose()?;
        let folder = Folder::open(output.folder("worst-case"), &self.witness)?;

        let peaks = output
            .with_progress("searching", |runner| WorstCases::search(runner, &targets, &spans))?;
        if let Some(path) = &self.witness {
            output.with_progress("writing the trace", |runner| {
                let check = || check_witness_path(path);
                files::write_atomically(path, &|file| peaks.write_witness(runner, file), &check)
            })?;
        }

        let (table, command) = (peaks.table(), options::command_line());
        let replay = self.witness.as_deref().map(|path| replay_command(path, &targets, &spans));
        let mut page = peaks.page(&command);
        page.notes
            .extend(replay.iter().map(|it| format!("Replay the worst-case requests with: {it}")));
        let mut artifacts = page.artifacts(output.theme());
        artifacts.push(Artifact::csv(WorstCases::FILE, table.clone()));
        // The rest of a plan describes only the placeholder traffic, so it is left out.
        let setups = scenario.plans.iter().zip(&targets).map(|(plan, target)| {
            json!({ "name": plan.name, "replicas": target.replicas, "resolved": plan.resolved() })
        });
        let scenario = json!({ "setups": Vec::from_iter(setups) });
        let note =
            replay.as_ref().map(|it| format!("to replay the worst-case requests, run:\n  {it}"));
        let report = Report {
            artifacts,
            manifest: json!({ "command": command, "replay": replay, "scenario": scenario }),
            show: &|screen| peaks.show(screen),
            render: &|format| format.render(&table),
            notes: Vec::from_iter(note),
            unmet: Vec::new(),
        };
        output.finish(folder, report)
    }

    /// Each span once, in the order given.
    fn spans(&self, default: Nanos) -> Result<Vec<Nanos>> {
        let mut spans = Vec::new();
        for text in &self.span {
            let node = settings::value(&SourceSpan::of_flag("--span", text))?;
            let OneOrMany(given) = OneOrMany::read(&node).map_err(|error| error.at(&node.span))?;
            spans.extend(given.into_iter().map(|Positive::<Nanos>(span)| span));
        }
        Ok(if spans.is_empty() { vec![default] } else { spans.into_iter().unique().collect() })
    }
}

/// Refuses a `path` that holds anything but an earlier witness.
fn check_witness_path(path: &Path) -> Result<()> {
    let holds_witness = || files::open(path).and_then(is_witness).unwrap_or(false);
    if path.symlink_metadata().is_ok_and(|metadata| !(metadata.is_file() && holds_witness())) {
        let why = "it is not a trace that --witness wrote";
        return Err(files::will_not_replace(path, why, "--witness"));
    }
    Ok(())
}

/// The command that replays the trace through the same limits. Filters are left out because the
/// trace has one client and no labels. Bans are left out because each algorithm rejects some of the
/// requests that were found for another algorithm.
fn replay_command(path: &Path, targets: &[SearchTarget<'_>], spans: &[Nanos]) -> String {
    const LEFT_OUT: [&str; 10] = [
        "method",
        "limit-allowlist",
        "limit-whitelist",
        "type",
        "key",
        "ip_prefix",
        "match",
        "except",
        "ban",
        "peak_over",
    ];
    let kinds = Spec::new(targets.iter().map(|it| it.layer.written().kind).join(","));
    let spec = targets.iter().fold(kinds, |spec, it| spec.with_written(it.layer, &LEFT_OUT));
    // A product that rejects requests without a key needs one that the witness has.
    let has_key_guard =
        |it: &SearchTarget<'_>| it.layer.origin.iter().any(|it| it.expansion.len() > 1);
    let spec = spec.with_if(targets.iter().any(has_key_guard), "key", "client");
    let layer_flag = spec.with("peak_over", spans.iter().join(",")).flag();

    let SearchTarget { layer, replicas, .. } = targets[0];
    let place = if layer.at == Position::Server { "backend" } else { "gateway" };
    let set =
        if replicas > 1 { format!(" --set {place}.replicas={replicas}") } else { String::new() };
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    let path = shlex::try_quote(&path).unwrap_or_default();
    format!("rlsim replay {path} {layer_flag}{set}")
}
