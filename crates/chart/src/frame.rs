//! What surrounds every plot: the title, the legend and the remarks at the foot.

use super::font::Font;
use super::palette::Ink;
use super::phrase::LEGEND_ENTRIES;
use super::plot::Plot;
use super::scene::{Coord, Primitive, Rect, Scene, Swatch, TextAnchor};

pub(super) const MARGIN: f64 = 20.0;
const MAX_LEGEND_ENTRIES: usize = 24;
const SWATCH_WIDTH: f64 = 18.0;
const LEGEND_LINE: f64 = 19.0;

/// A chart with everything placed. Both scenes begin [`MARGIN`] from the left.
pub(super) struct Picture {
    pub width: f64,
    pub height: f64,
    pub frame: Scene,
    pub body: Scene,
    pub body_top: f64,
    /// The pixels of the file for each pixel of the layout.
    pub scale: f64,
    /// The scale for the size of text. It is less than `scale` if the font is wide.
    pub text_scale: f64,
}

impl Picture {
    /// Draws `plot` into the empty scene `body`, and then the frame around it. The plot comes
    /// first, because drawing it collects the legend's entries.
    pub fn new(title: &str, subtitle: &str, plot: &Plot, mut body: Scene) -> Self {
        let room = body.width;
        let mut frame = Scene { width: room, ..Scene::default() };
        let body_height = plot.draw(&mut body);
        let entries = std::mem::take(&mut body.legend);
        let entries = body.capped(&entries, MAX_LEGEND_ENTRIES, LEGEND_ENTRIES);

        let mut paragraph = |text: &str, top: f64, font: Font| {
            frame.lines(&balanced(text, room, font), (0.0, top), TextAnchor::Start, font)
        };
        let top = paragraph(title, MARGIN - 2.0, Font::TITLE);
        let top = paragraph(subtitle, top + 3.0, Font::SUBTITLE);
        let spare_area = body.spare_area.filter(|area| holds(*area, entries));
        let top = if spare_area.is_some() { top } else { legend(&mut frame, entries, top) };
        let mut body_top = top + if frame.primitives.is_empty() { 0.0 } else { 14.0 };
        let remarks = Font::NOTE.wrap(&body.remarks.join(" "), room, 4);
        let foot_height = 16.0 + Font::NOTE.line_height() * remarks.len() as f64;
        let needed = (body_top + body_height + foot_height).ceil();
        let height = body.chart_height.map_or(needed, |height| height.max(needed));
        body_top += ((height - needed) / 2.0).floor();
        if let Some(area) = spare_area {
            let top = body_top + area.center().1 - LEGEND_LINE * (entries.len() as f64 - 1.0) / 2.0;
            for (line, (name, swatch)) in entries.iter().enumerate() {
                draw_entry(&mut frame, name, *swatch, (area.left, top + LEGEND_LINE * line as f64));
            }
        }
        frame.lines(&remarks, (0.0, body_top + body_height + 6.0), TextAnchor::Start, Font::NOTE);
        let width = room + 2.0 * MARGIN;
        Self { width, height, frame, body, body_top, scale: 1.0, text_scale: 1.0 }
    }

    /// The width and the height of the file, in whole pixels.
    pub fn size(&self) -> (f64, f64) {
        let whole = |length: f64| (length * self.scale - 1e-6).ceil();
        (whole(self.width), whole(self.height))
    }

    /// The ink of each primitive, beginning with those of the legend.
    pub fn inks(&self) -> impl Iterator<Item = Ink> {
        let ink = |primitive: &Primitive| match *primitive {
            Primitive::Rect { ink, .. }
            | Primitive::Polygon { ink, .. }
            | Primitive::Dot { ink, .. } => ink,
            Primitive::Line { pen, .. } => pen.ink,
            Primitive::Text { font, .. } => font.ink,
        };
        self.frame.primitives.iter().chain(&self.body.primitives).map(ink)
    }
}

/// Wraps `text` into as few lines as fit `room`. Two lines break between clauses if they can.
/// Otherwise the lines get about equal lengths, so that no word is left alone on the last.
fn balanced(text: &str, room: f64, font: Font) -> Vec<String> {
    const MAX_LINES: usize = 6;
    let lines = font.wrap(text, room, MAX_LINES);
    if !(2..MAX_LINES).contains(&lines.len()) {
        return lines;
    }
    let halves = [": ", "; ", ". ", ", "].into_iter().flat_map(|mark| text.rmatch_indices(mark));
    let mut halves = halves.map(|(at, _)| [&text[..=at], &text[at + 2..]]);
    let fits = |half: &&str| (room / 5.0..=room).contains(&font.width(half));
    if let Some(halves) = halves.find(|halves| lines.len() == 2 && halves.iter().all(fits)) {
        return halves.map(str::to_owned).into();
    }
    let narrower = (12..20).map(|part| font.wrap(text, room * f64::from(part) / 20.0, MAX_LINES));
    let is_whole = |other: &Vec<String>| !other.iter().any(|line| line.contains('…'));
    narrower.filter(is_whole).find(|other| other.len() == lines.len()).unwrap_or(lines)
}

/// Whether `area` has room for the legend's entries, one on each line.
fn holds(area: Rect, entries: &[(String, Swatch)]) -> bool {
    LEGEND_LINE * entries.len() as f64 <= area.bottom - area.top
        && entries.iter().all(|(name, swatch)| entry_width(name, *swatch) <= area.width())
}

/// Flows the entries into lines below `top`; returns where they end.
fn legend(scene: &mut Scene, entries: &[(String, Swatch)], top: f64) -> f64 {
    let (mut left, mut y) = (0.0, top + LEGEND_LINE);
    for (name, swatch) in entries {
        let name = Font::LABEL.shorten(name, scene.width - SWATCH_WIDTH - 7.0);
        let width = entry_width(&name, *swatch);
        if left + width > scene.width {
            (left, y) = (0.0, y + LEGEND_LINE);
        }
        draw_entry(scene, &name, *swatch, (left, y));
        left += width + 16.0;
    }
    if entries.is_empty() { top } else { y + 8.0 }
}

fn entry_width(name: &str, swatch: Swatch) -> f64 {
    let swatch_width = if matches!(swatch, Swatch::Line(_)) { SWATCH_WIDTH } else { 11.0 };
    swatch_width + 6.0 + Font::LABEL.width(name)
}

fn draw_entry(scene: &mut Scene, name: &str, swatch: Swatch, (left, y): Coord) {
    let x = left + 5.5;
    match swatch {
        Swatch::Fill(ink, opacity) => scene.rect(Rect::around((x, y), 11.0, 11.0), ink, opacity),
        Swatch::Line(pen) => scene.line([(left, y), (left + SWATCH_WIDTH, y)], pen),
        Swatch::Vertical(pen) => scene.line([(x, y - 7.0), (x, y + 7.0)], pen),
        Swatch::Dot(ink) => scene.dot((x, y), 4.0, ink),
        Swatch::Ring(ink) => scene.ring((x, y), 4.5, ink),
        Swatch::Cross(ink) => scene.cross((x, y), 4.5, ink),
    }
    scene.text(name, (left + entry_width("", swatch), y), TextAnchor::Start, Font::LABEL);
}
