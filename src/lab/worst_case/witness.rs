//! The runs that a search found, as one plain trace.
//!
//! The runs follow one another, each after a pause in which every limiter forgets the one before.
//! No run beats the worst case of another setup or span, so one replay gives all the figures.

use std::io::{self, BufRead, Read, Write};

use super::report::WorstCases;
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_engine::worst_case::{CLIENT_NAME, KEY, MAX_REQUESTS, keeps_keys};

const HEADER: &str = "time,client";
/// In a plain trace, a time this high would be read as a date.
const MAX_TIME: Nanos = Nanos::seconds(100_000_000);

impl WorstCases<'_> {
    /// Writes the runs that reach these figures to `output`, as a trace.
    pub fn write_witness(&self, runner: Runner<'_>, output: &mut dyn Write) -> Result<()> {
        if self.found.iter().map(|(.., case)| case.peak).sum::<u64>() > MAX_REQUESTS {
            let most = thousands(MAX_REQUESTS);
            return Err(too_large(format!("have more than the limit of {most} requests")));
        }
        let failed = |cause| Error::io("write the trace for --witness", cause);
        writeln!(output, "{HEADER}").map_err(failed)?;
        let mut shift = Nanos::ZERO;
        if self.found.len() > 1 && self.targets.iter().any(|it| keeps_keys(&*it.limiter)) {
            // A limiter that keeps its keys needs each run's key to be created at a whole period.
            writeln!(output, "0,{CLIENT_NAME}").map_err(failed)?;
            shift = length(&[Nanos::ZERO], self);
        }
        for (.., case) in &self.found {
            for time in case.witness().map(|(time, _)| time + shift) {
                if time >= MAX_TIME {
                    return Err(too_large("last longer than the limit of 10^8 seconds".into()));
                }
                writeln!(output, "{},{CLIENT_NAME}", time.exact_seconds()).map_err(failed)?;
            }
            shift += length(&case.sent(), self);
            runner.advance(1.0 / self.found.len() as f64);
        }
        Ok(())
    }
}

fn too_large(how: String) -> Error {
    Error::new(format!("the trace for --witness would {how}"))
        .help("ask for fewer types or spans, or use a smaller limit")
}

/// Whether the file is empty or holds only a witness's lines.
pub fn is_witness(mut file: impl BufRead) -> io::Result<bool> {
    // No row is that long, and another file may have no line break at all.
    const MAX_LINE_BYTES: u64 = 64;
    let (mut line, mut is_first) = (String::new(), true);
    while file.by_ref().take(MAX_LINE_BYTES).read_line(&mut line)? > 0 {
        let text = line.trim_end();
        let is_row = text.rsplit_once(',').is_some_and(|(_, client)| client == CLIENT_NAME);
        if if is_first { text != HEADER } else { !is_row } {
            return Ok(false);
        }
        is_first = false;
        line.clear();
    }
    Ok(true)
}

/// The time by which the next run is shifted from the run that `sent` these requests. By then every
/// limiter has forgotten the requests, except perhaps for its phase. The shift is a whole number of
/// periods and of milliseconds.
fn length(sent: &[Nanos], peaks: &WorstCases<'_>) -> Nanos {
    let forgotten = peaks.targets.iter().map(|target| {
        let mut limiter = target.limiter.boxed_clone();
        for &time in sent {
            limiter.decide(KEY, time, target.cost);
        }
        match sent.last() {
            Some(&last) if keeps_keys(&*target.limiter) || limiter.expires(KEY) == Nanos::NEVER => {
                last + limiter.quota(KEY, last).reset + target.limit.period()
            }
            _ => limiter.expires(KEY),
        }
    });
    let end = forgotten.chain(sent.last().copied()).max().unwrap_or_default() + Nanos(1);
    let period = peaks.targets[0].limit.period();
    let (periods, _) = Rate::new(Nanos::MILLISECOND.0, period).lowest_terms();
    let cycle = periods * u128::from(period.0);
    Nanos::saturating(u128::from(end.0).next_multiple_of(cycle))
}
