//! The rejections of each layer and its most affected keys, as a table for the screen.

use itertools::Itertools;

use super::Run;
use super::sort::descending;
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_model::metrics::Metric;

const MAX_ROWS: usize = 18;
const MAX_KEYS: usize = 3;

impl Run<'_> {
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
        let keys = (MAX_ROWS / rejecting.len()).clamp(1, MAX_KEYS);
        let mut rows = Vec::new();
        for layer in rejecting.iter().take(MAX_ROWS) {
            let name = format!("{}{}", layer.name, if layer.is_shadow { " (shadow)" } else { "" });
            let (seen, rejected) = (layer.allowed + layer.rejected(), layer.rejected());
            let mut first = [name.into(), seen.into(), rejected.into()];
            for key in layer.top.iter().take(keys) {
                let of_layer = std::mem::replace(&mut first, [""; 3].map(Cell::from));
                rows.push(
                    [&of_layer[..], &[key.key.as_str().into(), key.rejected.into()]].concat(),
                );
            }
        }
        let [layer, keys] = ["layer", "most rejected keys"].map(|it| Column::new(it, Unit::Text));
        let [seen, rejected] = [Metric::Seen, Metric::Rejected].map(|it| it.column());
        let table = Table { columns: vec![layer, seen, rejected.clone(), keys, rejected], rows };
        let under =
            if self.runs.len() > 1 { format!(" under {}", setup.name()) } else { String::new() };
        let more = if rejecting.len() > MAX_ROWS { " (layers.csv has all)" } else { "" };
        Some((format!("Rejections by layer{under}{more}{}", self.on_first_seed()), table))
    }
}
