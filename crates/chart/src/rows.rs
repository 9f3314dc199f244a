//! The names at the left of bars, strips and heat maps.

use super::font::Font;
use super::scene::{Rect, Scene, TextAnchor};

const NAME_GAP: f64 = 10.0;

pub(super) fn name_gutter(scene: &Scene, names: &[impl AsRef<str>]) -> f64 {
    Font::LABEL.widest(names).min((scene.width * 0.33).min(230.0)).ceil() + NAME_GAP
}

/// The height of a row: about `usual`, and more if a name needs two lines.
pub(super) fn row_height(scene: &Scene, names: &[impl AsRef<str>], gutter: f64, usual: f64) -> f64 {
    let wraps = Font::LABEL.widest(names) > gutter - NAME_GAP;
    let least = if wraps { 35.0 } else { 15.0 };
    scene.stretched(usual, least).min(2.5 * usual).max(least)
}

pub(super) fn draw_name(scene: &mut Scene, name: &str, lane: Rect) {
    let lines = Font::LABEL.wrap(name, lane.left - NAME_GAP, 2);
    let top = lane.center().1 - Font::LABEL.line_height() * lines.len() as f64 / 2.0;
    scene.lines(&lines, (lane.left - NAME_GAP, top), TextAnchor::End, Font::LABEL);
}
