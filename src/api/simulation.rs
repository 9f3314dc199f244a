//! Running a scenario from a program.

use std::path::Path;

use crate::built_in::BuiltIn;
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings;
use rlsim_base::table::Table;
use rlsim_model::metrics::estimate::bunched_runs;
use rlsim_model::metrics::tables::TABLES;
use rlsim_model::metrics::{Results, TableDefinition};
use rlsim_scenario::{Document, Scenario};

/// A scenario, which can be changed and run any number of times.
///
/// ```
/// let mut simulation = rlsim::Simulation::from_toml(
///     r#"
///     traffic.spike = { pattern = "burst", size = 300 }
///     layer.api = { type = "token-bucket", limit = "100/s" }
///     "#,
/// )?;
/// let summary = simulation.set("layer.api.burst=50")?.run()?.table("summary")?;
/// assert_eq!(summary.cell(&summary.rows[0], "admitted").number(), Some(50.0));
/// # Ok::<(), rlsim::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation(Document);

impl Simulation {
    /// Parses a scenario. Files that it names are relative to the working folder.
    pub fn from_toml(toml: &str) -> Result<Self> {
        Document::parse("scenario", &SourceSpan::of("scenario", toml)).map(Self)
    }

    /// Reads a scenario's file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Document::load(path.as_ref()).map(Self)
    }

    /// One of the scenarios that ship with rlsim, such as `boundary`.
    pub fn built_in(name: &str) -> Result<Self> {
        BuiltIn::find(name)?.document().map(Self)
    }

    /// Overrides a setting as `--set` does: `layer.api.limit=50/s`.
    pub fn set(&mut self, assignment: &str) -> Result<&mut Self> {
        self.0.set(settings::assignment(&SourceSpan::of("set", assignment))?);
        Ok(self)
    }

    /// Checks the settings, and runs all setups in parallel. Nothing is written.
    pub fn run(&self) -> Result<Simulated> {
        let scenario = Scenario::prepare(&self.0)?;
        let runs = Runner::SILENT.run(&scenario.plans)?;
        let unmet = scenario.check_expectations(&runs).into_iter().filter(|check| !check.is_met());
        Ok(Simulated { unmet: unmet.map(|check| check.to_string()).collect(), runs })
    }
}

/// What a [`Simulation`] measured.
#[derive(Clone, Debug)]
pub struct Simulated {
    runs: Vec<Results>,
    unmet: Vec<String>,
}

impl Simulated {
    /// The table that the command writes as `NAME.csv`, such as `summary` or `timeline`.
    pub fn table(&self, name: &str) -> Result<Table> {
        Ok(definition(name)?.table(&self.runs))
    }

    /// The same table with the requests of each stamp bunched on it, if a log has coarse stamps.
    /// [`Simulated::table`] has them spread, and the two give the range that the log leaves open.
    pub fn bunched_table(&self, name: &str) -> Result<Option<Table>> {
        let definition = definition(name)?;
        Ok(bunched_runs(&self.runs).map(|runs| definition.table(&runs)))
    }

    /// A sentence for each expectation that is not met.
    pub fn unmet(&self) -> Vec<String> {
        self.unmet.clone()
    }
}

fn definition(name: &str) -> Result<&'static TableDefinition> {
    TABLES.iter().find(|definition| definition.name == name).ok_or_else(|| {
        Error::new(format!("there is no table `{name}`"))
            .suggest(name, TABLES.iter().map(|it| it.name))
    })
}
