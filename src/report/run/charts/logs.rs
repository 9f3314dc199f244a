//! Charts of the keys and paths that a limit would have rejected in a log.

use std::cmp::Reverse;

use itertools::Itertools;

use super::monitoring::value_name;
use super::view::{ChartView, Drawing};
use crate::report::{colors, phrases as p};
use rlsim_base::table::Unit;
use rlsim_base::units::thousands;
use rlsim_chart::phrase::FROM_TO;
use rlsim_chart::{Axis, BarPanel, Bars, Color, Marker, Panel, Panels, Reference, Series, Style};

const MAX_BARS: usize = 12;

/// Shows the strictest of the rate limits that have one limit for several keys.
pub fn demand(view: &ChartView) -> Option<Drawing> {
    let setup = view.strictest();
    let limits = setup.layers().filter(|(_, it)| it.keys > 1 && !it.demand.is_empty());
    let limits = limits.filter(|(layer, _)| layer.key_limits.limit.is_none());
    let (layer, stats) = limits.min_by_key(|(_, stats)| Reverse(stats.rejected()))?;
    let (limit, demand) = (layer.rate()?.limit, &stats.demand);
    let ends = bin_ends(demand.first()?.0, demand.last()?.0, limit.floor());
    let mut counts = vec![0; ends.len()];
    demand.iter().for_each(|&(peak, keys)| counts[ends.partition_point(|&end| end < peak)] += keys);
    let within = ends.partition_point(|&end| end <= limit.floor());
    let sides = [
        (p::WITHIN_THE_LIMIT, colors::ADMITTED, 0..within),
        (p::OVER_THE_LIMIT, Color::Excess, within..ends.len()),
    ];
    let series = sides.into_iter().filter(|it| counts[it.2.clone()].iter().any(|&keys| keys > 0));
    let series = series.map(|(name, color, bins)| {
        let bars =
            bins.map(|at| (at as f64, if counts[at] > 0 { counts[at] as f64 } else { f64::NAN }));
        Series::new(view.text(name), color, Style::Columns, bars)
    });
    let marker = Marker::new(within as f64 - 0.5, view.fill(p::LIMIT_OF, &[&limit]), colors::LIMIT);
    let panel = Panel { markers: vec![marker], ..Panel::new("", series) };
    let names = ends.iter().enumerate().map(|(at, &end)| {
        match at.checked_sub(1).map_or(1, |before| ends[before] + 1) {
            start if start < end => view.fill(FROM_TO, &[&thousands(start), &thousands(end)]),
            _ => thousands(end),
        }
    });
    let x = Axis::categories(view.fill(p::PEAK_DEMAND, &[&limit.period()]), names);
    let plot = Panels::new(x, Axis::log(view.text(p::KEYS), Unit::Count), [panel]);
    let [over, all] = [within, 0].map(|from| thousands(counts[from..].iter().sum()));
    let finding = view.fill(p::KEYS_OVER_THE_LIMIT, &[&over, &all, &limit]);
    let drawing = Drawing::new(plot).about(setup.key_noun(layer)).finding(finding);
    Some(drawing.remark(view.estimate_remark()).remark(view.showing(setup)))
}

/// The upper bound of each bin of a histogram of peaks. Up to 16, each peak has its own bin, and
/// above that the bounds are round numbers. The limit is always a bound, so that no bin straddles
/// it.
fn bin_ends(least: u64, most: u64, limit: u64) -> Vec<u64> {
    let (least, most) = (least.min(limit).max(1), most.max(limit + 1));
    let round = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
    let ends: Vec<_> = match most {
        ..=16 => (least..most).collect(),
        _ => round.filter(|end| (least..most).contains(end)).collect(),
    };
    ends.into_iter().chain([limit, most]).filter(|&end| end > 0).sorted().dedup().collect()
}

/// Shows the layer that rejects most, if it has several keys.
pub fn clients(view: &ChartView) -> Option<Drawing> {
    let setup = view.strictest();
    let (layer, stats) = setup.strictest_layer().filter(|(_, stats)| stats.keys > 1)?;
    let top = || stats.top.iter().take(MAX_BARS);
    let rejected = top().map(|key| key.rejected as f64);
    let rejected = view.bars((p::ATTEMPTS_REJECTED, Unit::Count, colors::REJECTED), rejected);
    let peaks = layer.rate().map(|rate| {
        let peaks = top().map(|key| key.demand.map_or(f64::NAN, |peak| peak as f64));
        let title = view.fill(p::PEAK_DEMAND, &[&rate.limit.period()]);
        let limit = Reference::new(rate.limit.count(), view.fill(p::LIMIT_OF, &[&rate.limit]));
        let reference = layer.key_limits.limit.is_none().then_some(limit);
        BarPanel { reference, ..BarPanel::new(title, Unit::Count, colors::OFFERED, peaks) }
    });
    let plot = Bars::new(top().map(|key| &key.key), [rejected].into_iter().chain(peaks));
    let drawing = Drawing::new(plot).about(&layer.name);
    Some(drawing.remark(view.estimate_remark()).remark(view.showing(setup)))
}

pub fn paths(view: &ChartView) -> Option<Drawing> {
    let setup = view.strictest();
    let top = || setup.most_affected("path").take(MAX_BARS);
    let (rejected, shares) =
        (top().map(|it| it.hits.rejected as f64), top().map(|it| it.hits.rejected_share()));
    let panels = [
        view.bars((p::ATTEMPTS_REJECTED, Unit::Count, colors::REJECTED), rejected),
        view.bars((p::SHARE_OF_ITS_ATTEMPTS, Unit::Share, colors::REJECTED), shares),
    ];
    let plot = Bars::new(top().map(|it| value_name(view, &it.value)), panels);
    Some(Drawing::new(plot).remark(view.showing(setup)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bar_straddles_the_limit() {
        assert_eq!(bin_ends(1, 4, 2), [1, 2, 3, 4]);
        assert_eq!(bin_ends(1, 30, 7), [1, 2, 5, 7, 10, 20, 30]);
        assert_eq!(bin_ends(40, 45, 100), [50, 100, 101]);
        assert_eq!(bin_ends(0, 2, 0), [1, 2]);
    }
}
