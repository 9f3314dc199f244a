//! A whole chart, and how it is fitted into its size and into a small file.

use std::collections::BTreeSet;

use serde_json::json;

use super::appearance::{Appearance, ChartSize, FontFamily};
use super::frame::{MARGIN, Picture};
use super::palette::{Ink, Theme};
use super::plot::Plot;
use super::scene::{Scene, USUAL_PLOT_HEIGHT, clean};
use super::svg::SvgWriter;
use super::words::Translations;
use rlsim_base::error::{Error, Result};

/// The space that a chart is laid out in. The size of the text does not depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    width: f64,
    height: Option<f64>,
    /// The height of a lone panel, in pixels. The rows of a grid get a share of it each.
    plot_height: f64,
}

/// The room for a chart in a document.
pub const WIDE: Room = Room { width: 880.0, height: None, plot_height: USUAL_PLOT_HEIGHT };
/// The room for a chart on a phone.
pub const NARROW: Room = Room { width: 380.0, height: None, plot_height: 200.0 };
const MAX_BYTES: usize = 195_000;
/// The magnifications of a slide's text. The first one that leaves enough room for the plot is
/// used. The last makes the smallest text 25 pixels, which is 12 points on a slide of the usual
/// size.
const SLIDE_TEXT_SCALES: [f64; 3] = [2.8, 2.5, 2.25];
/// The same for a size in pixels, where text gets smaller only if the chart would not fit
/// otherwise.
const EXACT_TEXT_SCALES: [f64; 3] = [1.0, 0.9, 0.8];
/// A slide's text is made smaller before the height of a lone panel falls below this.
const MIN_SLIDE_PLOT_HEIGHT: f64 = 150.0;

/// A plot with its title, subtitle and footnotes.
#[derive(Clone, Debug)]
pub struct Chart {
    pub title: String,
    /// What is plotted, and under which conditions. Screen readers get it as the description.
    pub subtitle: String,
    pub plot: Plot,
    pub remarks: Vec<String>,
    /// Replacements for the text that the chart adds itself, such as units.
    pub words: Translations,
    pub appearance: Appearance,
}

/// A chart in the light theme, with what a page needs to darken it and to show its values.
pub struct Embedded {
    pub svg: String,
    pub inks: BTreeSet<Ink>,
    /// JSON: the tooltips, and the origin that their areas are measured from.
    pub tooltips: String,
}

impl Chart {
    pub fn new(title: impl Into<String>, plot: impl Into<Plot>) -> Self {
        let (subtitle, remarks, words, appearance) = Default::default();
        Self { title: title.into(), subtitle, plot: plot.into(), remarks, words, appearance }
    }

    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// An SVG file under 200 KB. If the chart does not fit its size, the file is taller.
    pub fn svg(&self, theme: Theme) -> String {
        self.render(None, theme).1
    }

    /// Refuses a chart that does not fit its size.
    pub fn check_size(&self) -> Result<()> {
        let (width, Some(height)) = self.dimensions() else { return Ok(()) };
        let (_, needed) = self.fit(1.0).size();
        let message =
            format!("the chart does not fit into {width}x{height}: it needs a height of {needed}");
        let help = "draw fewer setups with --only, remove the subtitle with --subtitle '', or use \
                    a larger --size";
        if needed > height { Err(Error::new(message).help(help)) } else { Ok(()) }
    }

    pub fn embedded(&self, room: Room) -> Embedded {
        let (picture, svg) = self.render(Some(room), Theme::Light);
        let inks = picture.inks().chain([Ink::BACKGROUND]).collect();
        let tooltips =
            json!({ "origin": [MARGIN, picture.body_top], "tooltips": picture.body.tooltips });
        Embedded { svg, inks, tooltips: tooltips.to_string() }
    }

    /// The width of its file in pixels, and the height if that is fixed.
    fn dimensions(&self) -> (f64, Option<f64>) {
        match self.appearance.size {
            ChartSize::Doc => (WIDE.width, None),
            ChartSize::Slide => (1920.0, Some(1080.0)),
            ChartSize::Exact(width, height) => (width.into(), Some(height.into())),
        }
    }

    pub(super) fn fit(&self, detail: f64) -> Picture {
        let (width, height) = self.dimensions();
        let allowance = self.appearance.font.as_ref().map_or(1.0, FontFamily::width_allowance);
        let with_text_scale = |text_scale: f64| {
            let scale = text_scale * allowance;
            let room = Room { width: width / scale, height: height.map(|it| it / scale), ..WIDE };
            Picture { scale, text_scale, ..self.fill(room, detail) }
        };
        let ([larger @ .., smallest], least_plot_height) = match self.appearance.size {
            ChartSize::Doc => return with_text_scale(1.0),
            ChartSize::Slide => (SLIDE_TEXT_SCALES, MIN_SLIDE_PLOT_HEIGHT),
            ChartSize::Exact(..) => (EXACT_TEXT_SCALES, 1.0),
        };
        let is_roomy = |picture: &Picture| picture.body.plot_height >= least_plot_height;
        let mut pictures = larger.into_iter().map(with_text_scale);
        pictures.find(is_roomy).unwrap_or_else(|| with_text_scale(smallest))
    }

    /// Finds the tallest plot that fits `room`, by bisection. If none fits, it returns the
    /// shortest.
    fn fill(&self, room: Room, detail: f64) -> Picture {
        let Some(height) = room.height else { return self.lay_out(room, detail, false) };
        let lay_out = |plot_height| self.lay_out(Room { plot_height, ..room }, detail, false);
        let (mut best, mut too_tall) = (lay_out(0.0), 4.0 * height);
        while too_tall - best.body.plot_height > 1.0 {
            let picture = lay_out(best.body.plot_height.midpoint(too_tall));
            if picture.height <= height {
                best = picture;
            } else {
                too_tall = picture.body.plot_height;
            }
        }
        best
    }

    pub(super) fn lay_out(&self, room: Room, detail: f64, with_tooltips: bool) -> Picture {
        let body = Scene {
            width: room.width - 2.0 * MARGIN,
            chart_height: room.height,
            plot_height: room.plot_height,
            detail,
            words: self.words.clone(),
            remarks: self.remarks.clone(),
            tooltips: with_tooltips.then(Vec::new),
            ..Scene::default()
        };
        Picture::new(&self.title, &self.subtitle, &self.plot, body)
    }

    /// Draws the chart for its room on a `page`, or else for a file of its own. The detail is
    /// reduced step by step until the SVG is small enough.
    fn render(&self, page: Option<Room>, theme: Theme) -> (Picture, String) {
        let appearance = if page.is_some() { &Appearance::default() } else { &self.appearance };
        let bounded = |text: &str| clean(&text.chars().take(2_000).collect::<String>());
        let description = if self.subtitle.is_empty() { &self.title } else { &self.subtitle };
        let (title, description) = (bounded(&self.title), bounded(description));
        let mut detail = 1.0;
        loop {
            let picture =
                page.map_or_else(|| self.fit(detail), |it| self.lay_out(it, detail, true));
            let svg = SvgWriter::new(&picture, appearance, theme).document(&title, &description);
            if svg.len() <= MAX_BYTES || detail < 0.02 {
                return (picture, svg);
            }
            detail *= 0.6;
        }
    }
}
