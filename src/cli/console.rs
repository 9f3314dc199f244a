//! Results go to standard output, and everything else to standard error.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::lab::runner::Runner;
use crate::report::run::Paint;
use rlsim_base::error::{Error, Result, printable};

/// Prints a result. A closed pipe, as after `| head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("print the result", cause))
        }
        _ => Ok(()),
    }
}

/// Prints a message to standard error, with its control characters replaced.
pub fn tell(text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    // If standard error fails, there is no other place to report that.
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

pub fn note(text: &str, quiet: bool) {
    if !quiet {
        tell(&format!("note: {text}"));
    }
}

/// Colour for a terminal, unless the user wants none.
pub fn paint() -> Paint {
    let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    if io::stdout().is_terminal() && !is_refused { Paint::Color } else { Paint::Plain }
}

/// Does `work` under a progress bar, which appears after a second and only on a terminal.
pub fn progress<T>(doing: &'static str, quiet: bool, work: impl FnOnce(Runner<'_>) -> T) -> T {
    // There are enough steps that one of a billion runs still moves the bar.
    const STEPS: u64 = 1 << 48;
    let template = "{msg} [{bar:40}] {percent:>3}%  {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden())
        .with_style(style.progress_chars("=> "))
        .with_message(doing)
        .with_finish(ProgressFinish::AndClear);
    let reveal = Once::new();
    let advance = |share: f64| {
        if bar.elapsed() > Duration::from_secs(1) {
            reveal.call_once(|| bar.set_draw_target(ProgressDrawTarget::stderr()));
        }
        bar.inc((share * STEPS as f64) as u64);
    };
    work(if quiet { Runner::SILENT } else { Runner::new(&advance) })
}
