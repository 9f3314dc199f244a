//! How a chart looks, whatever it shows: its size, colours, font and background.

use itertools::Itertools;
use serde_json::{Value as Json, json};

use super::palette::Theme;
use rlsim_base::error::Result;
use rlsim_base::settings::{Node, Setting};

const WIDTHS: std::ops::RangeInclusive<u32> = 320..=4000;
const HEIGHTS: std::ops::RangeInclusive<u32> = 180..=4000;

/// The look of a chart's own SVG or PNG file. A page that embeds the chart ignores it.
#[derive(Clone, Debug, Default)]
pub struct Appearance {
    pub size: ChartSize,
    /// Overrides the theme that the caller passes to `svg` or `png`.
    pub theme: Option<Theme>,
    pub palette: Palette,
    /// The font that is tried before the usual ones.
    pub font: Option<FontFamily>,
    pub transparent: bool,
    /// The pixels of a PNG for each pixel of the layout, if not 1.
    pub scale: Option<u32>,
}

/// The size of a chart's file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChartSize {
    /// 880 pixels wide, and as tall as it needs.
    #[default]
    Doc,
    /// 1920 by 1080 pixels, with large text.
    Slide,
    /// A width and a height in pixels, with the text of [`ChartSize::Doc`].
    Exact(u32, u32),
}

impl Setting for ChartSize {
    fn read(node: &Node) -> Result<Self> {
        const WANTED: &str = "doc, slide, or pixels such as 800x450";
        let text = node.text(WANTED)?.trim().to_lowercase();
        let sides = text.split(['x', '×']).map(|side| side.trim().parse().ok()).collect_tuple();
        match (&*text, sides) {
            ("doc", _) => Ok(Self::Doc),
            ("slide", _) => Ok(Self::Slide),
            (_, Some((Some(width), Some(height)))) => {
                if WIDTHS.contains(&width) && HEIGHTS.contains(&height) {
                    return Ok(Self::Exact(width, height));
                }
                let [widths, heights] =
                    [WIDTHS, HEIGHTS].map(|it| format!("{} to {}", it.start(), it.end()));
                Err(node.expected(&format!("a width of {widths} and a height of {heights} pixels")))
            }
            _ => Err(node.expected(WANTED)),
        }
    }

    fn schema() -> Json {
        let pixels = json!({ "type": "string", "pattern": "^[0-9]+ *[xX×] *[0-9]+$" });
        json!({ "anyOf": [{ "enum": ["doc", "slide"] }, pixels] })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Palette {
    /// Each colour has the same meaning in every chart.
    #[default]
    Default,
    /// Shades of grey, for print.
    Grey,
    /// Colours as `0xRRGGBB`, for the series in the order of the legend.
    Listed(Vec<u32>),
}

/// Okabe and Ito's colours for readers with colour blindness.
const OKABE_ITO: [u32; 7] = [0x0072B2, 0xE69F00, 0x009E73, 0xD55E00, 0xCC79A7, 0x56B4E9, 0xF0E442];

impl Setting for Palette {
    fn read(node: &Node) -> Result<Self> {
        const WANTED: &str = "default, grey, okabe-ito, or colours such as #0072B2";
        let rgb = |item: &Node| {
            let text = item.text(WANTED)?.trim();
            let digits = text.trim_start_matches('#').chars().map(|digit| digit.to_digit(16));
            match digits.collect::<Option<Vec<_>>>().unwrap_or_default()[..] {
                [red, green, blue] => Ok((red << 16 | green << 8 | blue) * 0x11),
                ref six @ [_, _, _, _, _, _] => Ok(six.iter().fold(0, |rgb, it| rgb << 4 | it)),
                _ => Err(item.expected(WANTED)),
            }
        };
        match &*node.text(WANTED).unwrap_or_default().trim().to_lowercase() {
            "default" => Ok(Self::Default),
            "grey" | "gray" => Ok(Self::Grey),
            "okabe-ito" => Ok(Self::Listed(OKABE_ITO.into())),
            _ => node.items().iter().map(rgb).try_collect().map(Self::Listed),
        }
    }

    fn schema() -> Json {
        let color = json!({ "type": "string", "pattern": "^#?([0-9a-fA-F]{3}){1,2}$" });
        let named = json!({ "enum": ["default", "grey", "gray", "okabe-ito"] });
        json!({ "anyOf": [named, color, { "type": "array", "items": color }] })
    }
}

/// The name of a font family. It has no character that could end a CSS string.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FontFamily(pub(super) String);

impl FontFamily {
    /// The name as CSS writes it, where a generic family has no quotes.
    pub(super) fn css(&self) -> String {
        match self.0.as_str() {
            generic @ ("serif" | "sans-serif" | "monospace") => generic.to_owned(),
            name => format!("'{name}'"),
        }
    }

    /// The width to reserve for text in this font, as a multiple of Helvetica's. An SVG is drawn
    /// with the reader's fonts, so this allows for wide families such as Verdana, and for
    /// monospaced ones.
    pub(super) fn width_allowance(&self) -> f64 {
        let name = self.0.to_lowercase();
        let marks = ["mono", "code", "courier", "consol", "menlo"];
        if marks.iter().any(|mark| name.contains(mark)) { 1.35 } else { 1.18 }
    }
}

impl Setting for FontFamily {
    fn read(node: &Node) -> Result<Self> {
        const WANTED: &str = "the name of one font family, such as Noto Sans";
        let name = node.text(WANTED)?.trim();
        let is_plain = |c: char| c.is_alphanumeric() || " -_.+".contains(c);
        if name.is_empty() || name.len() > 200 || !name.chars().all(is_plain) {
            return Err(node.expected(WANTED));
        }
        Ok(Self(name.to_owned()))
    }

    fn schema() -> Json {
        json!({ "type": "string" })
    }
}

impl Setting for Theme {
    fn read(node: &Node) -> Result<Self> {
        node.choose("theme", [("light", Self::Light), ("dark", Self::Dark)])
    }

    fn schema() -> Json {
        json!({ "enum": ["light", "dark"] })
    }
}
