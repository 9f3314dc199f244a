//! Builds the charts that show setups over time.

use itertools::Itertools;

use super::view::{ChartView, Drawing};
use crate::report::run::Setup;
use crate::report::{colors, phrases as p};
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::phrase::{Phrase, TIME};
use rlsim_chart::{Axis, Color, Marker, Panel, Panels, Series, Span, Style};
use rlsim_model::metrics::estimate::Estimate;
use rlsim_model::metrics::{CountKind, Results, TimelineRow};

/// With more window edges than this, their lines would hide the data.
const MAX_EDGES: usize = 16;

/// Seconds from the start of the run, and a value.
pub type Points = Vec<(f64, f64)>;

/// A value for each step.
type Steps<'s, T> = &'s mut dyn Iterator<Item = T>;

/// A series of counts: those that it adds up, and its name, colour and style.
pub type CountSeries = (&'static [CountKind], Phrase, Color, Style);

/// Turns a value for each step into points on an axis of time. Neighbouring steps are merged into
/// intervals that are wide enough to see.
#[derive(Clone, Copy)]
pub struct Resampler<'v, 'a> {
    view: &'v ChartView<'a>,
    /// The shortest time that one point may cover.
    interval: Nanos,
    /// The unit of time of the rates, and the title of their axis.
    per: (Nanos, Phrase),
}

impl<'v, 'a> Resampler<'v, 'a> {
    /// With as many points as suit a panel for each setup.
    pub fn of(view: &'v ChartView<'a>) -> Self {
        Self::with_points(view, if view.count() <= 3 { 240 } else { 150 })
    }

    /// With at most `points` points in the span that is shown.
    pub fn with_points(view: &'v ChartView<'a>, points: u64) -> Self {
        let all = || view.setups().map(|setup| setup.results);
        let length = all().map(|it| it.step * it.timeline.len() as u64).max().unwrap_or_default();
        let shown = view.options.span.as_ref().map_or(length, |span| span.end - span.start);
        let interval = Nanos(shown.0.div_ceil(points));
        let attempts = all().map(|results| results.counts[CountKind::Attempts]).fold(1, u64::max);
        let gap = Nanos(length.0 / attempts);
        let units = [(Nanos::HOUR, p::PER_HOUR), (Nanos::MINUTE, p::PER_MINUTE)];
        let per = units.into_iter().find(|&(unit, _)| interval * 2 > unit && gap.0 > unit.0 / 60);
        let per = per.unwrap_or((Nanos::SECOND, p::PER_SECOND));
        Self { view, interval, per }
    }

    /// The time that each point of `setup` covers: a whole number of steps, and a round time if one
    /// is near.
    pub fn interval(&self, setup: Setup) -> Nanos {
        let step = setup.results.step;
        let least = self.interval.0.div_ceil(step.0).max(1);
        step * (least..least * 2).find(|&steps| is_round(step * steps)).unwrap_or(least)
    }

    /// A count for each step as a rate, in the unit of [`Self::rate_axis`].
    ///
    /// The run may cover only part of the last interval. Dividing its count by that part overstates
    /// sparse traffic, and dividing by the whole interval understates dense traffic. The last point
    /// takes the value between those two that is nearest to the point before it.
    pub fn rate(&self, setup: Setup, mut counts: impl Iterator<Item = f64>) -> Points {
        let interval = self.interval(setup).as_seconds();
        let mut points = self.merged(setup, &mut counts, |a, b| a + b);
        for (_, sum) in &mut points {
            *sum = self.scaled(*sum / interval);
        }
        if let [.., (_, before), (start, last)] = &mut points[..] {
            let covered = (self.end(setup).as_seconds() - *start).clamp(1e-9, interval);
            *last = before.min(*last * interval / covered).max(*last);
        }
        self.closed(setup, points)
    }

    /// The same for a count that each step of the timeline has.
    pub fn rate_of(&self, setup: Setup, count: &dyn Fn(&TimelineRow) -> u64) -> Points {
        self.rate(setup, setup.results.timeline.iter().map(|step| count(step) as f64))
    }

    /// The quotient of two sums, from the dividend and the divisor of each step.
    pub fn quotient(&self, setup: Setup, mut parts: impl Iterator<Item = (f64, f64)>) -> Points {
        let sums = self.merged(setup, &mut parts, |a, b| (a.0 + b.0, a.1 + b.1)).into_iter();
        self.closed(setup, sums.map(|(time, (part, whole))| (time, part / whole)).collect())
    }

    pub fn mean(&self, setup: Setup, values: impl Iterator<Item = Option<f64>>) -> Points {
        self.quotient(setup, values.map(|value| value.map_or((0.0, 0.0), |value| (value, 1.0))))
    }

    pub fn highest(&self, setup: Setup, values: impl Iterator<Item = Option<f64>>) -> Points {
        let mut values = values.map(|value| value.unwrap_or(f64::NAN));
        self.closed(setup, self.merged(setup, &mut values, f64::max))
    }

    /// The rate of each of `all_series` that is not zero throughout. Over several seeds it is the
    /// mean, with a confidence band unless it is stacked. The band is the sum of the margins of the
    /// counts and steps, so it is never narrower than the true interval.
    pub fn rates(&self, setup: Setup, all_series: &[CountSeries]) -> Vec<Series> {
        let series = |&(parts, name, color, style): &CountSeries| {
            let series = |points| Series::new(self.view.text(name), color, style, points);
            let Some(repeats) = self.view.run.repeats else {
                let count = |step: &TimelineRow| parts.iter().map(|&it| step.counts[it]).sum();
                return series(self.rate_of(setup, &count));
            };
            let rate = |of: fn(Estimate) -> Option<f64>| {
                let mut bands = Vec::from_iter(parts.iter().map(|&p| repeats.band(setup.index, p)));
                let step = || bands.iter_mut().map(|band| of(band.next()?.1)).sum();
                self.rate(setup, std::iter::from_fn(step))
            };
            let means = rate(|it| it.mean());
            let margins = means.iter().zip(rate(|it| it.margin()));
            let band = margins.map(|(&(x, y), (_, margin))| (x, (y - margin).max(0.0), y + margin));
            Series { band: band.filter(|_| style != Style::Stacked).collect(), ..series(means) }
        };
        all_series.iter().map(series).filter(|it| it.points.iter().any(|it| it.1 > 0.0)).collect()
    }

    /// A rate such as a limit, in the unit of [`Self::rate_axis`].
    pub fn scaled(&self, per_second: f64) -> f64 {
        per_second * self.per.0.as_seconds()
    }

    /// The axis of rates of `things`: per second, or per minute or hour where they are sparse.
    pub fn rate_axis(&self, things: Phrase) -> Axis {
        Axis::linear(self.view.fill(self.per.1, &[&self.view.text(things)]), Unit::Number)
    }

    /// The axis of time, which shows the clock for a dated log that plays at its own speed.
    pub fn axis(&self) -> Axis {
        let epoch = |setup: Setup| {
            let clock = setup.plan.layout.clock.filter(|clock| clock.speed == 1.0)?;
            Some(clock.epoch - clock.start)
        };
        let mut axis = Axis::time(self.view.setups().map(epoch).all_equal_value().ok().flatten());
        axis.title = self.view.text(TIME);
        axis
    }

    /// Cuts `plot` off where arrivals stop. After that, rates only fall and controllers see no
    /// load.
    pub fn without_drain(&self, plot: Panels) -> Drawing {
        let end = self.view.setups().map(|it| it.results.end.max(it.results.step)).max();
        Drawing::new(Panels { x: plot.x.range(0.0, end.unwrap_or_default().as_seconds()), ..plot })
    }

    /// A panel for each setup that `panel` gives one, all on the axis `y`. Setups whose panels
    /// would be the same share one.
    pub fn per_setup(&self, y: Axis, panel: &dyn Fn(Setup<'a>) -> Option<Panel>) -> Panels {
        let groups = self.view.grouped(&|it| Some(self.marked(it, panel(it)?)), Panel::repeats);
        let titled =
            |(setups, panel): (Vec<_>, _)| Panel { title: self.view.names(&setups), ..panel };
        Panels::new(self.axis(), y, groups.into_iter().map(titled))
    }

    /// A panel with its own axis `y`, and a line of `points` for each setup. Setups with identical
    /// lines share one line, and the panel's note names them.
    pub fn overlay(&self, title: Phrase, y: Axis, points: &dyn Fn(Setup<'a>) -> Points) -> Panel {
        let line = |setup: Setup<'a>| {
            let points = Some(points(setup)).filter(|all| all.iter().any(|it| it.1.is_finite()))?;
            Some(Series::new("", setup.color(), Style::Steps, points))
        };
        let groups = self.view.grouped(&line, Series::coincides_with);
        let is_all = |setups: &[Setup]| setups.len() == self.view.count();
        let hidden = groups.iter().filter(|(setups, _)| setups.len() > 1 && !is_all(setups));
        let note =
            hidden.map(|it| self.view.fill(p::SAME_FOR, &[&self.view.names(&it.0)])).join(" · ");
        let named = |(setups, line): (Vec<_>, Series)| match is_all(&setups) {
            true => Series { name: self.view.names(&setups), color: Color::Neutral, ..line },
            false => Series { name: self.view.names(&setups[..1]), ..line },
        };
        let lines = groups.into_iter().map(named);
        let panel = Panel { y: Some(y), note, ..Panel::new(self.view.text(title), lines) };
        self.marked(self.view.first(), panel)
    }

    /// `panel` with the faults of `setup` shaded and its phases marked.
    pub fn marked(&self, setup: Setup, mut panel: Panel) -> Panel {
        panel.spans.extend(setup.plan.system.faults.iter().map(|fault| {
            let (from, to) = (fault.span.start, fault.span.end.min(setup.results.end));
            Span::new(from.as_seconds(), to.as_seconds(), &fault.name, colors::FAILED)
        }));
        for (name, start) in &setup.plan.layout.phases {
            let line = Marker::new(start.as_seconds(), name, Color::Neutral);
            panel.markers.push(Marker { opens: true, ..line });
        }
        panel
    }

    /// The edges of the windows of the main limit, if they follow the clock and are few. They
    /// are left out beside phases, whose starts are drawn as the same lines.
    pub fn window_edges(&self, setup: Setup) -> Vec<Marker> {
        let limit = setup.main_limit().filter(|_| setup.plan.layout.phases.is_empty());
        let Some((_, rate, _)) = limit.filter(|it| it.1.has_clock_windows()) else {
            return Vec::new();
        };
        let (period, epoch) = (rate.limit.period(), setup.plan.layout.epoch.unwrap_or_default());
        let span = self.view.options.span.clone().unwrap_or(Nanos::ZERO..setup.results.end);
        let edges = ((epoch + span.start).0 / period.0 + 1..).map(|index| period * index - epoch);
        let edges = Vec::from_iter(edges.take_while(|&it| it < span.end).take(MAX_EDGES + 1));
        let label = self.view.text(p::WINDOW_EDGE);
        let markers = edges.iter().map(|it| Marker::new(it.as_seconds(), &label, Color::Neutral));
        markers.filter(|_| edges.len() <= MAX_EDGES).collect()
    }

    /// The time at which the points of `setup` end. If the last answers come less than one interval
    /// after the last arrival, they are left out, since each line would otherwise end with a drop
    /// to zero.
    fn end(&self, setup: Setup) -> Nanos {
        let (&Results { end, last_answer, .. }, interval) = (setup.results, self.interval(setup));
        if last_answer - end < interval && end >= interval { end } else { end.max(last_answer) }
    }

    /// Adds an end to a series of one point, which has no next point to mark how long it lasts.
    fn closed(&self, setup: Setup, mut points: Points) -> Points {
        if points.len() == 1 {
            points.push((self.interval(setup).as_seconds(), f64::NAN));
        }
        points
    }

    /// The start of each point, with the `values` of its steps merged into one.
    fn merged<T>(&self, setup: Setup, values: Steps<T>, merge: fn(T, T) -> T) -> Vec<(f64, T)> {
        let Results { step, end, last_answer, .. } = setup.results;
        let interval = self.interval(setup);
        let kept = if self.end(setup) < *last_answer { end.0.div_ceil(step.0) } else { u64::MAX };
        let (mut values, steps) = (values.take(kept as usize), (interval.0 / step.0) as usize);
        let mut points = Vec::new();
        while let Some(value) = values.by_ref().take(steps).reduce(merge) {
            points.push(((interval * points.len() as u64).as_seconds(), value));
        }
        points
    }
}

/// Whether `time` divides the next larger unit of the clock, or is whole days.
fn is_round(time: Nanos) -> bool {
    let units =
        [Nanos(1), Nanos::MILLISECOND, Nanos::SECOND, Nanos::MINUTE, Nanos::HOUR, Nanos::DAY];
    let divides = |part: Nanos, whole: Nanos| whole.0.is_multiple_of(part.0);
    let fits = |&[small, large]: &[Nanos; 2]| divides(small, time) && divides(time, large);
    units.array_windows().any(fits) || divides(Nanos::DAY, time)
}
