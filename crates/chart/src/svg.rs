//! Writes a laid-out chart as SVG.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::appearance::{Appearance, Palette};
use super::frame::{MARGIN, Picture};
use super::palette::{Ink, Theme, is_pale, luma};
use super::scene::{Coord, Primitive, TextAnchor};

const FONTS: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";
/// How far the baseline of a text lies below its middle, as a share of the font's size.
const BASELINE: f64 = 0.35;
/// The greys of the first series on white. They are ordered so that neighbours differ clearly.
const GREYS: [u32; 5] = [0x303030, 0x989898, 0x606060, 0xB8B8B8, 0x000000];

/// Writes a picture at its scale, in the colours of a theme and a palette.
pub(super) struct SvgWriter<'a> {
    picture: &'a Picture,
    appearance: &'a Appearance,
    theme: Theme,
    /// The colours that the palette gives to the inks of series.
    recolored: BTreeMap<Ink, u32>,
}

impl<'a> SvgWriter<'a> {
    pub fn new(picture: &'a Picture, appearance: &'a Appearance, theme: Theme) -> Self {
        let theme = appearance.theme.unwrap_or(theme);
        let colors = match &appearance.palette {
            Palette::Default => Vec::new(),
            Palette::Grey if theme == Theme::Dark => GREYS.map(|grey| grey ^ 0xFFFFFF).into(),
            Palette::Grey => GREYS.into(),
            Palette::Listed(colors) => colors.clone(),
        };
        let mut inks = picture.inks().filter(|ink| ink.is_of_series()).dedup();
        let mut recolored = BTreeMap::new();
        for color in colors {
            recolored.extend(inks.find(|ink| !recolored.contains_key(ink)).map(|ink| (ink, color)));
        }
        Self { picture, appearance, theme, recolored }
    }

    /// A length in the file. A tenth of a pixel is finer than any screen shows, and keeps it small.
    pub fn px(&self, length: f64) -> f64 {
        (length * self.picture.scale * 10.0).round() / 10.0
    }

    fn color(&self, ink: Ink) -> String {
        let own = ink.rgb(self.theme);
        let is_grey = self.appearance.palette == Palette::Grey;
        let usual = if is_grey { luma(own).round() as u32 * 0x010101 } else { own };
        format!("#{:06X}", self.recolored.get(&ink).unwrap_or(&usual))
    }

    /// The whole picture, with `title` and `description` for screen readers.
    pub fn document(&self, title: &str, description: &str) -> String {
        let Self { picture, appearance: Appearance { font, transparent, .. }, .. } = self;
        let (width, height) = picture.size();
        let fonts = font.iter().map(|font| font.css()).chain([FONTS.to_owned()]).join(", ");
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" data-generator="rlsim" role="img" width=(width)
                height=(height) viewBox={ "0 0 " (width) " " (height) } font-family=(fonts)
                stroke-linejoin="round" {
                title { (title) }
                desc { (description) }
                @if !transparent {
                    rect width=(width) height=(height) fill=(self.color(Ink::BACKGROUND)) {}
                }
                @for (top, scene) in [(0.0, &picture.frame), (picture.body_top, &picture.body)] {
                    g transform={ "translate(" (self.px(MARGIN)) " " (self.px(top)) ")" } {
                        (self.elements(scene))
                    }
                }
            }
        };
        svg.into_string() + "\n"
    }

    pub fn element(&self, primitive: &Primitive) -> Markup {
        let (px, color) = (|length| self.px(length), |ink| self.color(ink));
        let list =
            |all: &[Coord]| all.iter().map(|it| format!("{},{}", px(it.0), px(it.1))).join(" ");
        let translucent = |opacity: f64| (opacity < 1.0).then_some(opacity);
        match *primitive {
            Primitive::Rect { ink: Ink::BACKGROUND, .. } if self.appearance.transparent => html! {},
            Primitive::Rect { area, ink, opacity } => html! {
                rect x=(px(area.left)) y=(px(area.top)) width=(px(area.width()))
                    height=(px(area.bottom - area.top)) fill=(color(ink))
                    opacity=[translucent(opacity)] {}
            },
            Primitive::Polygon { ref points, ink, opacity } => html! {
                polygon points=(list(points)) fill=(color(ink)) opacity=[translucent(opacity)] {}
            },
            Primitive::Line { ref points, pen } => html! {
                polyline points=(list(points)) fill="none" stroke=(color(pen.ink))
                    stroke-width=(px(pen.width))
                    stroke-dasharray=[pen.dashed.then(|| format!("{} {}", px(5.0), px(3.5)))] {}
            },
            Primitive::Dot { at: (x, y), radius, ink } => html! {
                circle cx=(px(x)) cy=(px(y)) r=(px(radius)) fill=(color(ink)) {}
            },
            Primitive::Text { ref text, at: (x, y), anchor, font } => {
                let anchor = match anchor {
                    TextAnchor::Start => None,
                    TextAnchor::Middle => Some("middle"),
                    TextAnchor::End => Some("end"),
                };
                let ink = match font.fill.and_then(|fill| self.recolored.get(&fill)) {
                    Some(&fill) if is_pale(fill) => Ink::ON_PALE,
                    Some(_) => Ink::ON_DARK,
                    None => font.ink,
                };
                let size = font.size * self.picture.text_scale / self.picture.scale;
                html! {
                    text x=(px(x)) y=(px(y + BASELINE * size)) text-anchor=[anchor]
                        font-size=(px(size)) font-weight=[font.bold.then_some("bold")]
                        fill=(color(ink)) { (text) }
                }
            }
        }
    }
}
