//! Results go to standard output, and everything else to standard error.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};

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
