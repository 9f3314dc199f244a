//! Results go to standard output, and everything else to standard error.

use std::env;
use std::io::{self, ErrorKind, IsTerminal, Write};

use crate::report::run::Paint;
use rlsim_base::error::{Error, Result, printable};

/// Prints a result. A reader that has gone, as after `| head`, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::io("print the result", cause))
        }
        _ => Ok(()),
    }
}

/// Tells the user something that is not the result, with its control characters made harmless.
pub fn tell(text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    // There is nowhere left to report a failure to report.
    let _ = writeln!(io::stderr(), "{}", lines.join("\n"));
}

/// Tells the user something that they need to judge the results, unless `quiet`.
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
