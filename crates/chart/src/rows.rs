//! The names at the left of bars, strips and heat maps.

use super::font::Font;
use super::scene::{Rect, Scene, TextAnchor};

const NAME_GAP: f64 = 10.0;

pub(super) struct Rows {
    /// The room for the names.
    pub gutter: f64,
    pub height: f64,
}

impl Rows {
    /// Rows that are about `usual` pixels high, and higher if a name needs two lines.
    pub fn new<'a>(scene: &Scene, names: impl Iterator<Item = &'a String>, usual: f64) -> Self {
        let widest = Font::LABEL.widest(names);
        let room = widest.min((scene.width * 0.33).min(230.0)).ceil();
        let least = if widest > room { 35.0 } else { 15.0 };
        let height = scene.stretched(usual, least).min(2.5 * usual).max(least);
        Self { gutter: room + NAME_GAP, height }
    }

    /// Writes the name of the row that begins at `top`, and returns the lane beside the name.
    pub fn draw(&self, scene: &mut Scene, name: &str, top: f64) -> Rect {
        let lane = Rect::new(self.gutter, top, scene.width - self.gutter, self.height);
        let lines = Font::LABEL.wrap(name, lane.left - NAME_GAP, 2);
        let top = lane.center().1 - Font::LABEL.line_height() * lines.len() as f64 / 2.0;
        scene.lines(&lines, (lane.left - NAME_GAP, top), TextAnchor::End, Font::LABEL);
        lane
    }
}
