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
            let mut first =
                [name.into(), (layer.allowed + layer.rejected()).into(), layer.rejected().into()];
            for key in layer.top.iter().take(keys) {
                let of_layer = std::mem::replace(&mut first, [""; 3].map(Cell::from));
                rows.push(Vec::from_iter(
                    of_layer.into_iter().chain([key.key.as_str().into(), key.rejected.into()]),
                ));
            }
        }
        let columns = vec![
            Column::new("layer", Unit::Text),
            Metric::Seen.column(),
            Metric::Rejected.column(),
            Column::new("most rejected keys", Unit::Text),
            Metric::Rejected.column(),
        ];
        let table = Table { columns, rows };
        let under =
            if self.runs.len() > 1 { format!(" under {}", setup.name()) } else { String::new() };
        let more = if rejecting.len() > MAX_ROWS { " (layers.csv has all)" } else { "" };
        Some((format!("Rejections by layer{under}{more}{}", self.on_first_seed()), table))
    }
}
