//! A `curve` whose shape comes from the CSV export of a graph.

use crate::input::files::Files;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Located, Settings};
use rlsim_logs::{Graph, Measure};

settings! {
    pub(crate) struct GraphKeys {
        /// A graph exported as CSV, to use in place of `points`. The path is relative to the
        /// scenario.
        file: Option<Located<String>>,
        /// The column of the file that has the number of requests from each row's time until the
        /// next.
        counts: Option<Located<String>>,
        /// The column of the file that has requests per second. Each rate holds until the next row.
        rates: Option<Located<String>>,
    }
}

/// Reads the graph that the `table` of a curve names, if it names one.
pub(crate) fn read(table: &ConfigTable, files: Files<'_>) -> Result<Option<Graph>> {
    let GraphKeys { file, counts, rates } = GraphKeys::pick(table)?;
    let (file, series, measure) = match (file, counts, rates) {
        (None, None, None) => return Ok(None),
        (Some(file), Some(series), None) => (file, series, Measure::Counts),
        (Some(file), None, Some(series)) => (file, series, Measure::Rates),
        (Some(file), ..) => {
            return Err(file.error("a curve from a file needs either `counts` or `rates`"));
        }
        (None, ..) => return Err(table.error_at("file", "`counts` and `rates` need a `file`")),
    };
    if let Some(key) = ["points", "repeat"].into_iter().find(|key| table.has(key)) {
        return Err(table.error_at(key, format!("a curve from a file takes no `{key}`")));
    }
    let graph = Graph::read(&*files.csv(&file)?, &series, measure);
    graph.map(Some).map_err(|error| error.at(&series.span))
}
