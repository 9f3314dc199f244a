//! States over time, a strip for each thing that has them.

use super::annotation::{self, LABEL_ROW_HEIGHT, Marker, PlacedMark, Span};
use super::axis::{Axis, AxisScale};
use super::phrase::{FROM_TO, ROWS};
use super::rows::Rows;
use super::scene::{Rect, Scene, Swatch, Tooltip};

const MAX_ROWS: usize = 40;
/// The most slices in all strips together, which bounds the size of the file.
const MAX_SLICES: f64 = 16_000.0;

#[derive(Clone, Debug, Default)]
pub struct Strips {
    pub x: Axis,
    /// Each row's name, and the states that it went through.
    pub rows: Vec<(String, Vec<Span>)>,
    pub markers: Vec<Marker>,
    pub spans: Vec<Span>,
}

impl Strips {
    pub(super) fn draw<'a>(&'a self, scene: &mut Scene) -> f64 {
        let rows = scene.capped(&self.rows, MAX_ROWS, ROWS);
        let layout @ Rows { gutter, height } = Rows::new(scene, rows.iter().map(|it| &it.0), 32.0);
        let ends = rows.iter().flat_map(|(_, states)| states).flat_map(|it| [it.from, it.to]);
        let x = self.x.exact_scale(ends).between(gutter, scene.width);
        let marks = annotation::marks(scene, &self.markers, &self.spans, &x);
        let top = if marks.iter().any(PlacedMark::is_labelled) { LABEL_ROW_HEIGHT } else { 0.0 };
        let area = Rect::new(gutter, top, scene.width - gutter, height * rows.len() as f64);
        let slices =
            area.width().min(MAX_SLICES * scene.detail / rows.len() as f64).ceil() as usize;

        let look = |state: &'a Span| (&state.label, state.color);
        marks.iter().for_each(|mark| mark.draw_behind(scene, area));
        for (row, (name, states)) in rows.iter().enumerate() {
            let lane = layout.draw(scene, name, top + height * row as f64);
            let mut left = lane.left;
            let states = sliced(states, &x, lane, slices);
            for run in states.chunk_by(|a, b| a.map(look) == b.map(look)) {
                let right = left + lane.width() * run.len() as f64 / slices as f64;
                let area = Rect { left, right, ..lane };
                left = right;
                let (Some(first), Some(last)) = (run[0], run[run.len() - 1]) else { continue };
                let ink = first.color.ink();
                scene.rect(area.grown(0.0, -height * 7.0 / 32.0), ink, 1.0);
                scene.add_to_legend(&first.label, Swatch::Fill(ink, 1.0));
                if let Some(tooltips) = &mut scene.tooltips {
                    let [from, to] = [first.from, last.to].map(|x| self.x.describe(x));
                    let when = scene.words.fill(FROM_TO, &[&from, &to]);
                    tooltips.push(Tooltip::uniform(area, [name, ""], [(&first.label, ink, when)]));
                }
            }
        }
        for mark in &marks {
            mark.draw_in_front(scene, area);
        }
        annotation::label_marks(scene, &marks, area);
        let bottom = x.draw_below(scene, area.bottom, true);
        x.draw_title(scene, bottom)
    }
}

/// The state in each of `count` slices of `lane`. The shortest state in a slice wins, so that it
/// stays visible.
fn sliced<'a>(all: &'a [Span], x: &AxisScale, lane: Rect, count: usize) -> Vec<Option<&'a Span>> {
    let mut slices: Vec<Option<&Span>> = vec![None; count];
    let slice = |pixel: f64| ((pixel - lane.left) / lane.width() * count as f64).round() as usize;
    for state in all {
        let Some((left, right)) = x.clip(state.from, state.to) else { continue };
        let first = slice(left).min(count - 1);
        for slot in &mut slices[first..slice(right).clamp(first + 1, count)] {
            if slot.is_none_or(|other| state.to - state.from < other.to - other.from) {
                *slot = Some(state);
            }
        }
    }
    slices
}
