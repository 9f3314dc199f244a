//! Whatever the data, a chart keeps its text apart, its marks inside and its file small.

use std::collections::BTreeMap;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::frame::{MARGIN, Picture};
use super::scene::{Coord, Primitive, Rect, TextAnchor};
use super::*;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;

const ODD_NUMBERS: [f64; 9] =
    [0.0, -1.0, 0.5, 1e-300, 1e18, 1e140, f64::MAX, f64::NAN, f64::NEG_INFINITY];
const STYLES: [Style; 7] = {
    use Style::*;
    [Line, Dots, Steps, Dashed, Area, Stacked, Columns]
};
const SIZES: [ChartSize; 3] =
    [ChartSize::Slide, ChartSize::Exact(320, 180), ChartSize::Exact(1400, 900)];

/// Makes random charts, whose numbers are `oddness` of the time absurd.
struct ChartGenerator {
    random: Xoshiro256PlusPlus,
    oddness: f64,
    size: f64,
}

impl ChartGenerator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    fn some<T>(&mut self, counts: &[usize], mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(counts)).map(|_| make(self)).collect()
    }

    fn number(&mut self) -> f64 {
        let usual = self.random.random::<f64>() * self.size;
        if self.random.random_bool(self.oddness) { self.pick(&ODD_NUMBERS) } else { usual }
    }

    fn name(&mut self) -> String {
        let word = self.pick(&["", "gcra", "token-bucket ", "滑动窗口", "W", "<b>&\x1b"]);
        word.repeat(self.pick(&[1, 1, 1, 3, 40]))
    }

    fn unit(&mut self) -> Unit {
        self.pick(&[Unit::Count, Unit::Share, Unit::Millis, Unit::Bytes, Unit::Number])
    }

    fn y(&mut self) -> Axis {
        let axes = [Axis::linear(self.name(), self.unit()), Axis::log(self.name(), self.unit())];
        self.pick(&axes)
    }

    fn x(&mut self) -> Axis {
        let axes = [
            self.y(),
            Axis::time(None).range(self.number(), self.number()),
            Axis::time(Some(Nanos::seconds(1_700_000_000))),
            Axis::percentile(),
            Axis::categories(self.name(), self.some(&[0, 3, 50], Self::name)),
        ];
        self.pick(&axes)
    }

    fn span(&mut self) -> Span {
        Span::new(self.number(), self.number(), self.name(), Color::Wine)
    }

    fn panel(&mut self) -> Panel {
        let series = self.some(&[0, 1, 3], |m| {
            let points = m.some(&[0, 1, 2, 30], |m| (m.number(), m.number()));
            let band = m.some(&[0, 5], |m| (m.number(), m.number(), m.number()));
            Series { band, ..Series::new(m.name(), Color::Primary, m.pick(&STYLES), points) }
        });
        Panel {
            note: self.name(),
            y: self.some(&[0, 0, 1], Self::y).pop(),
            references: self.some(&[0, 2], |m| Reference::ceiling(m.number(), m.name(), "over")),
            markers: self.some(&[0, 3], |m| Marker::new(m.number(), m.name(), Color::Neutral)),
            spans: self.some(&[0, 2], Self::span),
            callout: self.some(&[0, 1], Self::span).pop(),
            ..Panel::new(self.name(), series)
        }
    }

    fn bar_panel(&mut self) -> BarPanel {
        let part =
            |m: &mut Self| BarPart::new(&m.name(), Color::Violet, m.some(&[0, 9], Self::number));
        BarPanel {
            reference: self.some(&[0, 1], |m| Reference::new(m.number(), m.name())).pop(),
            intervals: self.some(&[0, 9], |m| (m.number(), m.number())),
            ..BarPanel::stacked(&self.name(), self.unit(), self.some(&[0, 1, 4], part))
        }
    }

    fn plot(&mut self, kind: u64) -> Plot {
        let counts = [0, 1, 2, 7, 30];
        match kind % 6 {
            0 | 1 => Panels::new(self.x(), self.y(), self.some(&counts, Self::panel)).into(),
            2 => {
                let panels = self.some(&[1, 3, 9], Self::bar_panel);
                let groups = self.some(&[0, 7], Self::name);
                Bars { groups, ..Bars::new(self.some(&counts, Self::name), panels) }.into()
            }
            3 => {
                let point = |m: &mut Self| {
                    NamedPoint::new(m.name(), (m.number(), m.number()), Color::Green)
                };
                let (x, y, points) = (self.y(), self.y(), self.some(&counts, point));
                Scatter { x, y, points, joined: false }.into()
            }
            4 => {
                let rows = self.some(&counts, |m| (m.name(), m.some(&[0, 3, 50], Self::number)));
                HeatMap::new(self.x(), self.name(), self.unit(), rows).into()
            }
            _ => {
                let rows = self.some(&counts, |m| (m.name(), m.some(&counts, Self::span)));
                Strips { x: self.x(), rows, ..Strips::default() }.into()
            }
        }
    }
}

/// The box that each primitive covers in the picture, and its text if it is text.
fn boxes(picture: &Picture) -> Vec<(Rect, Option<&str>)> {
    let mut boxes = Vec::new();
    for (top, scene) in [(0.0, &picture.frame), (picture.body_top, &picture.body)] {
        let dot = |&(x, y): &Coord| (Rect::new(x + MARGIN, y + top, 0.0, 0.0), None);
        for primitive in &scene.primitives {
            match primitive {
                Primitive::Text { text, at: (x, y), anchor, font } => {
                    let width = font.width(text);
                    let shift = match anchor {
                        TextAnchor::Start => width / 2.0,
                        TextAnchor::Middle => 0.0,
                        TextAnchor::End => -width / 2.0,
                    };
                    let center = (x + MARGIN + shift, y + top);
                    boxes.push((Rect::around(center, width, font.size), Some(text.as_str())));
                }
                Primitive::Line { points, .. } | Primitive::Polygon { points, .. } => {
                    boxes.extend(points.iter().map(dot));
                }
                Primitive::Rect { area, .. } => {
                    boxes.extend([dot(&(area.left, area.top)), dot(&(area.right, area.bottom))]);
                }
                Primitive::Dot { at, .. } => boxes.push(dot(at)),
            }
        }
    }
    boxes
}

#[test]
fn nothing_overlaps_or_leaves_the_picture() {
    for seed in 0..300 {
        let random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut generator = ChartGenerator { random, oddness: 0.0, size: 0.0 };
        generator.oddness = generator.pick(&[0.0, 0.0, 0.1, 1.0]);
        generator.size = generator.pick(&[0.0, 1.0, 120.0, 1e6]);
        let chart = Chart::new(generator.name(), generator.plot(seed)).subtitle(generator.name());
        let picture = match generator.pick(&[None, None, Some(SIZES[seed as usize / 6 % 3])]) {
            Some(size) => {
                Chart { appearance: Appearance { size, ..Appearance::default() }, ..chart }.fit(1.0)
            }
            None => chart.lay_out(generator.pick(&[WIDE, NARROW]), 1.0, true),
        };
        let bounds = Rect::new(0.0, 0.0, picture.width, picture.height);
        let mut texts: Vec<(Rect, &str)> = Vec::new();
        for (area, text) in boxes(&picture) {
            assert!(bounds.contains(area), "seed {seed}: {text:?} lies at {area:?}");
            if let Some(text) = text {
                let hit = texts.iter().find(|(other, _)| other.overlaps(area));
                assert!(hit.is_none(), "seed {seed}: {text:?} at {area:?} covers {hit:?}");
                texts.push((area, text));
            }
        }
    }
}

#[test]
fn thinning_keeps_a_spike_a_dip_and_a_gap() {
    let value = |index| match index {
        7_777 => 100.0,
        12_345 => 0.0,
        15_000..17_000 => f64::NAN,
        _ => 50.0 + f64::from(index % 2),
    };
    let points = (0..20_000).map(|index| (f64::from(index), value(index)));
    let panel = Panel::new("", [Series::new("", Color::Violet, Style::Steps, points)]);
    let chart = Chart::new("", Panels::new(Axis::time(None), Axis::default(), [panel]));
    let picture = chart.lay_out(WIDE, 1.0, false);
    let lines = |ink: Ink| {
        picture.body.primitives.iter().filter_map(move |primitive| match primitive {
            Primitive::Line { points, pen } if pen.ink == ink => Some(points),
            _ => None,
        })
    };
    let heights = |ink| axis::extent(lines(ink).flatten().map(|point| point.1));
    assert_eq!(heights(Color::Violet.ink()), heights(Ink::GRID), "from 0 to 100");
    assert_eq!(lines(Color::Violet.ink()).count(), 2);
    assert!(lines(Color::Violet.ink()).flatten().count() < 4_000);
}

#[test]
fn an_ink_has_one_dark_form() {
    use Color::*;
    let named = [Backdrop, Excess, Emphasis, PaleRed, DarkRed];
    // The categorical palette includes every other named colour.
    let colors = named.into_iter().chain((0..20).map(Nth));
    let inks = colors.flat_map(|color| [color.ink(), color.stroke()]).chain(Ink::RAMP);
    let inks = inks.chain([Ink::BACKGROUND, Ink::MUTED, Ink::AXIS, Ink::GRID]);
    let mut darks = BTreeMap::new();
    for Ink { light, dark } in inks.flat_map(|ink| [ink, ink.contrasting()]) {
        assert_eq!(*darks.entry(light).or_insert(dark), dark, "{light:06X}");
    }
}
