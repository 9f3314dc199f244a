//! `rlsim init`.

use std::path::Path;

use super::files;
use crate::built_in::{BUILT_IN, BuiltIn};
use rlsim_base::error::{Error, Result};

/// The schema that a new scenario points its editor to.
const SCHEMA_FILE: &str = "rlsim.schema.json";

/// Write a built-in scenario to the current folder, to edit and run
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim init --list
  rlsim init boundary && rlsim run boundary.toml")]
pub struct Args {
    /// The built-in scenario
    #[arg(default_value = "burst")]
    name: String,

    /// List the built-in scenarios instead
    #[arg(long, conflicts_with = "name")]
    list: bool,
}

impl Args {
    pub fn run(self) -> Result<String> {
        if self.list {
            return list();
        }
        let BuiltIn { name, text } = BuiltIn::find(self.name.trim_end_matches(".toml"))?;
        let file = format!("{name}.toml");
        create(&file, &format!("#:schema ./{SCHEMA_FILE}\n{text}"))?;
        let mut also = String::new();
        if Path::new(SCHEMA_FILE).symlink_metadata().is_err() {
            create(SCHEMA_FILE, &schema())?;
            also = format!(", and {SCHEMA_FILE} for your editor");
        }
        Ok(format!("Wrote {file}{also}. Next:\n  rlsim run {file}\n"))
    }
}

pub fn schema() -> String {
    format!("{:#}\n", rlsim_scenario::schema())
}

fn list() -> Result<String> {
    let width = BUILT_IN.iter().map(|scenario| scenario.name.len()).max().unwrap_or(0);
    let line = |scenario: &BuiltIn| {
        let title: Option<String> = scenario.document()?.table.read("title")?;
        Ok(format!("{:width$}  {}\n", scenario.name, title.unwrap_or_default()))
    };
    BUILT_IN.iter().map(line).collect()
}

fn create(name: &str, text: &str) -> Result<()> {
    let taken =
        || Error::new(format!("{name} exists already")).help("move it away, or run it as it is");
    files::write_bytes(Path::new(name), text.as_bytes(), &|| Err(taken()))
}
