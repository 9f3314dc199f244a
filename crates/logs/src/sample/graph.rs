//! Detects the export of a graph, which has a row for each interval, when it is given as a log.

use itertools::Itertools;

use super::{FieldSample, shapes};
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::units::Nanos;

/// What graphs write for a point that is missing.
const GAPS: [&str; 4] = ["null", "nan", "undefined", "n/a"];

pub fn is_gap(value: &[u8]) -> bool {
    GAPS.iter().any(|gap| value.eq_ignore_ascii_case(gap.as_bytes()))
}

impl FieldSample {
    /// Refuses a file whose `times` are evenly spaced, and whose other fields all hold numbers that
    /// are not `used`. `time_cells` has the fields that give the time.
    pub fn refuse_graph(
        &self,
        file: &str,
        times: &[Nanos],
        time_cells: &[usize],
        used: &[usize],
    ) -> Result<()> {
        let steps =
            times.iter().sorted_unstable().tuple_windows().map(|(&before, &after)| after - before);
        let commonest = steps.sorted_unstable().dedup_with_count().max();
        // A graph may lack a point here and there.
        let is_even = |&(count, step): &(usize, Nanos)| {
            step > Nanos::ZERO && count > 1 && count * 10 >= (times.len() - 1) * 9
        };
        let Some((_, step)) = commonest.filter(is_even) else { return Ok(()) };
        let is_point = |value: &[u8]| shapes::is_quantity(value) || is_gap(value);
        let mut series: Vec<_> = (0..self.names.len()).collect();
        series.retain(|&cell| !time_cells.contains(&cell) && self.values(cell).next().is_some());
        // A row of units or a remark may stand among the points.
        let is_series = |cell: &usize| !used.contains(cell) && self.mostly(*cell, is_point);
        if series.is_empty() || !series.iter().all(is_series) {
            return Ok(());
        }
        let names: Vec<_> =
            series.iter().take(3).map(|&cell| printable(&self.names[cell])).collect();
        Err(Error::new(format!(
            "{file} looks like the export of a graph, not a log of requests: it has a row every \
             {step}, with only numbers in {}",
            names.iter().map(|name| format!("`{name}`")).join(", ")
        ))
        .help(format!(
            "to replay it, add `--counts '{0}'` if those are requests in each interval, or \
             `--rates '{0}'` if they are requests a second",
            names[0]
        ))
        .help(format!(
            "if each row is one request, add `--field 'cost={}'` to charge that number, or \
             `--field cost=` to charge 1",
            names[0]
        )))
    }
}
