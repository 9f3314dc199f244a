//! The keys, paths and hours of a log that have the most rejections, as a table for the screen.

use super::Run;
use super::setup::strictest;
use crate::report::columns::append;
use crate::report::terminal::shortened;
use rlsim_base::table::{Cell, Column, Table, Unit};

const MAX_ROWS: usize = 5;
/// The width, in terminal cells, that all the names in a row share.
const NAMES_WIDTH: usize = 66;

/// A caption, and the first few keys, paths and hours of the strictest setup side by side.
pub(super) fn table(run: &Run) -> Option<(String, Table)> {
    let setup = strictest(run.setups().filter(|setup| setup.has_log()))?;
    let keys = setup.strictest_layer().filter(|(_, it)| it.keys > 1).map(|(layer, stats)| {
        let top = stats.top.iter().map(|key| (key.key.as_str(), key.rejected));
        (setup.key_noun(layer), Vec::from_iter(top))
    });
    let values = ["path", "hour"].map(|label| {
        let top = setup.most_affected(label).map(|it| (it.value.as_str(), it.hits.rejected));
        (label, Vec::from_iter(top))
    });
    let lists = Vec::from_iter(keys.into_iter().chain(values).filter(|it| !it.1.is_empty()));
    let rows = lists.iter().map(|(_, list)| list.len()).max()?.min(MAX_ROWS);
    let mut table = Table { columns: Vec::new(), rows: vec![Vec::new(); rows] };
    for (noun, list) in &lists {
        let names = list.iter().map(|&(name, _)| if name.is_empty() { "(none)" } else { name });
        let names = names.map(|name| shortened(name, NAMES_WIDTH / lists.len()).into());
        append(&mut table, Column::new(*noun, Unit::Text), names);
        let counts = list.iter().map(|it| it.1.into()).chain(std::iter::repeat(Cell::from("")));
        append(&mut table, Column::new("rejected", Unit::Count), counts);
    }
    let which =
        (run.runs.len() > 1).then(|| format!(" under {}, the strictest setup", setup.name()));
    Some((format!("Most affected{}{}", which.unwrap_or_default(), run.on_first_seed()), table))
}
