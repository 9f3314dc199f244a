//! Draws a chart's SVG as a PNG, with the fonts of the system.

use itertools::Itertools;
use resvg::tiny_skia::{Pixmap, Transform};
use resvg::usvg::fontdb::{Database, FaceInfo, Family, Query, Style, Weight};
use resvg::usvg::{
    self, Font, FontData, FontKey, FontResolver, FontdbResolver, Group, Node, Resolvers, Tree,
};

use super::appearance::FontFamily;
use super::layout::Chart;
use super::palette::Theme;
use rlsim_base::error::{Error, Result};

/// The most pixels of a PNG, each of which takes four bytes while it is drawn.
const MAX_PIXELS: u64 = 64_000_000;
/// Fonts that have the widths of Helvetica, which the layout assumes.
const USUAL_FONTS: [&str; 5] = ["Helvetica", "Arial", "Liberation Sans", "Arimo", "Nimbus Sans"];
/// The keyword and the text of the chunk that marks a PNG as rlsim's.
const SOFTWARE: (&str, &str) = ("Software", "rlsim");

impl Chart {
    /// A PNG file that looks like [`Chart::svg`]. A missing font or glyph is an error.
    pub fn png(&self, theme: Theme) -> Result<Vec<u8>> {
        let mut fonts = Database::new();
        fonts.load_system_fonts();
        self.choose_font(&mut fonts)?;
        let resolver = Fonts([Weight::NORMAL, Weight::BOLD].map(|weight| ranked(&fonts, weight)));
        let resolvers = Resolvers { font: &resolver, ..Resolvers::default() };
        let tree = Tree::from_str(&self.svg(theme), &usvg::Options::default(), &resolvers)
            .map_err(|cause| Error::io("draw the chart", cause))?;
        if let Some(missing) = missing_glyph(tree.root()) {
            let code = missing.chars().next().map_or(0, u32::from);
            let message = format!("no font on this system has `{missing}` (U+{code:04X})");
            return Err(Error::new(message).help(
                "install a font that has it, such as Noto (fonts-noto-cjk on Debian for Chinese, \
                 Japanese and Korean), or write an SVG, which uses the reader's fonts",
            ));
        }

        let scale = self.appearance.scale.unwrap_or(1);
        let size = tree.size().to_int_size();
        let (width, height) = (size.width() * scale, size.height() * scale);
        let fits = u64::from(width) * u64::from(height) <= MAX_PIXELS;
        let mut pixmap = fits.then(|| Pixmap::new(width, height)).flatten().ok_or_else(|| {
            Error::new(format!("a PNG of {width}x{height} is over the limit of 64 million pixels"))
        })?;
        let zoom = Transform::from_scale(scale as f32, scale as f32);
        resvg::render(&tree, zoom, &mut pixmap.as_mut());
        encode(pixmap).map_err(|cause| Error::io("encode the PNG", cause))
    }

    /// Whether a file that begins with these bytes is an SVG or a PNG that a chart was written as.
    pub fn is_own_file(start: &[u8]) -> bool {
        let marks =
            [r#"data-generator="rlsim""#.to_owned(), format!("{}\0{}", SOFTWARE.0, SOFTWARE.1)];
        marks.iter().any(|mark| memchr::memmem::find(start, mark.as_bytes()).is_some())
    }

    /// Checks that `fonts` has the chart's font, or else makes a usual one its `sans-serif`.
    fn choose_font(&self, fonts: &mut Database) -> Result<()> {
        let has =
            |family| fonts.query(&Query { families: &[family], ..Query::default() }).is_some();
        let installed = || fonts.faces().filter_map(|face| Some(&face.families.first()?.0));
        let Some(FontFamily(name)) = &self.appearance.font else {
            let Some(usual) = USUAL_FONTS.into_iter().find(|name| has(Family::Name(name))) else {
                let message =
                    "a PNG needs Helvetica, Arial or Liberation Sans, and this system has none";
                let help = "install one (fonts-liberation on Debian), or name a font with --font";
                return Err(Error::new(message).help(help).suggest("", installed()));
            };
            fonts.set_sans_serif_family(usual);
            return Ok(());
        };
        let family = match name.as_str() {
            "serif" => Family::Serif,
            "sans-serif" => Family::SansSerif,
            "monospace" => Family::Monospace,
            name => Family::Name(name),
        };
        if has(family) {
            return Ok(());
        }
        let error = Error::new(format!("this system has no font `{name}`"));
        Err(error.suggest(name, installed()).help("install it, or write an SVG"))
    }
}

/// The system's fonts, ranked once for regular text and once for bold. usvg takes a missing glyph
/// from the first face that has it, whatever its weight. A key's lowest bit tells its ranking.
struct Fonts([FontdbResolver; 2]);

fn ranking(font: &Font) -> u64 {
    u64::from(font.weight() > Weight::NORMAL.0)
}

impl FontResolver for Fonts {
    fn select_font(&self, font: &Font) -> Option<FontKey> {
        let key = self.0[ranking(font) as usize].select_font(font)?;
        Some(FontKey(key.0 << 1 | ranking(font)))
    }

    fn select_fallback(&self, c: char, font: &Font, used: &[FontKey]) -> Option<FontKey> {
        let used = Vec::from_iter(used.iter().map(|key| FontKey(key.0 >> 1)));
        let key = self.0[ranking(font) as usize].select_fallback(c, font, &used)?;
        Some(FontKey(key.0 << 1 | ranking(font)))
    }

    fn load(&self, key: FontKey) -> Option<FontData> {
        self.0[key.0 as usize & 1].load(FontKey(key.0 >> 1))
    }
}

/// `fonts` with upright, proportional, sans-serif faces of about `weight` first.
fn ranked(fonts: &Database, weight: Weight) -> FontdbResolver {
    let rank = |face: &&FaceInfo| {
        let name = &face.post_script_name;
        let unlike = (face.style != Style::Normal, face.monospaced, name.contains("Serif"));
        (unlike, face.weight.0.abs_diff(weight.0), name.clone())
    };
    let mut ranked = Database::new();
    for face in fonts.faces().sorted_by_cached_key(rank) {
        ranked.push_face_info(face.clone());
    }
    ranked.set_serif_family(fonts.family_name(&Family::Serif));
    ranked.set_sans_serif_family(fonts.family_name(&Family::SansSerif));
    ranked.set_monospace_family(fonts.family_name(&Family::Monospace));
    FontdbResolver::new(move || ranked)
}

fn missing_glyph(group: &Group) -> Option<&str> {
    group.children().iter().find_map(|node| match node {
        Node::Group(inner) => missing_glyph(inner),
        Node::Text(text) => {
            let mut glyphs = text.layouted().iter().flat_map(|span| &span.positioned_glyphs);
            glyphs.find(|glyph| glyph.id.0 == 0).map(|glyph| &*glyph.text)
        }
        _ => None,
    })
}

fn encode(pixmap: Pixmap) -> Result<Vec<u8>, png::EncodingError> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, pixmap.width(), pixmap.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.add_text_chunk(SOFTWARE.0.to_owned(), SOFTWARE.1.to_owned())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixmap.take_demultiplied())?;
    writer.finish()?;
    Ok(bytes)
}
