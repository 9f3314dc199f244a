//! Tables for the screen that show where a log's rejections fall: by layer, key, path and hour.

use itertools::{Itertools, chain};

use super::RunReport;
use super::setup::strictest;
use super::sort::descending;
use crate::report::columns::append;
use crate::report::spacing::{BySpacing, with_requests};
use crate::report::terminal::shortened;
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_model::metrics::Metric;
use rlsim_model::traffic::Spacing;

const MAX_LAYER_ROWS: usize = 18;
const MAX_KEYS: usize = 3;
const MAX_AFFECTED: usize = 5;
/// The width, in terminal cells, that all the names in a row share.
const NAMES_WIDTH: usize = 66;

impl RunReport<'_> {
    /// A table of the layers that reject anything, sorted by their rejections. It is made only for
    /// a log that passes several layers, and only if the run has one setup apart from any baseline.
    pub(super) fn rejections_by_layer(&self) -> Option<(String, Table)> {
        let setup = self.setups().exactly_one().ok().or(self.compared().exactly_one().ok())?;
        let layers = &setup.results.layers;
        let rejecting = layers.iter().filter(|layer| layer.rejected() > 0);
        let rejecting = descending(rejecting, |layer| layer.rejected() as f64);
        if !setup.has_log() || layers.len() < 2 || rejecting.is_empty() {
            return None;
        }
        let keys = (MAX_LAYER_ROWS / rejecting.len()).clamp(1, MAX_KEYS);
        let mut rows = Vec::new();
        for layer in rejecting.iter().take(MAX_LAYER_ROWS) {
            let name = format!("{}{}", layer.name, if layer.is_shadow { " (shadow)" } else { "" });
            let (seen, rejected) = (layer.allowed + layer.rejected(), layer.rejected());
            let mut first = [name.into(), seen.into(), rejected.into()];
            for key in layer.top.iter().take(keys) {
                let of_layer = std::mem::replace(&mut first, [""; 3].map(Cell::from));
                let of_key = [key.key.as_str().into(), key.rejected.into()];
                rows.push(chain(of_layer, of_key).collect());
            }
        }
        let [layer, keys] = ["layer", "most rejected keys"].map(|it| Column::new(it, Unit::Text));
        let [seen, rejected] = [Metric::Seen, Metric::Rejected].map(|it| it.column());
        let table = Table { columns: vec![layer, seen, rejected.clone(), keys, rejected], rows };
        let under =
            if self.runs.len() > 1 { format!(" under {}", setup.name()) } else { String::new() };
        let more = if rejecting.len() > MAX_LAYER_ROWS { " (layers.csv has all)" } else { "" };
        Some((format!("Rejections by layer{under}{more}{}", self.on_first_seed()), table))
    }

    /// The keys, paths and hours with the most rejections, for each spacing in which they differ.
    pub(super) fn most_affected(&self) -> Vec<(String, Table)> {
        let BySpacing { spread, bunched } = self.for_each_spacing(affected).deduplicated();
        let Some(bunched) = bunched else { return Vec::from_iter(spread) };
        let captioned = |found: Option<(String, Table)>, end| {
            found.map(|(caption, table)| (format!("{caption}, {}", with_requests(end)), table))
        };
        chain(captioned(spread, Spacing::Spread), captioned(bunched, Spacing::Bunched)).collect()
    }
}

/// A caption, and the first few keys, paths and hours of the strictest setup side by side.
fn affected(run: &RunReport) -> Option<(String, Table)> {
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
    let rows = lists.iter().map(|(_, list)| list.len()).max()?.min(MAX_AFFECTED);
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
