//! A search's charts: each goal's metric over the values tried, and the frontier of the answers.

use super::goal::{Evaluation, Miss};
use super::tuning::{SearchResult, TuneResults};
use crate::lab::metric::label;
use crate::lab::presentation::{along, axis, grouped, with_file_names};
use crate::report::colors;
use rlsim_chart::{Axis, Chart, Color, Marker, Panel, Panels, Reference, Series, Style};

/// The axis extends to this many times the highest answer, so that the answer stays visible.
const AXIS_MARGIN: f64 = 3.0;

pub fn all(results: &TuneResults<'_>) -> Vec<(String, Chart)> {
    let goals =
        with_file_names("tune", (0..results.tuning.goals.len()).map(|at| trials(results, at)));
    let frontier = frontier(results).map(|chart| ("frontier.svg".to_owned(), chart));
    frontier.into_iter().chain(goals).collect()
}

/// A panel for each case, with the metric of the goal at `at`.
fn trials(results: &TuneResults<'_>, at: usize) -> Chart {
    let (target, goal) = (&results.tuning.target, &results.tuning.goals[at]);
    let x = |rank: u64| target.at(rank).position();
    let [low, high] = [0, target.sequence.last()].map(|index| target.sequence.at(index).position());
    let reach = |found: &SearchResult| match found.answer.map(x) {
        Some(answer) if answer > low && !found.trials.is_non_monotonic(at) => {
            low + (answer - low) * AXIS_MARGIN
        }
        _ => high,
    };
    let reach = results.found.iter().map(reach).fold(low, f64::max).min(high);
    let panel = |found: &SearchResult| {
        let points = |wanted: fn(Option<Miss>) -> bool| {
            let y = move |it: Evaluation| it.value.filter(|_| wanted(it.miss)).unwrap_or(f64::NAN);
            found.trials.0.iter().map(move |(&rank, trial)| (x(rank), y(trial.evaluations[at])))
        };
        let dots = |name, color, wanted| Series::new(name, color, Style::Dots, points(wanted));
        let series = [
            Series::new("", Color::Neutral, Style::Line, points(|_| true)),
            dots("meets the goal", colors::ADMITTED, |miss| miss.is_none()),
            dots("fails", colors::REJECTED, |miss| miss == Some(Miss::Bound)),
            dots("fails: requests are lost or pile up", colors::DELAYED, |miss| {
                matches!(miss, Some(Miss::Lost(_) | Miss::Backlog))
            }),
            dots("fails: a request costs more than the limit", colors::LIMIT, |miss| {
                matches!(miss, Some(Miss::TooLarge { .. }))
            }),
        ];
        let has_points = |series: &Series| series.points.iter().any(|(_, y)| y.is_finite());
        let marker = |rank| Marker::new(x(rank), "answer", colors::ADMITTED);
        let bound = Reference::new(goal.bound, format!("goal {}", goal.shown(goal.bound)));
        let answer = found.answer.map(|rank| target.setting(rank));
        Panel {
            references: vec![bound],
            markers: Vec::from_iter(found.answer.map(marker)),
            note: answer.unwrap_or("no value meets the goals".to_owned()),
            ..Panel::new(results.label(found), series.into_iter().filter(has_points))
        }
    };
    let (name, unit) = (label(&goal.column), goal.column.unit);
    let mut across = axis(&target.key.name, target.at(0).dimension, false);
    if reach < high {
        across = across.range(low, reach);
    }
    let values = results.found.iter().flat_map(|found| found.trials.0.values());
    let values = Vec::from_iter(values.filter_map(|trial| trial.evaluations[at].value));
    // On a linear axis, an overloaded queue's latency would make the goal invisible.
    let is_steep = goal.percentile().is_some()
        && values.iter().all(|&value| value > 0.0)
        && values.iter().any(|&value| value > 10.0 * goal.bound);
    let up = if is_steep { Axis::log(&name, unit) } else { Axis::linear(&name, unit) };
    let has_several_runs = results.seeds() > 1 || results.has_coarse_stamps();
    let worst = if has_several_runs { ", in the worst of its runs" } else { "" };
    let subtitle =
        format!("{}: {name} at each value tried{worst}.", results.tuning.experiment.title);
    Chart::new(results.finding(), Panels::new(across, up, results.found.iter().map(panel)))
        .subtitle(subtitle)
}

/// The answers against the key with the most values, with a line for each setup and other value.
fn frontier(results: &TuneResults<'_>) -> Option<Chart> {
    let (grid, target, wanted) = (&results.tuning.grid, &results.tuning.target, results.wanted());
    let (at, key) = grid.keys.iter().enumerate().max_by_key(|(_, key)| key.values.len())?;
    let (across, xs) = along(key);
    let points = results.found.iter().map(|found| {
        let mut others = grid.assignments(found.case.point);
        others.remove(at);
        let y = found.answer.map_or(f64::NAN, |rank| target.at(rank).position());
        (results.label_with(found, &others), (xs[grid.index(found.case.point, at)], y))
    });
    let line = |(nth, (name, points))| Series::new(name, Color::Nth(nth), Style::Dots, points);
    let lines = grouped(points).into_iter().enumerate().map(line);
    let up = axis(&wanted, target.at(0).dimension, false);
    let chart = Chart::new(results.finding(), Panels::new(across, up, [Panel::new("", lines)]));
    let subtitle =
        format!("{}: the {wanted} at each {}.", results.tuning.experiment.title, key.name);
    (key.values.len() > 1 && results.has_answer()).then(|| chart.subtitle(subtitle))
}
