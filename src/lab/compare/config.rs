//! What is compared: one limit, one burst, and the algorithms that can enforce them.

use itertools::Itertools;

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings::{ConfigTable, Count, Key, Node, Positive};
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_model::limiter::{ALGORITHMS, Algorithm, LimiterConfig};
use rlsim_scenario::Document;

/// The greatest count of a limit, and the greatest burst. The work grows with both.
const MAX_COUNT: u64 = 5_000_000;
/// The longest that a period, the gap between two requests or the refill of a burst may be.
const MAX_DURATION: Nanos = Nanos(366 * Nanos::DAY.0);
const LAYER: &str = "api";

/// The limiter under comparison, as the user asked for it.
#[derive(Debug)]
pub struct CompareConfig {
    pub limit: Rate,
    /// The `burst` or `queue` of the algorithms that have one.
    pub burst: u64,
    /// The algorithms that cannot take the limit, each with the reason.
    pub left_out: Vec<(&'static str, String)>,
    algorithms: Vec<&'static Algorithm>,
    /// The keys that the user gave the layer.
    given: ConfigTable,
}

impl CompareConfig {
    /// The settings that flags override: one layer, with the default limit.
    pub fn defaults() -> Document {
        let text = format!("layer.{LAYER}.limit = \"100/m\"");
        Document::parse("compare", &SourceSpan::of("the defaults", text)).expect("the text is TOML")
    }

    /// Reads [`CompareConfig::defaults`] with the user's changes. The user may set only the seed
    /// and the layer's `type`, `limit` and algorithm keys, since the worst-case search ignores all
    /// others.
    pub(super) fn read(settings: &ConfigTable) -> Result<Self> {
        let help =
            "`compare` measures one limiter alone; to simulate more, start from `rlsim init`";
        let given = layer_of(settings).map_err(|error| error.help(help))?;
        let Positive(limit) = given.read::<Positive<Rate>>("limit")?;
        let Count(burst) = given.read_or::<Count<1>>("burst", Some(Count(limit.floor().max(1))))?;
        check_size(given, limit, burst)?;

        let (mut algorithms, mut left_out) = (Vec::new(), Vec::new());
        for algorithm in ALGORITHMS {
            // If the user names the types, an unsuitable one is an error later and is not left out.
            let error = LimiterConfig::with_defaults(algorithm, limit)?.build(Nanos::ZERO).err();
            match error.filter(|_| given.get("type").is_none()) {
                None => algorithms.push(algorithm),
                Some(error) => left_out.push((algorithm.name, error.message().to_owned())),
            }
        }
        Ok(Self { limit, burst, left_out, algorithms, given: given.clone() })
    }

    /// Whether every key of the algorithms but `burst` has its default.
    pub(super) fn has_default_keys(&self) -> bool {
        self.given.entries.iter().all(|it| ["type", "limit", "burst"].contains(&&*it.key))
    }

    /// The layer as TOML. `burst` and `queue` get the same number, and nginx passes its burst at
    /// once, as the token bucket does.
    pub(super) fn layer(&self) -> String {
        let names = self.algorithms.iter().map(|it| format!("  \"{}\",\n", it.name)).join("");
        let mut text = format!("[layer.{LAYER}]\ntype = [\n{names}]\nlimit = \"{}\"\n", self.limit);
        let (burst, nodelay) = (self.burst.to_string(), (!self.given.has("delay")).to_string());
        for (key, value) in [("burst", &burst), ("queue", &burst), ("nodelay", &nodelay)] {
            if self.algorithms.iter().flat_map(|it| it.keys).any(|known| known.name() == key) {
                text += &format!("{key} = {value}\n");
            }
        }
        text
    }
}

/// The layer's table. Settings that a comparison cannot use are an error.
fn layer_of(settings: &ConfigTable) -> Result<&ConfigTable> {
    fn inner<'a>(table: &'a ConfigTable, key: &str) -> Result<&'a ConfigTable> {
        table.get(key).ok_or_else(|| table.error_at(key, format!("`{key}` is missing")))?.table()
    }
    let own = ALGORITHMS.iter().flat_map(|algorithm| algorithm.keys).map(Key::name);
    let keys = Vec::from_iter(["type", "limit"].into_iter().chain(own).unique());
    // The layer's keys need no path, so a misspelt one ends up at the top.
    settings.allow_only(keys.iter().copied().chain(["layer", "seed"]))?;
    let layers = inner(settings, "layer")?;
    layers.allow_only([LAYER].into_iter())?;
    let layer = inner(layers, LAYER)?;
    layer.allow_only(keys.into_iter())?;
    for kind in layer.get("type").into_iter().flat_map(Node::items) {
        let names = ALGORITHMS.iter().map(|algorithm| algorithm.name).chain(["all"]);
        kind.choose("type", names.map(|name| (name, ())))?;
    }
    Ok(layer)
}

fn check_size(layer: &ConfigTable, limit: Rate, burst: u64) -> Result<()> {
    let most = thousands(MAX_COUNT);
    // Guava stores permits for one second, however short the period is.
    let largest = limit.count().max(limit.over(Nanos::SECOND));
    let spans = " per period and per second";
    for (key, count, of) in [("limit", largest, spans), ("burst", burst as f64, "")] {
        if count > MAX_COUNT as f64 {
            let message = format!("`compare` takes a {key} of at most {most} requests{of}");
            let help =
                "divide the limit and the burst by the same number; the ratios do not change";
            return Err(layer.error_at(key, message).help(help));
        }
    }
    let time_for = |count: u64| limit.period().scaled(count as f64 / limit.count());
    if limit.period() < Nanos::MILLISECOND || limit.period().max(time_for(1)) > MAX_DURATION {
        let message =
            "`compare` takes a period from 1ms to a year, and at least one request a year";
        return Err(layer.error_at("limit", message));
    }
    if time_for(burst) > MAX_DURATION {
        let message = format!("at {limit}, this burst takes over a year to refill");
        return Err(layer.error_at("burst", message));
    }
    Ok(())
}
