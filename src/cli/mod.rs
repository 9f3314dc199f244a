//! The command line: a file for each command. No other module writes the user's files.

mod chart;
mod chart_flags;
mod check;
mod compare;
mod console;
mod diff;
mod experiment;
mod explain;
mod export;
mod files;
pub mod folder;
mod import;
mod init;
mod journal;
mod log_flags;
mod merge;
mod options;
mod output;
mod products;
mod replay;
mod run;
mod source;
mod sweep;
mod tune;
mod worst_case;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::output::Status;
use rlsim_base::error::Result;

/// A traffic simulator and algorithm lab for rate limiting
#[derive(Debug, Parser)]
#[command(
    name = "rlsim",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  rlsim explain                    how each algorithm decides, request by request
  rlsim compare                    every algorithm side by side
  rlsim init burst                 write a scenario to edit
  rlsim run burst.toml             simulate it
  rlsim replay access.log --layer 'nginx limit=10/s burst=20 key=ip'
  rlsim replay access.log --config /etc/nginx/nginx.conf

A scenario is a TOML file that describes traffic and limits. A layer is one limit in it, and a setup
is one variant of it.

Exit codes: 0 for success, 1 if an expectation or a goal is not met, 2 for an error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
#[expect(clippy::large_enum_variant, reason = "a process has one command")]
enum Command {
    Run(run::Args),
    Compare(compare::Args),
    Explain(explain::Args),
    Replay(replay::Args),
    Diff(diff::Args),
    Chart(chart::Args),
    Sweep(sweep::Args),
    Merge(merge::Args),
    Tune(tune::Args),
    WorstCase(worst_case::Args),
    Import(import::Args),
    Export(export::Args),
    Products(products::Args),
    Init(init::Args),
    Check(check::Args),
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
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> Result<Status> {
        let print = |text: String| console::print(&text).map(|()| Status::Done);
        match self {
            Self::Run(args) => args.run(),
            Self::Compare(args) => args.run(),
            Self::Explain(args) => args.run(),
            Self::Replay(args) => args.run(),
            Self::Diff(args) => args.run(),
            Self::Chart(args) => args.run(),
            Self::Sweep(args) => args.run(),
            Self::Merge(args) => args.run(),
            Self::Tune(args) => args.run(),
            Self::WorstCase(args) => args.run(),
            Self::Import(args) => print(args.run()?),
            Self::Export(args) => print(args.run()?),
            Self::Products(args) => print(args.run()?),
            Self::Init(args) => print(args.run()?),
            Self::Check(args) => args.run(),
            Self::Schema => print(init::schema()),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "rlsim", &mut script);
                print(String::from_utf8_lossy(&script).into_owned())
            }
        }
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    folder::exit_cleanly_on_ctrl_c();
    match cli.command.run() {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            console::tell(&error.to_string());
            ExitCode::from(2)
        }
    }
}
