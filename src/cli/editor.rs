//! `rlsim schema` and `rlsim completions`: what editors and shells complete from.

use clap_complete::Shell;

use super::console;
use super::output::Status;
use rlsim_base::error::Result;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the JSON Schema of scenario files, for completion and checks in your editor
    #[command(after_help = "\
Examples:
  rlsim schema > rlsim.schema.json
  then start a scenario with the line  #:schema ./rlsim.schema.json")]
    Schema,

    /// Print a shell's completion script
    #[command(after_help = "\
Examples:
  source <(rlsim completions bash)
  rlsim completions fish > ~/.config/fish/completions/rlsim.fish")]
    Completions {
        /// The shell
        shell: Shell,
    },
}

impl Command {
    /// `cli` describes the whole command line, for completions.
    pub fn run(self, mut cli: clap::Command) -> Result<Status> {
        console::print(&match self {
            Self::Schema => schema(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut cli, "rlsim", &mut script);
                String::from_utf8_lossy(&script).into_owned()
            }
        })?;
        Ok(Status::Done)
    }
}

pub fn schema() -> String {
    format!("{:#}\n", rlsim_scenario::schema())
}
