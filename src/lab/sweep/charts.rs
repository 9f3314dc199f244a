//! A sweep's charts: lines for one key, heat maps for two, and each key's effect for more.

use super::design::PointRows;
use super::results::SweepResults;
use crate::lab::grid::Parameter;
use crate::lab::metric::label;
use crate::lab::presentation::{along, capitalized};
use crate::report::colors;
use rlsim_base::display::words::{counted, listed};
use rlsim_base::units::thousands;
use rlsim_chart::{Axis, BarPanel, Bars, Chart, Color, HeatMap, Panel, Panels, Series, Style};

/// The most points of a line that each get a dot.
const MAX_DOTS: usize = 25;
/// The most values of a second key that each get a line.
const MAX_LINES: usize = 8;
/// The most setups whose lines share a plot.
const MAX_OVERLAID: usize = 3;
const MAX_MAPS: usize = 12;
const MAX_MAP_ROWS: usize = 40;
const MAX_MAP_COLUMNS: usize = 50;
const MAX_BARS: usize = 60;

/// Groups of rows, each with its name.
type Groups<'a> = [(String, PointRows<'a>)];

pub fn all(sweep: &SweepResults) -> Vec<Chart> {
    let (grid, drawn, by_setup) = (&sweep.design.grid, sweep.drawn(), sweep.by_setup());
    match grid.varied()[..] {
        [] => vec![along_key(sweep, 0, &by_setup, &drawn)],
        [first, second] => {
            let size =
                |&at: &usize| (grid.keys[at].quantities().is_some(), grid.keys[at].values.len());
            let [y, x] =
                if size(&first) > size(&second) { [second, first] } else { [first, second] };
            let maps = drawn.iter().flat_map(|&metric| by_setup.iter().map(move |it| (metric, it)));
            let mut charts = Vec::new();
            for (metric, (setup, rows)) in maps.take(MAX_MAPS.max(by_setup.len().min(24))) {
                let map = heat_map(sweep, [x, y], rows, metric);
                let prefix = if by_setup.len() > 1 { format!("{setup}: ") } else { String::new() };
                charts.push(Chart { title: prefix + &map.title, ..map });
            }
            if by_setup.len() == 1 && grid.keys[y].values.len() <= MAX_LINES {
                let by_value = grid.keys[y].values.iter().enumerate().map(|(index, value)| {
                    let rows = sweep.rows().filter(|&(point, _)| grid.index(point, y) == index);
                    (format!("{}={value}", grid.keys[y].name), rows.collect())
                });
                charts.push(along_key(sweep, x, &Vec::from_iter(by_value), &drawn));
            }
            charts
        }
        // Many setups often agree, and on one plot their lines would hide one another.
        [key] if by_setup.len() > MAX_OVERLAID && grid.keys[key].quantities().is_some() => {
            drawn.iter().map(|&metric| side_by_side(sweep, key, &by_setup, metric)).collect()
        }
        ref keys => keys.iter().map(|&key| along_key(sweep, key, &by_setup, &drawn)).collect(),
    }
}

/// The mean of a metric over some rows, and the band around it. The band is the confidence interval
/// of a single row, or the minimum and maximum of several.
#[derive(Clone, Copy, Default)]
struct Aggregate {
    sum: f64,
    count: u32,
    band: Option<(f64, f64)>,
}

impl Aggregate {
    fn mean(&self) -> f64 {
        self.sum / f64::from(self.count)
    }

    /// One for each value of the key at `key`.
    fn each(sweep: &SweepResults, key: usize, rows: &PointRows<'_>, metric: usize) -> Vec<Self> {
        let grid = &sweep.design.grid;
        let mut aggregates = vec![Self::default(); grid.keys[key].values.len()];
        let is_pooled = rows.len() > aggregates.len();
        for &(point, row) in rows.iter().filter(|(_, row)| row.values[metric].is_finite()) {
            let (aggregate, value) = (&mut aggregates[grid.index(point, key)], row.values[metric]);
            let (low, high) = aggregate.band.unwrap_or((value, value));
            let band = match is_pooled {
                true => Some((low.min(value), high.max(value))),
                false => sweep.interval_of(metric).map(|at| (row.values[at], row.values[at + 1])),
            };
            *aggregate = Self { sum: aggregate.sum + value, count: aggregate.count + 1, band };
        }
        aggregates
    }
}

fn line(name: &str, nth: usize, xs: &[f64], aggregates: &[Aggregate]) -> Series {
    let style = if xs.len() > MAX_DOTS { Style::Line } else { Style::Dots };
    let at = || xs.iter().copied().zip(aggregates);
    let band = at().filter_map(|(x, it)| it.band.map(|(low, high)| (x, low, high))).collect();
    Series { band, ..Series::new(name, Color::Nth(nth), style, at().map(|(x, it)| (x, it.mean()))) }
}

/// One metric against the key at `key`, in a panel for each of `groups`.
fn side_by_side(sweep: &SweepResults, key: usize, groups: &Groups<'_>, metric: usize) -> Chart {
    let (varied, column) = (&sweep.design.grid.keys[key], &sweep.design.columns[metric]);
    let (axis, xs) = along(varied);
    let panel = |(nth, (name, rows)): (usize, &(String, _))| {
        Panel::new(name, [line("", nth, &xs, &Aggregate::each(sweep, key, rows, metric))])
    };
    let up = Axis::linear(label(column), column.unit);
    let panels = Panels::new(axis, up, groups.iter().enumerate().map(panel));
    Chart::new(title(sweep, &[metric], &varied.name), panels)
        .subtitle(subtitle(sweep, &seeds(sweep, ", with 95% intervals")))
}

/// Each of `metrics` against the key at `key`, for each of `groups`.
fn along_key(sweep: &SweepResults, key: usize, groups: &Groups<'_>, metrics: &[usize]) -> Chart {
    let (grid, columns) = (&sweep.design.grid, &sweep.design.columns);
    let varied = &grid.keys[key];
    let aggregates =
        |metric| groups.iter().map(move |(_, rows)| Aggregate::each(sweep, key, rows, metric));
    let is_pooled = groups.iter().any(|(_, rows)| rows.len() > varied.values.len());
    let has_bars = varied.quantities().is_none() && groups.len() * varied.values.len() <= MAX_BARS;
    let title = title(sweep, metrics, &varied.name);
    let chart = if has_bars {
        let panel = |&metric: &usize| {
            let (column, all) = (&columns[metric], Vec::from_iter(aggregates(metric).flatten()));
            let means = all.iter().map(Aggregate::mean);
            let mut panel = BarPanel::new(label(column), column.unit, colors::ADMITTED, means);
            if all.iter().any(|it| it.band.is_some()) {
                let bands = all.iter().map(|it| it.band.unwrap_or((f64::NAN, f64::NAN)));
                panel.intervals.extend(bands);
            }
            panel
        };
        let rows = groups.iter().flat_map(|(name, _)| {
            (0..varied.values.len()).map(|index| (name.clone(), varied.label(index).to_owned()))
        });
        let (mut headings, rows): (Vec<_>, Vec<_>) = rows.unzip();
        headings.retain(|_| groups.len() > 1);
        let panels = metrics.iter().map(panel).collect();
        Chart::new(title, Bars { rows, groups: headings, panels })
    } else {
        let (axis, xs) = along(varied);
        let series = |(nth, aggregates): (usize, Vec<Aggregate>)| {
            line(if groups.len() > 1 { &groups[nth].0 } else { "" }, nth, &xs, &aggregates)
        };
        let panel = |&metric: &usize| Panel {
            y: Some(Axis::linear("", columns[metric].unit)),
            ..Panel::new(label(&columns[metric]), aggregates(metric).enumerate().map(series))
        };
        let mut panels = Panels::new(axis, Axis::default(), metrics.iter().map(panel));
        panels.columns = Some(if metrics.len() == 3 { 3 } else { metrics.len().min(2) });
        Chart::new(title, panels)
    };
    let others = grid.keys.iter().filter(|other| other.name != varied.name);
    let others = listed(others.map(|other| other.name.as_str()));
    let pooled = format!("The mean over all values of {others}, with the minimum and the maximum.");
    let method = if is_pooled { pooled } else { seeds(sweep, ", with 95% intervals") };
    chart.subtitle(subtitle(sweep, &method))
}

/// Says what is plotted, such as `Success rate, p99 latency by burst`.
fn title(sweep: &SweepResults, metrics: &[usize], keys: &str) -> String {
    let labels = metrics.iter().map(|&at| label(&sweep.design.columns[at]));
    format!("{} by {keys}", capitalized(labels.collect::<Vec<_>>().join(", ")))
}

/// The scenario's title, and how the figures were made.
fn subtitle(sweep: &SweepResults, method: &str) -> String {
    let title = sweep.design.title.trim_end_matches('.');
    format!("From a sweep of “{title}”. {method}").trim_end().to_owned()
}

/// Says what the figures are, if there were several seeds.
fn seeds(sweep: &SweepResults, more: &str) -> String {
    match sweep.design.seeds {
        1 => String::new(),
        seeds => format!("Means of {}{more}.", counted(seeds.into(), "seed")),
    }
}

/// The indices of at most `most` values of `key`, evenly spaced from the first to the last.
fn thinned(key: &Parameter, most: usize) -> Vec<usize> {
    let (last, kept) = (key.values.len() - 1, key.values.len().min(most));
    (0..kept).map(|nth| nth * last / (kept - 1).max(1)).collect()
}

fn heat_map(sweep: &SweepResults, [x, y]: [usize; 2], rows: &PointRows, metric: usize) -> Chart {
    let (grid, column) = (&sweep.design.grid, &sweep.design.columns[metric]);
    let mut values = vec![f64::NAN; grid.points()];
    rows.iter().for_each(|&(point, row)| values[point] = row.values[metric]);
    let (across, down) = (&grid.keys[x], &grid.keys[y]);
    let (xs, ys) = (thinned(across, MAX_MAP_COLUMNS), thinned(down, MAX_MAP_ROWS));
    let cells = ys.iter().map(|&row| {
        let at = |&column: &usize| values[row * grid.stride(y) + column * grid.stride(x)];
        (down.label(row).to_owned(), xs.iter().map(at).collect())
    });
    let axis = Axis::categories(&across.name, xs.iter().map(|&index| across.label(index)));
    let mut map = HeatMap::new(axis, label(column), column.unit, cells);
    map.rows_title.clone_from(&down.name);
    let mut method = String::new();
    if xs.len() * ys.len() < grid.points() {
        let shown = thousands((xs.len() * ys.len()) as u64);
        method = format!("Only {shown} evenly spaced points are shown. ");
    }
    let title = title(sweep, &[metric], &format!("{} and {}", down.name, across.name));
    Chart::new(title, map).subtitle(subtitle(sweep, &(method + &seeds(sweep, ""))))
}
