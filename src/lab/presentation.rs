//! What the lab's reports share: a key along an axis, the names of charts' files, and tables.

use std::hash::Hash;

use hashbrown::HashMap;
use itertools::Itertools;

use super::grid::Parameter;
use super::range::Dimension;
use crate::report::TitledTable;
use crate::report::run::screen::{Screen, Tone};
use rlsim_base::display::words::counted;
use rlsim_base::table::{Column, Row, Table, Unit};
use rlsim_base::units::Rate;
use rlsim_chart::{Axis, Chart};

pub fn table(columns: &[(&str, Unit)], rows: Vec<Row>) -> Table {
    Table { columns: columns.iter().map(|&(name, unit)| Column::new(name, unit)).collect(), rows }
}

/// The values of each key, with the keys in the order first met.
pub fn grouped<K: Clone + Eq + Hash, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::new());
    for (key, value) in pairs {
        let at = *positions.entry(key.clone()).or_insert(groups.len());
        groups.extend((at == groups.len()).then(|| (key, Vec::new())));
        groups[at].1.push(value);
    }
    groups
}

/// A table of a page, all of whose rows are in `file`.
pub fn titled(title: &str, file: &str, table: Table) -> TitledTable {
    TitledTable { title: title.to_owned(), file: Some(file.to_owned()), table }
}

/// Each of `charts` with its file: `STEM.svg`, `STEM-2.svg` and so on.
pub fn with_file_names(
    stem: &str,
    charts: impl IntoIterator<Item = Chart>,
) -> Vec<(String, Chart)> {
    let file = |nth| if nth == 1 { format!("{stem}.svg") } else { format!("{stem}-{nth}.svg") };
    (1..).map(file).zip(charts).collect()
}

/// `text` with a capital letter, unless it starts with a term such as `p99`.
pub fn capitalized(mut text: String) -> String {
    let is_word = !text.split(' ').next().is_some_and(|word| word.contains(char::is_numeric));
    if let Some(first) = text.get_mut(..1).filter(|_| is_word) {
        first.make_ascii_uppercase();
    }
    text
}

/// The axis for quantities of `dimension`, which are values of the key called `name`.
pub fn axis(name: &str, dimension: Dimension, is_log: bool) -> Axis {
    let (title, unit) = match dimension {
        Dimension::Number => (name.to_owned(), Unit::Number),
        Dimension::Percent => (name.to_owned(), Unit::Share),
        Dimension::Duration => (name.to_owned(), Unit::Seconds),
        Dimension::Rate(period) => {
            (format!("{name} (per {})", &Rate::new(0, period).to_string()[2..]), Unit::Number)
        }
    };
    if is_log { Axis::log(title, unit) } else { Axis::linear(title, unit) }
}

/// Whether sorted `positions` crowd at the low end, so that they need a logarithmic axis.
fn are_skewed(positions: &[f64]) -> bool {
    let [low, _, _, .., high] = positions else { return false };
    positions[positions.len() / 2] - low < (high - low) / 5.0
}

/// The axis for `key`, and the position of each value on it. The values are evenly spaced by name
/// if they are not quantities of one dimension, or if a zero rules out a logarithmic axis.
pub fn along(key: &Parameter) -> (Axis, Vec<f64>) {
    let quantities = key.quantities().filter(|all| all.len() > 1).unwrap_or_default();
    let positions = quantities.iter().map(|it| it.position()).collect_vec();
    let sorted = positions.iter().copied().sorted_unstable_by(f64::total_cmp).collect_vec();
    // A zero may be written without its unit.
    let mut dimensions = quantities.iter().filter(|it| it.position() > 0.0).map(|it| it.dimension);
    match dimensions.all_equal_value() {
        Ok(dimension) if !are_skewed(&sorted) || sorted[0] > 0.0 => {
            (axis(&key.name, dimension, are_skewed(&sorted)), positions)
        }
        _ => {
            let indices = 0..key.values.len();
            let names = indices.clone().map(|index| key.label(index));
            (Axis::categories(&key.name, names), indices.map(|index| index as f64).collect())
        }
    }
}

/// Shows the first rows of `table`, all of which are in `file`.
pub fn show_table(screen: &mut Screen, table: &Table, file: &str) {
    const MAX_ROWS: usize = 40;
    let rows = table.rows.iter().take(MAX_ROWS).cloned().collect();
    screen.table("", &Table { columns: table.columns.clone(), rows });
    if table.rows.len() > MAX_ROWS {
        let more = counted((table.rows.len() - MAX_ROWS) as u64, "more row");
        screen.paragraph(Tone::Faint, &format!("… and {more} in {file}"));
    }
}
