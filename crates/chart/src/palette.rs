//! The colours of charts, for a light and a dark page.

use serde::{Deserialize, Serialize};

/// The colours of a chart's text and background.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    /// Dark on white
    #[default]
    Light,
    /// Light on near black
    Dark,
}

/// The colour of a mark. The first five are roles that affect how a chart is drawn; the caller
/// decides what the others mean. They differ in lightness as well as hue, so that colour-blind
/// readers can tell them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    /// Blue, for the main data. It turns [`Color::Excess`] above a ceiling.
    #[default]
    Primary,
    /// Pale grey, for data behind the main data.
    Backdrop,
    /// Magenta, for the part of a value that lies beyond a reference line.
    Excess,
    /// The colour of text. A marker in this colour is dashed, and the axis extends to include it.
    Emphasis,
    /// Grey, for context.
    Neutral,
    Amber,
    Olive,
    Green,
    Red,
    PaleRed,
    DarkRed,
    Brown,
    Wine,
    Lilac,
    Violet,
    /// The nth colour of a categorical palette, which repeats after 20.
    Nth(usize),
}

/// A colour in both themes. The page looks up the dark value by the light one, so no two inks
/// may have the same light value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ink {
    pub light: u32,
    pub dark: u32,
}

const fn ink(light: u32, dark: u32) -> Ink {
    Ink { light, dark }
}

const BLUE: Ink = ink(0x2474B7, 0x4FA3E8);
const AMBER: Ink = ink(0xEDB02E, 0xF0C04F);
const GREEN: Ink = ink(0x1FA187, 0x45C4A6);
const RED: Ink = ink(0xD9532B, 0xF27A50);
const WINE: Ink = ink(0x7D1F4B, 0xB8457A);
const LILAC: Ink = ink(0xBE9BDB, 0xCDB2EA);
const VIOLET: Ink = ink(0x6A4BB0, 0x9478E0);
const OLIVE: Ink = ink(0x8A9A1F, 0xB0C246);
const BROWN: Ink = ink(0x9A6524, 0xB8833F);
const MAGENTA: Ink = ink(0xC23B9A, 0xE466C0);
const GREY: Ink = ink(0x7D8794, 0x8B95A3);

const CATEGORIES: [Ink; 20] = [
    BLUE,
    AMBER,
    GREEN,
    RED,
    LILAC,
    WINE,
    ink(0x74C3EC, 0xA5DBF7),
    GREY,
    OLIVE,
    VIOLET,
    ink(0xF09BB0, 0xF5B3C4),
    ink(0x153E6B, 0x2F6CB0),
    BROWN,
    ink(0x8FD6BD, 0xB0E8D4),
    MAGENTA,
    ink(0x14603F, 0x2C8A5E),
    ink(0xF5B183, 0xF8C9A6),
    ink(0x3F4650, 0xD0D6DE),
    ink(0xCBD66B, 0xE0E88F),
    ink(0x8C9EF0, 0xAAB7F7),
];

impl Color {
    pub(super) fn ink(self) -> Ink {
        match self {
            Self::Backdrop => ink(0xC9CFD8, 0x47505D),
            Self::Primary => BLUE,
            Self::Amber => AMBER,
            Self::Olive => OLIVE,
            Self::Green => GREEN,
            Self::PaleRed => ink(0xF4BFB0, 0x8A4F3F),
            Self::DarkRed => ink(0x96300F, 0xC2502A),
            Self::Excess => MAGENTA,
            Self::Brown => BROWN,
            Self::Red => RED,
            Self::Wine => WINE,
            Self::Lilac => LILAC,
            Self::Emphasis => Ink::TEXT,
            Self::Violet => VIOLET,
            Self::Neutral => GREY,
            Self::Nth(index) => CATEGORIES[index % CATEGORIES.len()],
        }
    }

    /// The ink for a line or text, which needs more contrast than an area.
    pub(super) fn stroke(self) -> Ink {
        if self == Self::Backdrop { ink(0x9CA5B1, 0x737E8C) } else { self.ink() }
    }
}

impl Ink {
    pub const BACKGROUND: Self = ink(0xFFFFFF, 0x12161C);
    pub(super) const TEXT: Self = ink(0x1C2128, 0xE8ECF1);
    pub(super) const MUTED: Self = ink(0x5B6572, 0x9BA5B2);
    pub(super) const AXIS: Self = ink(0xAAB2BD, 0x566070);
    pub(super) const GRID: Self = ink(0xE8EBEF, 0x262D37);
    pub(super) const ON_PALE: Self = ink(0x1C2129, 0x12161C);
    pub(super) const ON_DARK: Self = ink(0xFFFFFE, 0xFFFFFF);

    /// The colours of a heat map, from low values to high ones, in even steps of lightness.
    pub(super) const RAMP: [Self; 10] = [
        ink(0xFBF7EC, 0x1B212A),
        ink(0xFDEFC8, 0x33243F),
        ink(0xFCD99A, 0x55285A),
        ink(0xF9BC72, 0x7C2D63),
        ink(0xF39A56, 0xA53860),
        ink(0xE77547, 0xCA4C54),
        ink(0xD05247, 0xE56E48),
        ink(0xAE3750, 0xF4974E),
        ink(0x842655, 0xF9C06C),
        ink(0x551A4D, 0xFBE8A6),
    ];

    pub(super) fn rgb(self, theme: Theme) -> u32 {
        if theme == Theme::Dark { self.dark } else { self.light }
    }

    /// Whether this ink identifies a series. The greys of the frame and the heat map's colours do
    /// not.
    pub(super) fn is_of_series(self) -> bool {
        let context = [Color::Backdrop.ink(), Color::Backdrop.stroke(), GREY];
        let frame = [Self::BACKGROUND, Self::TEXT, Self::MUTED, Self::AXIS, Self::GRID];
        let on_fills = [Self::ON_PALE, Self::ON_DARK];
        ![&context[..], &frame, &on_fills, &Self::RAMP].iter().any(|inks| inks.contains(&self))
    }

    /// An ink for text that is readable on this one.
    pub(super) fn contrasting(self) -> Self {
        let is_pale = |theme| is_pale(self.rgb(theme));
        match (is_pale(Theme::Light), is_pale(Theme::Dark)) {
            (true, true) => Self::ON_PALE,
            (true, false) => Self::TEXT,
            (false, true) => Self::BACKGROUND,
            (false, false) => Self::ON_DARK,
        }
    }
}

/// How light a colour looks, from 0 to 255.
pub(super) fn luma(rgb: u32) -> f64 {
    let [_, red, green, blue] = rgb.to_be_bytes().map(f64::from);
    0.299 * red + 0.587 * green + 0.114 * blue
}

/// Whether text on this colour must be dark.
pub(super) fn is_pale(rgb: u32) -> bool {
    luma(rgb) > 135.0
}
