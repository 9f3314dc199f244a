//! One sort for the short lists of a report. Each call of `sort_by_key` would compile another.

/// Sorts `items` from the highest `key` to the lowest. Items with equal keys keep their order.
pub(super) fn descending<T: Clone>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> f64,
) -> Vec<T> {
    let items = Vec::from_iter(items);
    order(&Vec::from_iter(items.iter().map(key))).iter().map(|&at| items[at].clone()).collect()
}

fn order(keys: &[f64]) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..keys.len());
    positions.sort_by(|&a, &b| keys[b].total_cmp(&keys[a]));
    positions
}
