//! What the integration tests share: running a scenario in the library, and the binary in a folder.

use std::path::{Path, PathBuf};

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::table::{Row, Table};
use rlsim_engine::{DecisionLog, Hooks};
use rlsim_model::metrics::Results;
use rlsim_model::metrics::tables::TABLES;
use rlsim_scenario::{Document, Scenario};

pub fn prepare(toml: &str) -> Result<Scenario> {
    Scenario::prepare(&Document::parse("test", &SourceSpan::of("test.toml", toml))?)
}

/// The results of each setup.
pub fn try_run(toml: &str) -> Result<Vec<Results>> {
    let scenario = prepare(toml)?;
    scenario.plans.iter().map(|plan| rlsim_engine::run(plan, plan.seed, Hooks::default())).collect()
}

pub fn run(toml: &str) -> Vec<Results> {
    try_run(toml).unwrap_or_else(|error| panic!("{error}"))
}

/// The same scenario, in which no attempt can be part of a batch. Each class that does not retry
/// gets a retry policy whose deadline forbids every retry.
pub fn unbatched(toml: &str) -> String {
    let mut scenario: toml::Table = toml.parse().unwrap();
    for (_, class) in scenario["traffic"].as_table_mut().unwrap() {
        let never = "attempts = 2\nbackoff = '1s'\njitter = 'none'\ndeadline = '1ns'";
        let policy = toml::Value::Table(never.parse().unwrap());
        class.as_table_mut().unwrap().entry("retry").or_insert(policy);
    }
    scenario.to_string()
}

/// The decisions of all setups.
pub fn decisions(toml: &str) -> Table {
    let mut table = Table { columns: DecisionLog::columns(), rows: Vec::new() };
    for plan in &prepare(toml).unwrap_or_else(|error| panic!("{error}")).plans {
        let mut keep = |row: &Row| {
            table.rows.push(row.clone());
            Ok(())
        };
        rlsim_engine::run(
            plan,
            plan.seed,
            Hooks { observer: Some(&mut DecisionLog::new(&mut keep)), progress: None },
        )
        .unwrap();
    }
    table
}

/// The output table called `name`.
pub fn sheet(runs: &[Results], name: &str) -> Table {
    TABLES.iter().find(|sheet| sheet.name == name).expect("a sheet of that name").table(runs)
}

/// The figures of the column `name`; NaN where a cell has none.
pub fn column(table: &Table, name: &str) -> Vec<f64> {
    let index = table.position(name).unwrap_or_else(|| panic!("no column {name}"));
    table.rows.iter().map(|row| row[index].number().unwrap_or(f64::NAN)).collect()
}

/// The summary's `metric` for each setup.
pub fn summary(runs: &[Results], metric: &str) -> Vec<f64> {
    column(&sheet(runs, "summary"), metric)
}

/// How many random cases a test tries: `quick` times `RLSIM_FUZZ`, which `.ci/run` sets to 4.
pub fn cases(quick: u64) -> u64 {
    quick * std::env::var("RLSIM_FUZZ").map_or(1, |times| times.parse().unwrap())
}

/// A file of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// An empty folder in which the binary runs.
pub struct Sandbox(tempfile::TempDir);

/// What the binary did.
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// The rows of a CSV file, by column.
    pub fn csv(&self, name: &str) -> Vec<std::collections::HashMap<String, String>> {
        csv::Reader::from_reader(self.read(name).as_bytes())
            .deserialize()
            .map(|row| row.unwrap())
            .collect()
    }

    /// `rlsim` with `arguments`, which are split as a shell would.
    pub fn command(&self, arguments: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_rlsim"));
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    pub fn rlsim(&self, arguments: &str) -> Done {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The standard output of a command that must succeed.
    pub fn succeeds(&self, arguments: &str) -> String {
        let done = self.rlsim(arguments);
        assert_eq!(done.code, 0, "rlsim {arguments}\n{}{}", done.stdout, done.stderr);
        done.stdout
    }

    /// The standard error of a command that must end with exit code 2.
    pub fn refuses(&self, arguments: &str) -> String {
        let done = self.rlsim(arguments);
        assert_eq!(done.code, 2, "rlsim {arguments}\n{}{}", done.stdout, done.stderr);
        done.stderr
    }
}
