//! Writes a laid-out chart as SVG.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::{Markup, html};

use super::animation;
use super::appearance::{Appearance, Palette};
use super::font::Font;
use super::frame::{MARGIN, Picture};
use super::palette::{Ink, Theme, is_pale, luma};
use super::scene::{Coord, Primitive, TextAnchor};

const FONTS: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";
/// How far the baseline of a text lies below its middle, as a share of the font's size.
const BASELINE: f64 = 0.35;
/// The greys of the first series on white. They are ordered so that neighbours differ clearly.
const GREYS: [u32; 5] = [0x303030, 0x989898, 0x606060, 0xB8B8B8, 0x000000];

/// How the lengths and the inks of a picture are written.
pub(super) struct SvgStyle<'a> {
    appearance: &'a Appearance,
    theme: Theme,
    scale: f64,
    text_scale: f64,
    /// The colours that the palette gives to the inks of series.
    recolored: BTreeMap<Ink, u32>,
}

impl<'a> SvgStyle<'a> {
    pub fn new(picture: &Picture, appearance: &'a Appearance, theme: Theme) -> Self {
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
        Self { appearance, theme, scale: picture.scale, text_scale: picture.text_scale, recolored }
    }

    /// A length in the file. A tenth of a pixel is finer than any screen shows, and keeps it small.
    pub fn px(&self, length: f64) -> f64 {
        (length * self.scale * 10.0).round() / 10.0
    }

    fn rgb(&self, ink: Ink) -> u32 {
        match self.recolored.get(&ink) {
            Some(&rgb) => rgb,
            None if self.appearance.palette == Palette::Grey => {
                luma(ink.rgb(self.theme)).round() as u32 * 0x010101
            }
            None => ink.rgb(self.theme),
        }
    }

    pub fn color(&self, ink: Ink) -> String {
        format!("#{:06X}", self.rgb(ink))
    }

    fn text_color(&self, font: Font) -> String {
        self.color(match font.fill.and_then(|fill| self.recolored.get(&fill)) {
            Some(&fill) if is_pale(fill) => Ink::ON_PALE,
            Some(_) => Ink::ON_DARK,
            None => font.ink,
        })
    }
}

/// The whole picture, with `title` and `description` for screen readers.
pub(super) fn document(
    picture: &Picture,
    style: &SvgStyle,
    title: &str,
    description: &str,
) -> String {
    let (width, height) = picture.size();
    let Appearance { font, transparent, .. } = style.appearance;
    let fonts = font.iter().map(|font| font.css()).chain([FONTS.to_owned()]).join(", ");
    let svg = html! {
        svg xmlns="http://www.w3.org/2000/svg" data-generator="rlsim" role="img" width=(width)
            height=(height) viewBox={ "0 0 " (width) " " (height) } font-family=(fonts)
            stroke-linejoin="round" {
            title { (title) }
            desc { (description) }
            @if !transparent {
                rect width=(width) height=(height) fill=(style.color(Ink::BACKGROUND)) {}
            }
            @for (top, scene) in [(0.0, &picture.frame), (picture.body_top, &picture.body)] {
                g transform={ "translate(" (style.px(MARGIN)) " " (style.px(top)) ")" } {
                    (animation::elements(scene, &|it| style.px(it), &|it| element(it, style)))
                }
            }
        }
    };
    svg.into_string() + "\n"
}

fn element(primitive: &Primitive, style: &SvgStyle) -> Markup {
    let px = |length: f64| style.px(length);
    let list = |all: &[Coord]| all.iter().map(|&(x, y)| format!("{},{}", px(x), px(y))).join(" ");
    let color = |ink: Ink| style.color(ink);
    let translucent = |opacity: f64| (opacity < 1.0).then_some(opacity);
    match *primitive {
        Primitive::Rect { ink: Ink::BACKGROUND, .. } if style.appearance.transparent => html! {},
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
            let size = font.size * style.text_scale / style.scale;
            html! {
                text x=(px(x)) y=(px(y + BASELINE * size)) text-anchor=[anchor]
                    font-size=(px(size)) font-weight=[font.bold.then_some("bold")]
                    fill=(style.text_color(font)) { (text) }
            }
        }
    }
}
