//! Times as the user types and reads them: seconds into the run, or the clock of a dated log.

use jiff::civil::{DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_model::metrics::LogClock;
use rlsim_scenario::Plan;

/// The value of a flag that names an instant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TimeFlag {
    /// A time since the start of the run.
    Elapsed(Nanos),
    /// A time of day on the log's clock.
    OfDay(Time),
    /// A date and time on the log's clock.
    Dated(DateTime),
    /// A date and time with its own offset.
    Exact(Timestamp),
}

impl TimeFlag {
    /// Reads a duration, in which a bare number is seconds.
    pub fn elapsed(text: &str) -> Result<Nanos> {
        let text = text.trim();
        let is_bare = !text.is_empty() && text.chars().all(|c| c.is_ascii_digit() || c == '.');
        if is_bare { format!("{text}s").parse() } else { text.parse() }
    }

    /// Reads a duration, a time of day, or a date and time as ISO 8601 or an access log writes it.
    pub fn parse(text: &str) -> Result<Self> {
        const LOGGED: &str = "%d/%b/%Y:%H:%M:%S%.f";
        let text = text.trim().trim_matches(['[', ']']);
        if !text.contains(':') {
            return Self::elapsed(text).map(Self::Elapsed);
        }
        let padded = if text.find(':') == Some(1) { format!("0{text}") } else { text.to_owned() };
        let is_of_day = padded.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
        let exact = text.parse().or_else(|_| Timestamp::strptime(format!("{LOGGED} %z"), text));
        let dated = text.parse().or_else(|_| DateTime::strptime(LOGGED, text));
        let of_day = padded.parse().ok().filter(|_| is_of_day);
        (exact.ok().map(Self::Exact).or(dated.ok().map(Self::Dated)).or(of_day.map(Self::OfDay)))
            .ok_or_else(|| {
                Error::new(format!("`{text}` is not a time")).help(
                    "write it like 58s, 12:27:51, '2025-01-29 12:27:51' or 2025-01-29T12:27:51Z",
                )
            })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct RunClock {
    log: Option<LogClock>,
    /// When arrivals stop.
    end: Nanos,
}

impl RunClock {
    pub fn of(plan: &Plan) -> Self {
        Self { log: plan.layout.clock, end: plan.layout.end }
    }

    pub fn is_dated(&self) -> bool {
        self.log.is_some()
    }

    /// The instant of the run that `flag` names. A time up to `slack` before the start of a log
    /// counts as the start.
    pub fn instant(&self, flag: TimeFlag, slack: Nanos) -> Result<Nanos> {
        let log = match (flag, &self.log) {
            (TimeFlag::Elapsed(time), _) => return Ok(time),
            (_, log) => log.as_ref().ok_or_else(|| {
                Error::new("a clock time needs a log with dates, and this traffic has none")
                    .help("give the time since the start, such as 58s")
            })?,
        };
        let (first, last) = (log.time(Nanos::ZERO), log.time(self.end));
        let on_clock = |time: DateTime| {
            log.offset().to_timestamp(time).map_err(|it| Error::new(it.to_string()))
        };
        let time = match flag {
            TimeFlag::Exact(time) => time,
            TimeFlag::Dated(time) => on_clock(time)?,
            TimeFlag::OfDay(time) => {
                let eve = first.date().yesterday().unwrap_or(first.date());
                let days = eve
                    .series(jiff::Span::new().days(1))
                    .take_while(|day| day.since(last.date()).is_ok_and(|it| it.get_days() <= 1));
                let times: Vec<_> =
                    days.map(|day| on_clock(day.to_datetime(time))).collect::<Result<_>>()?;
                let distance = |time: &&Timestamp| {
                    let early = first.timestamp().duration_since(**time);
                    early.max(time.duration_since(last.timestamp())).max(SignedDuration::ZERO)
                };
                if let [one, _, ..] =
                    Vec::from_iter(times.iter().filter(|it| distance(it).is_zero()))[..]
                {
                    let dated =
                        one.to_zoned_datetime(TimeZone::fixed(log.offset())).strftime("%F %T");
                    return Err(Error::new(format!("the log has {time} on several days"))
                        .help(format!("add the date, as in '{dated}'")));
                }
                times.iter().min_by_key(distance).copied().unwrap_or_default()
            }
            TimeFlag::Elapsed(_) => unreachable!("it needs no log"),
        };
        let unix = Nanos::saturating(time.as_nanosecond().max(0) as u128);
        if unix + slack < log.epoch {
            let start = self.show_in_full(log.start);
            return Err(Error::new(format!(
                "that time is before the log, which starts at {start}"
            )));
        }
        Ok(log.instant(unix.max(log.epoch)))
    }

    /// The finest step in which `time` is shown: a millisecond, unless the run has only just begun.
    fn precision(&self, time: Nanos) -> Nanos {
        let is_early = self.log.is_none() && time < Nanos::millis(100);
        if is_early { Nanos(1000) } else { Nanos::MILLISECOND }
    }

    /// Formats `time`, rounded down as a clock does.
    pub fn show(&self, time: Nanos) -> String {
        let rounded = time - Nanos(time.0 % self.precision(time).0);
        match &self.log {
            Some(log) => log.time(time).strftime("%T%.3f").to_string(),
            None => format!("{} s", rounded.exact_seconds()),
        }
    }

    /// Formats `time`, rounded up, so that a request that can pass at `time` can pass at the time
    /// shown.
    pub fn show_earliest(&self, time: Nanos) -> String {
        self.show(time + self.precision(time) - Nanos(1))
    }

    /// Formats `time` with the log's date and offset, if it has them.
    pub fn show_in_full(&self, time: Nanos) -> String {
        let Some(log) = &self.log else { return self.show(time) };
        let format = if log.offset() == Offset::UTC { "%F %T UTC" } else { "%F %T %:z" };
        log.time(time).strftime(format).to_string()
    }
}
