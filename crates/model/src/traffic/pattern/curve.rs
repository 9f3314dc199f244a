//! Poisson requests at a rate that is linear between points.
//!
//! The area under the curve between one arrival and the next is exponentially distributed.

use rand::RngExt;
use rand_distr::Exp1;
use serde_json::{Value as Json, json};

use super::{Extent, Generator, Pattern};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::Stream;
use rlsim_base::settings::{Node, OneOrMany, Positive, Setting, Value};
use rlsim_base::units::{Nanos, Rate};

settings! {
    pub struct Curve {
        /// Pairs of a time since the class's start and the rate then, in order of time. The first
        /// rate holds before them and the last after them.
        points: OneOrMany<(Nanos, Rate)>,
        /// Whether the curve starts again at its last point, or else the period to start again in.
        repeat: Cycle = Cycle::Never,
    }
}

#[derive(Clone, Copy, Debug)]
enum Cycle {
    Never,
    AtLastPoint,
    Every(Nanos),
}

impl Setting for Cycle {
    fn read(node: &Node) -> Result<Self> {
        match node.value {
            Value::Bool(true) => Ok(Self::AtLastPoint),
            Value::Bool(false) => Ok(Self::Never),
            _ => Positive::read(node).map(|Positive(period)| Self::Every(period)),
        }
    }

    fn schema() -> Json {
        json!({ "type": ["boolean", "string"] })
    }
}

/// A stretch with one slope. Rates are per nanosecond.
#[derive(Clone, Copy, Debug)]
struct Segment {
    start: Nanos,
    length: Nanos,
    rate: f64,
    slope: f64,
}

impl Segment {
    fn area_until(&self, time: Nanos) -> f64 {
        let length = (time - self.start).min(self.length).0 as f64;
        length * (self.rate + self.slope * length / 2.0)
    }

    /// The instant by which the segment has covered `area`.
    fn time_at(&self, area: f64) -> Nanos {
        let final_rate = (self.rate * self.rate + 2.0 * self.slope * area).max(0.0).sqrt();
        self.start + Nanos((2.0 * area / (self.rate + final_rate)) as u64).min(self.length)
    }
}

impl Curve {
    fn last_time(&self) -> Nanos {
        self.points.0.last().map_or(Nanos::ZERO, |&(time, _)| time)
    }

    /// The length of one cycle; a curve that does not repeat has one that never ends.
    fn period(&self) -> Nanos {
        match self.repeat {
            Cycle::Never => Nanos::NEVER,
            Cycle::AtLastPoint => self.last_time(),
            Cycle::Every(period) => period,
        }
    }

    fn segments(&self) -> Vec<Segment> {
        let points = &self.points.0;
        let first = points.first().map(|&(_, rate)| (Nanos::ZERO, rate));
        let last = points.last().map(|&(_, rate)| (self.period(), rate));
        let points: Vec<_> = first.into_iter().chain(points.iter().copied()).chain(last).collect();
        let segment = |&[(start, from), (end, to)]: &[(Nanos, Rate); 2]| {
            let (length, rate) = (end - start, from.over(Nanos(1)));
            Segment { start, length, rate, slope: (to.over(Nanos(1)) - rate) / length.0 as f64 }
        };
        points.array_windows().filter(|[from, to]| from.0 < to.0).map(segment).collect()
    }
}

impl Pattern for Curve {
    fn generator(&self, extent: Extent, mut rng: Stream) -> Box<dyn Generator> {
        let (segments, period) = (self.segments(), self.period());
        let areas: Vec<_> = segments.iter().map(|segment| segment.area_until(period)).collect();
        let cycle_area: f64 = areas.iter().sum();
        let (mut cycle_start, mut index, mut area) = (extent.start, 0, 0.0);
        Box::new(std::iter::from_fn(move || {
            area += rng.sample::<f64, _>(Exp1);
            while area >= areas[index] {
                area -= areas[index];
                index += 1;
                if index == areas.len() {
                    cycle_start += period + period * (area / cycle_area) as u64;
                    (index, area) = (0, area % cycle_area);
                    if cycle_start >= extent.stop {
                        return None;
                    }
                }
            }
            Some(cycle_start + segments[index].time_at(area))
        }))
    }

    fn expected(&self, extent: Extent) -> f64 {
        let (segments, period, length) = (self.segments(), self.period(), extent.length().0);
        let area_until = |time| segments.iter().map(|it| it.area_until(time)).sum::<f64>();
        area_until(period) * (length / period.0) as f64 + area_until(Nanos(length % period.0))
    }

    fn check(&self, _: Extent) -> Result<()> {
        let points = &self.points.0;
        if points.is_empty() {
            let example = r#"give them like points = [["0s", "10/s"], ["1m", "500/s"]]"#;
            return Err(Error::of_key("points", "a curve needs `points` or a `file`").help(example));
        }
        if !points.is_sorted_by_key(|&(time, _)| time) {
            return Err(Error::of_key("points", "the points are not in order of time"));
        }
        if self.period() < self.last_time().max(Nanos(1)) {
            return Err(Error::of_key("repeat", "a cycle must take time and hold all the points"));
        }
        Ok(())
    }

    fn end(&self, start: Nanos) -> Option<Nanos> {
        let fades = self.points.0.last().is_some_and(|(_, rate)| rate.millionths() == 0);
        (fades && matches!(self.repeat, Cycle::Never)).then(|| start + self.last_time())
    }
}
