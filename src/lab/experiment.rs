//! A scenario at every point of a grid, with its logs decoded once.

use std::sync::Arc;

use itertools::Itertools;

use super::effects::unreached_setups;
use super::grid::{Grid, describe};
use super::metric::Catalogue;
use super::runner::Runner;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::label::{Symbol, SymbolTable};
use rlsim_base::random::Seed;
use rlsim_base::settings;
use rlsim_logs::Log;
use rlsim_model::metrics::Metric;
use rlsim_scenario::{Document, Flag, Inputs, Plan, Scenario, UnresolvedScenario};

/// A scenario that has been validated at every point of a grid.
#[derive(Debug)]
pub struct Experiment {
    pub document: Document,
    pub inputs: Inputs,
    /// The scenario's title, or else its name.
    pub title: String,
    /// The seed of its first setup, at the first point.
    pub seed: u64,
    /// What the user should know about how the logs were read.
    pub notes: Vec<String>,
    pub catalogue: Catalogue,
    /// The setups that the varied keys do not change. Findings leave them out.
    pub unreached: Vec<String>,
    /// Whether every run must measure the limiters' memory, which large runs skip by default.
    measures_state: bool,
    /// A hash of the settings of all points.
    settings: Seed,
    /// Each log, with the table that holds the text of its symbols.
    logs: Vec<(Arc<Log>, SymbolTable)>,
}

impl Experiment {
    /// Checks every point of `grid`. `load` decodes the logs. Expectations describe the scenario
    /// as it is written, so they are left out.
    pub fn new(
        mut document: Document,
        grid: &Grid,
        load: impl FnOnce(&[UnresolvedScenario]) -> Result<Inputs>,
    ) -> Result<Self> {
        if document.table.get("expect").is_some_and(|it| !it.items().is_empty())
            && let Some(flag) = Flag::all_where(&document.table, |path| path[0] == "expect").first()
        {
            return Err(Error::new(format!("{flag} has no effect"))
                .help("`sweep` and `tune` do not check expectations; `tune` takes --goal"));
        }
        document.remove_claims();
        let inputs = load(&log_readers(&document, grid)?)?;
        let first = bind(&document, &inputs, &grid.assignments(0))?;
        let mut experiment = Self {
            title: first.title.unwrap_or_else(|| document.name.clone()),
            seed: first.plans[0].seed,
            notes: Vec::new(),
            catalogue: Catalogue::default(),
            unreached: Vec::new(),
            measures_state: false,
            settings: Seed(0),
            logs: Vec::new(),
            document,
            inputs,
        };
        experiment.survey(grid)?;
        Ok(experiment)
    }

    /// Reads the scenario at every point, and collects its metrics, logs and notes. A flag or a
    /// varied key that has no effect at any point is an error.
    fn survey(&mut self, grid: &Grid) -> Result<()> {
        let Self { document, inputs, notes, catalogue, settings, logs, .. } = self;
        let (mut rows, mut unused) = (Vec::new(), document.flags());
        for key in grid.keys.iter().filter(|key| key.values.len() == 1) {
            unused.extend(with_assignments(document, &[key.assignment(&key.values[0])])?.flags());
        }
        let prepare = |_: Runner<'_>, point| {
            let scenario = bind(document, inputs, &grid.assignments(point))?;
            let digests = scenario.plans.iter().map(|plan| Seed(0).named(&settings_of(plan)).0);
            Ok((point, digests.collect_vec(), scenario))
        };
        Runner::SILENT.for_each(grid.points(), &prepare, &mut |(point, digests, scenario)| {
            for (plan, digest) in scenario.plans.iter().zip(digests) {
                *settings = settings.nth(point as u64).named(&plan.name).nth(digest);
                rows.push((plan.name.clone(), (point, digest)));
                catalogue.add(plan);
                if !unused.is_empty() {
                    let in_use = Flag::all_in(&plan.settings);
                    unused.retain(|flag| !in_use.contains(flag));
                }
                for replay in plan.classes.iter().filter_map(|class| class.replay()) {
                    if !logs.iter().any(|(log, _)| Arc::ptr_eq(log, &replay.log)) {
                        logs.push((replay.log.clone(), plan.symbols.clone()));
                    }
                }
            }
            for note in scenario.notes {
                notes.extend(Some(note).filter(|note| !notes.contains(note)));
            }
            Grid::check_rows(rows.len())
        })?;
        self.unreached = unreached_setups(grid, rows)?;
        Flag::check_used(&unused, &[])
    }

    pub fn plans(&self, assignments: &[SourceSpan]) -> Result<Vec<Plan>> {
        Ok(self.measuring(bind(&self.document, &self.inputs, assignments)?))
    }

    /// Like [`Experiment::plans`], but it skips the setups that none of `names` comes from, so its
    /// time does not grow with their number. A default step then suits the remaining setups alone.
    pub(super) fn plans_named(
        &self,
        assignments: &[SourceSpan],
        names: &[String],
    ) -> Result<Vec<Plan>> {
        let mut document = with_assignments(&self.document, assignments)?;
        if let Some(setups) = document.table.inner_mut("setup") {
            setups.entries.retain(|setup| names.iter().any(|it| it.starts_with(&setup.key)));
        }
        // A layer may be incomplete without a skipped setup. The whole scenario has no such
        // problem, and it also gives the right error for any other.
        let scenario = UnresolvedScenario::read(&document).and_then(|it| it.bind(&self.inputs));
        scenario.map(|it| self.measuring(it)).or_else(|_| self.plans(assignments))
    }

    fn measuring(&self, Scenario { mut plans, .. }: Scenario) -> Vec<Plan> {
        plans.iter_mut().filter(|_| self.measures_state).for_each(Plan::measure_state);
        plans
    }

    /// Makes sure that every run measures `metric`, or says why none can.
    pub(super) fn require(&mut self, metric: &Metric) -> Result<()> {
        self.measures_state |= metric.needs_state();
        if metric.needs_baseline() && !self.catalogue.has_baseline {
            let message = format!("`{metric}` compares with a baseline, and there is none");
            return Err(Error::new(message).help("give the scenario `baseline = \"SETUP\"`"));
        }
        Ok(())
    }

    /// A hash of the settings of every point and of the contents of the input files.
    pub fn fingerprint(&self) -> Result<Seed> {
        let mut digest = self.settings.nth(self.measures_state.into());
        for (log, symbols) in &self.logs {
            let mut highest = 0;
            let mut cursor = log.cursor(None);
            while cursor.turn_page().map(|()| cursor.page(0).next().is_some())? {
                for record in cursor.page(0) {
                    let who = u64::from(record.client) << 32 | record.cost.count();
                    digest = digest.nth(record.time.0).nth(who).nth(record.service.0.0.into());
                    digest =
                        record.amounts.iter().fold(digest, |it, amount| it.nth(amount.0.into()));
                    for symbol in record.labels {
                        (digest, highest) = (digest.nth(symbol.0.into()), highest.max(symbol.0));
                    }
                }
            }
            for (name, &bot) in log.clients.iter().zip(&log.bots) {
                digest = digest.nth(u64::from(name.0) << 1 | u64::from(bot));
                highest = highest.max(name.0);
            }
            digest =
                (1..=highest).fold(digest, |it, symbol| it.named(&symbols.text(Symbol(symbol))));
            digest = digest.nth(log.epoch.map_or(u64::MAX, |epoch| epoch.0));
            digest = log.resolutions().fold(digest, |it, resolution| it.nth(resolution as u64));
        }
        Ok(self.inputs.digest_csv_files(digest))
    }
}

/// A plan's settings as text, for comparing and hashing.
pub(super) fn settings_of(plan: &Plan) -> String {
    serde_json::to_string(&plan.settings).expect("settings have only text for keys")
}

/// Adds the point of the grid to an error that occurred there.
pub(super) fn at_point(error: Error, assignments: &[SourceSpan]) -> Error {
    let help = format!("this is at {}", describe(assignments));
    if assignments.is_empty() { error } else { error.help(help) }
}

/// Applies a `type` or `pattern` last, so that every other key goes only to the types that take it.
fn with_assignments(document: &Document, assignments: &[SourceSpan]) -> Result<Document> {
    let is_tag = |assignment: &&SourceSpan| {
        let name = assignment.text().split('=').next().unwrap_or_default();
        matches!(name.rsplit('.').next(), Some("type" | "pattern")) || name.ends_with("adapt.by")
    };
    let mut document = document.clone();
    for assignment in assignments.iter().sorted_by_key(is_tag) {
        document.set(settings::assignment(assignment)?);
    }
    Ok(document)
}

fn read(document: &Document, assignments: &[SourceSpan]) -> Result<UnresolvedScenario> {
    UnresolvedScenario::read(&with_assignments(document, assignments)?)
        .map_err(|error| at_point(error, assignments))
}

fn bind(document: &Document, inputs: &Inputs, assignments: &[SourceSpan]) -> Result<Scenario> {
    read(document, assignments)?.bind(inputs).map_err(|error| at_point(error, assignments))
}

/// The scenarios that tell which logs and labels must be decoded for the whole grid. Only text can
/// name a file or a label, so keys that take quantities stay at their first value.
fn log_readers(document: &Document, grid: &Grid) -> Result<Vec<UnresolvedScenario>> {
    let mut texts = grid.clone();
    for key in texts.keys.iter_mut().filter(|key| key.quantities().is_some()) {
        key.values.truncate(1);
    }
    let scenarios = (0..texts.points()).map(|point| read(document, &texts.assignments(point)));
    scenarios.filter(|read| !read.as_ref().is_ok_and(|it| Inputs::default().serve(it))).collect()
}
