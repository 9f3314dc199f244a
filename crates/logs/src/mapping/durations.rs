//! The fields that say how long a request took, and their units.

use super::fields::{Fields, unit_in_name};
use crate::names::{self, CADDY, Role};
use crate::options::{BuiltInField, DecodeError};
use crate::text::stamp::Hint;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::units::Nanos;

#[derive(Clone, Copy, PartialEq, Eq)]
enum DurationUnit {
    Of(Nanos),
    /// Seconds, which this server writes with a fraction. Whole numbers must be in some other unit.
    Fractional,
    /// Seconds if they have fractions, and else milliseconds, as Azure's versions differ.
    SecondsOrMillis,
}

const S: DurationUnit = DurationUnit::Of(Nanos::SECOND);
const MS: DurationUnit = DurationUnit::Of(Nanos::MILLISECOND);
const US: DurationUnit = DurationUnit::Of(Nanos(1000));

/// A field's name, its unit, and another field whose presence identifies the server.
type KnownDuration = (&'static str, DurationUnit, &'static str);

/// Durations that end at the line's stamp, unless its name says that it marks the start. The first
/// that fits is used.
const ENDING: [KnownDuration; 13] = [
    ("request_time", DurationUnit::Fractional, "request_time"),
    ("time-taken", S, "x-edge-location"),
    ("time-taken", S, "request_ip"),
    ("time-taken", MS, "cs-method"),
    ("duration", DurationUnit::Fractional, CADDY),
    ("time_taken_us", US, "time_finished"),
    ("time_taken_ms", MS, "time_finished"),
    ("time_taken_s", S, "time_finished"),
    ("timeTaken", DurationUnit::SecondsOrMillis, "httpMethod"),
    ("timeTaken_d", DurationUnit::SecondsOrMillis, "httpMethod_s"),
    ("responseTime", MS, "req.method"),
    ("service", MS, "dyno"),
    ("duration", MS, "controller"),
];

/// Durations that give a service time, but are not subtracted from the stamp.
const OTHERS: [KnownDuration; 15] = [
    ("duration", MS, "response_flags"),
    ("duration", MS, "downstream_remote_address"),
    ("Duration", DurationUnit::Of(Nanos(1)), "DownstreamStatus"),
    ("timers", MS, "termination_state"),
    ("target_processing_time", S, "elb"),
    ("backend_processing_time", S, "request_processing_time"),
    ("latencies.request", MS, "started_at"),
    ("responseLatency", MS, "responseLatency"),
    ("httpRequest.latency", S, "httpRequest.latency"),
    ("time_taken_us", US, "time_taken_us"),
    ("time_taken_ms", MS, "time_taken_ms"),
    ("time_taken_s", S, "time_taken_s"),
    ("duration_ms", MS, "duration_ms"),
    ("latency_ms", MS, "latency_ms"),
    ("response_time_ms", MS, "response_time_ms"),
];

/// A field that says how long a request took.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DurationField {
    pub cell: usize,
    pub unit: Nanos,
    /// Whether the user named it, in which case a value that is not a duration is an error.
    pub is_named: bool,
}

impl Fields<'_> {
    /// The field that says how long before the stamp in `time` a request began.
    pub(super) fn duration(self, time: usize) -> Result<Option<DurationField>, DecodeError> {
        if self.options.source(BuiltInField::Duration.name()).is_some() {
            return self.named_duration(BuiltInField::Duration);
        }
        if names::is_start(&self.sample.names[time]) || self.sample.is_relative(time) {
            return Ok(None);
        }
        let Some((cell, unit)) = self.known(&ENDING).find(|&(cell, _)| cell != time) else {
            return Ok(None);
        };
        let name = printable(&self.names[cell]);
        self.unnamed_duration(cell, unit).map(Some).ok_or_else(|| {
            Error::new(format!(
                "{}: `{name}` holds whole numbers, so its unit is unclear",
                self.file
            ))
            .help(format!("give it with `--field duration={name}:ms`, or `:s`, `:us` or `:ns`"))
            .into()
        })
    }

    /// The field that says how long a request was served.
    pub(super) fn service(self, time: usize) -> Result<Option<DurationField>, DecodeError> {
        if self.options.source(BuiltInField::Service.name()).is_some() {
            return self.named_duration(BuiltInField::Service);
        }
        // A plain trace has its durations in seconds, like its times.
        let is_trace = self.sample.part(Role::Method).is_none() && self.sample.is_relative(time);
        let plain = self.position("duration").filter(|_| is_trace).map(|cell| (cell, S));
        let mut known = self.known(&ENDING).chain(self.known(&OTHERS)).chain(plain);
        let known = known.find(|&(cell, _)| cell != time);
        let known = known.and_then(|(cell, unit)| self.unnamed_duration(cell, unit));
        Ok(self.named_duration(BuiltInField::Duration)?.or(known))
    }

    /// The fields of `table` that this file has.
    fn known(self, table: &'static [KnownDuration]) -> impl Iterator<Item = (usize, DurationUnit)> {
        table.iter().filter_map(move |&(name, unit, marker)| {
            let cell = self.position(marker).and(self.position(name))?;
            // API Gateway's `requestTime` is a date.
            (!self.sample.mostly(cell, |value| value.contains(&b':'))).then_some((cell, unit))
        })
    }

    /// A duration field that the user did not name, or `None` if its values leave the unit unclear.
    fn unnamed_duration(self, cell: usize, unit: DurationUnit) -> Option<DurationField> {
        let nonzero = self.sample.values(cell).filter(|&value| value != b"0");
        let whole = nonzero.clone().filter(|value| value.iter().all(u8::is_ascii_digit));
        let is_whole = whole.count() * 2 > nonzero.count();
        let unit = match unit {
            DurationUnit::Of(unit) => unit,
            DurationUnit::Fractional if is_whole => return None,
            DurationUnit::SecondsOrMillis if is_whole => Nanos::MILLISECOND,
            DurationUnit::Fractional | DurationUnit::SecondsOrMillis => Nanos::SECOND,
        };
        Some(DurationField { cell, unit, is_named: false })
    }

    fn named_duration(self, field: BuiltInField) -> Result<Option<DurationField>, DecodeError> {
        let Some((cell, hint)) = self.named(field)? else { return Ok(None) };
        let unit = match hint.or_else(|| unit_in_name(&self.names[cell])) {
            Some(Hint::Unit(unit)) => unit,
            _ => (self.known(&ENDING).chain(self.known(&OTHERS)))
                .find(|&(known, _)| known == cell)
                .and_then(|(cell, unit)| self.unnamed_duration(cell, unit))
                .map_or(Nanos::SECOND, |known| known.unit),
        };
        Ok(Some(DurationField { cell, unit, is_named: true }))
    }
}
