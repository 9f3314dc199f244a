//! A scenario that is ready to run.

use itertools::Itertools;
use serde::Serialize;

use crate::bind::{comparison, timing};
use crate::document::Document;
use crate::expect::{self, ExpectKeys};
use crate::input::Inputs;
use crate::plan::Plan;
use crate::size::{self, MAX_CHECKS};
use crate::unresolved::UnresolvedScenario;
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{Located, Segment, template};
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::Translations;
use rlsim_model::metrics::{Expectation, ExpectationResult, Results};

/// A scenario that has passed every check.
#[derive(Debug, Serialize)]
pub struct Scenario {
    pub title: Option<String>,
    /// The author's statement of what the run shows, with placeholders for figures.
    #[serde(skip)]
    pub finding: Option<Located<String>>,
    /// Whether a flag has replaced or dropped any of the expectations that were written.
    #[serde(skip)]
    pub skips_expectations: bool,

    /// A plan for each setup, after fan-out, in the order written.
    #[serde(rename = "setups")]
    pub plans: Vec<Plan>,
    #[serde(skip)]
    pub expectations: Vec<Expectation>,
    #[serde(skip)]
    pub charts: Vec<(Located<String>, ChartConfig)>,
    #[serde(skip)]
    pub words: Translations,
    /// What the user should know about how the inputs were read.
    pub notes: Vec<String>,
}

impl Scenario {
    /// Reads `document` and the logs that it names.
    pub fn prepare(document: &Document) -> Result<Self> {
        let unresolved = UnresolvedScenario::read(document)?;
        let inputs = Inputs::load([&unresolved], &|_, _| {})?;
        unresolved.bind(&inputs)
    }

    /// The parts of `text`, with each figure checked against the setups and their tables.
    pub fn template(&self, text: &Located<String>) -> Result<Vec<Segment<Expectation>>> {
        template(text, |table| expect::resolve(&ExpectKeys::of_placeholder(table)?, &self.plans))
    }

    pub fn expect(&mut self, expectation: Expectation) -> Result<()> {
        expect::prepare(&expectation, &mut self.plans)?;
        self.expectations.push(expectation);
        Ok(())
    }

    pub fn check_expectations(&self, runs: &[Results]) -> Vec<ExpectationResult> {
        self.expectations.iter().flat_map(|expectation| expectation.check(runs)).collect()
    }

    /// The settings of the chart `name`: its own table, if it has one, and `[words]`.
    pub fn chart_config(&self, name: &str) -> ChartConfig {
        let shared = ChartConfig { words: self.words.clone(), ..ChartConfig::default() };
        match self.charts.iter().find(|(own, _)| own.value == name) {
            Some((_, config)) => config.clone().or(shared),
            None => shared,
        }
    }

    /// The positions of the setups that `names` choose, in that order.
    pub fn positions_of(&self, names: &[Located<String>]) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let before = positions.len();
            positions.extend(self.plans.iter().positions(|plan| plan.is_called(name)));
            if positions.len() == before {
                return Err(self.unknown_setup(name));
            }
        }
        Ok(positions.into_iter().unique().collect())
    }

    /// Refuses a `config` that renames a setup that does not exist.
    pub fn check_names(&self, config: &ChartConfig) -> Result<()> {
        let is_unknown = |old: &&Located<String>| self.plans.iter().all(|it| it.name != old.value);
        let unknown = config.names.0.iter().map(|(old, _)| old).find(is_unknown);
        unknown.map_or(Ok(()), |old| Err(self.unknown_setup(old)))
    }

    fn unknown_setup(&self, name: &Located<String>) -> Error {
        let error = name.error(format!("there is no setup `{}`", name.value));
        error.listing(name, self.plans.iter().map(|plan| &plan.name))
    }

    /// Keeps the setups that `names` choose, in that order, with their expectations. Without
    /// names it keeps all.
    pub fn keep_only(&mut self, names: &[Located<String>]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let positions = self.positions_of(names)?;
        let mut plans = Vec::from_iter(self.plans.drain(..).map(Some));
        self.plans = positions.into_iter().filter_map(|at| plans[at].take()).collect();
        let kept = &self.plans;
        self.expectations.retain_mut(|expectation| {
            let written = expectation.setups.len();
            expectation.setups.retain(|name| kept.iter().any(|plan| plan.name == *name));
            self.skips_expectations |= expectation.setups.len() < written;
            !expectation.setups.is_empty()
        });
        // A chart that names a setup cannot be drawn once that setup is left out.
        let is_left_out =
            |name: &Located<String>| plans.iter().flatten().any(|plan| plan.is_called(name));
        self.charts.retain(|(_, config)| !config.only.0.iter().any(is_left_out));
        Ok(())
    }
}

impl UnresolvedScenario {
    /// The placeholders in the finding and in the charts' titles. When a flag skips the file's
    /// expectations, the file's texts are skipped too.
    fn placeholders(&self) -> Result<Vec<Located<ExpectKeys>>> {
        let headings =
            self.keys.chart.iter().flat_map(|(_, chart)| [&chart.title, &chart.subtitle]);
        let texts = headings.chain([&self.keys.finding]).flatten();
        let texts = texts.filter(|text| !self.skips_expectations || text.span.is_from_flag());
        let segments: Vec<_> = texts
            .map(|text| template(text, ExpectKeys::of_placeholder))
            .flatten_ok()
            .try_collect()?;
        let keys =
            |segment| if let Segment::Placeholder(keys) = segment { Some(keys) } else { None };
        Ok(segments.into_iter().filter_map(keys).collect())
    }

    /// Completes each setup with what the logs hold, and makes the remaining checks.
    pub fn bind(self, inputs: &Inputs) -> Result<Scenario> {
        if !inputs.serve(&self) {
            return Err(Error::new("the logs were decoded for other settings than these"));
        }

        let figures = self.placeholders()?;
        let mut notes = self.notes;
        let mut plans: Vec<Plan> =
            self.setups.into_iter().map(|setup| setup.bind(inputs, &mut notes)).try_collect()?;
        timing::settle_steps(&mut plans)?;
        if let Some(baseline) = self.baseline {
            let mut baseline = baseline.bind(inputs, &mut notes)?;
            timing::settle_steps(std::slice::from_mut(&mut baseline))?;
            comparison::compare_with(baseline, &mut plans);
        }
        let (mut expectations, mut checks) = (Vec::new(), 0);
        if let Some(keys) = self.keys.expect.iter().find(|keys| !keys.has_bounds()) {
            return Err(keys.error("an expectation needs `min`, `max` or both"));
        }
        for keys in self.keys.expect.iter().chain(&figures) {
            let expectation = expect::resolve(keys, &plans)?;
            checks += expectation.setups.len();
            size::check(checks, MAX_CHECKS, "the setups have more expectations", &keys.span)?;
            expect::prepare(&expectation, &mut plans).map_err(|it| it.at(&keys.span))?;
            expectations.extend(keys.has_bounds().then_some(expectation));
        }
        Ok(Scenario {
            title: self.keys.title,
            finding: self.keys.finding,
            skips_expectations: self.skips_expectations,
            plans,
            expectations,
            charts: self.keys.chart.0,
            words: self.keys.words,
            notes: notes.into_iter().unique().collect(),
        })
    }
}
