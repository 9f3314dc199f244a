//! The lists of the most rejected keys, values and hours.

/// The length of such a list.
pub const TOP: usize = 20;

/// The `count` items with the highest scores above zero, from the highest; ties keep their order.
pub(super) fn highest<S: Copy + Default + Ord, T>(
    count: usize,
    scored: impl Iterator<Item = (S, T)>,
) -> Vec<(S, T)> {
    let mut best: Vec<(S, T)> = Vec::new();
    for (score, item) in scored {
        if score > best.get(count - 1).map_or(S::default(), |last| last.0) {
            best.insert(best.partition_point(|other| other.0 >= score), (score, item));
            best.truncate(count);
        }
    }
    best
}
