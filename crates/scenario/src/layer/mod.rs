//! A layer of any type, read from its table.

pub mod concurrency;
pub mod cost;
pub mod key_limits;
pub mod links;
pub mod product;
pub mod rate;
pub mod risk;
pub mod spec;

use std::sync::Arc;

use crate::label::used::UsedLabels;
use crate::layer::concurrency::ConcurrencyRule;
use crate::layer::cost::CostKeys;
use crate::layer::key_limits::{KeyLimits, label_keys};
use crate::layer::rate::{RateKeys, RateRule, SplitKeys};
use crate::layer::risk::{Block, Risk, RiskKeys};
use crate::product::{PRODUCTS, ProductUse};
use crate::selector::{KeyRule, Selector, SelectorKeys};
use crate::system::SystemConfig;
use crate::tagged_union::{TaggedUnion, Variant};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Count, Located, Positive, Scalar, Settings};
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::control::adapt::{self, ControlInput, LimitController, LimitValue};
use rlsim_model::control::guard::{GUARDS, Guard};
use rlsim_model::limiter::{ALGORITHMS, Algorithm, PRODUCT_RULES, Retention};

const CONCURRENCY: &str = "concurrency";

choice! {
    /// Where a layer runs and keeps its state: in each client, or in each replica of the gateway or
    /// the backend. An attempt passes the positions in this order.
    pub enum Position {
        Client = "client",
        Gateway = "gateway",
        Server = "server",
    }
}

impl Position {
    /// The instance at this position that handles `attempt`.
    #[inline]
    pub fn instance(self, attempt: &Attempt) -> u32 {
        match self {
            Self::Client => attempt.client,
            Self::Gateway => attempt.gateway,
            Self::Server => attempt.server,
        }
    }
}

settings! {
    struct CommonKeys {
        /// Where the layer runs: in each client, gateway replica or server replica. Each of those
        /// keeps its own counts. List the layers in that order. Default: gateway.
        at: Position = Position::Gateway,
        /// Whether a rejected request gets a degraded answer instead of an error. It is then not
        /// retried. Default: false.
        fallback: bool = false,
        /// Dry run: the layer records what it would reject, but lets everything through. Default:
        /// false.
        shadow: bool = false,
        /// Whether a rejection carries Retry-After. Default: true for a ban and for rate limits
        /// other than nginx.
        retry_after: Option<bool>,
        /// After the layer rejects a key, it rejects all of that key's requests for this long, even
        /// those outside `match`.
        ban: Option<Positive<Nanos>>,
        /// The HTTP status of a rejection. Default: 429 for a rate limit, 403 for a block, and 503
        /// for other layers.
        status: Option<Count<100, 599>>,
        /// How long the layer waits before it sends a rejection. Default: 0.
        reject_delay: Nanos = Nanos::ZERO,
    }
}

settings! {
    struct ZoneKeys {
        /// Layers that name the same zone share their counts, as with an nginx zone. They must have
        /// the same type and period.
        zone: Option<String>,
    }
}

settings! {
    struct AdaptKeys {
        /// Changes the limit during the run, for example by the backend's load.
        adapt: Option<AdaptTable>,
    }
}

settings! {
    pub(crate) struct PeekKeys {
        /// The name of the layer whose store is read. This layer rejects what that one would, and
        /// charges nothing.
        pub of: Located<String>,
    }
}

tagged_union!(LAYERS, LayerTable, "type", layer_types());
tagged_union!(CONTROLLERS, AdaptTable, "by", controller_types());

fn controller_types() -> Vec<Variant> {
    let common = adapt::ControllerKeys::KEYS;
    adapt::CONTROLLERS.iter().map(|it| Variant::new(it.name, &[it.keys, common])).collect()
}

/// Every layer type with its keys.
fn layer_types() -> Vec<Variant> {
    let (common, selector, zone) = (CommonKeys::KEYS, SelectorKeys::KEYS, ZoneKeys::KEYS);
    let only_if = |wanted: bool, keys| if wanted { keys } else { &[][..] };
    let rates = ALGORITHMS.iter().map(|&Algorithm { name, keys, in_all, adjustable, .. }| {
        let [split, adapt] =
            [SplitKeys::KEYS, AdaptKeys::KEYS].map(|keys| only_if(adjustable, keys));
        let own = [keys, RateKeys::KEYS, CostKeys::KEYS, Retention::KEYS].concat();
        let labelled = label_keys(&own);
        let keys = [&own, selector, common, zone, split, adapt, &labelled];
        Variant { in_all, ..Variant::new(name, &keys) }
    });
    let own = ConcurrencyRule::KEYS;
    let keys = [own, selector, common, zone, AdaptKeys::KEYS, &label_keys(own)];
    let concurrency = Variant::new(CONCURRENCY, &keys);
    let guards =
        GUARDS.iter().map(|guard| Variant::new(guard.name, &[guard.keys, selector, common]));
    let others = [
        Variant::new("peek", &[PeekKeys::KEYS, common]),
        Variant::new("risk", &[RiskKeys::KEYS, selector, common]),
        Variant::new("block", &[Block::KEYS, selector, common]),
    ];
    let mut variants = Vec::from_iter(rates.chain([concurrency]).chain(guards).chain(others));
    let products = Vec::from_iter(PRODUCTS.iter().map(|it| Variant::of_product(it, &variants[0])));
    variants.extend(products);
    variants
}

/// What a layer does with the attempts that it applies to.
#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "most layers are rate limits")]
pub enum Rule {
    /// Limits their rate.
    Rate(RateRule),
    /// Limits how many are in flight.
    Concurrency(ConcurrencyRule),
    /// Decides by the outcomes of earlier calls, as a circuit breaker does.
    Guard(Box<dyn Guard>),
    /// Rejects what the layer with this index would reject, by reading that layer's store.
    Peek(usize),
    /// Scores them, and sets a label to their level of risk.
    Risk(Risk),
    /// Rejects them all, or asks for a captcha.
    Block(Block),
}

/// A layer as the scenario has it, before a product is expanded.
#[derive(Clone, Copy, Debug)]
pub struct WrittenLayer<'a> {
    pub name: &'a str,
    pub kind: &'static str,
    pub table: &'a ConfigTable,
}

/// One layer of a setup.
#[derive(Debug)]
pub struct Layer {
    pub name: String,
    /// The layer's `type`.
    pub kind: &'static str,
    pub at: Position,
    pub selector: Selector,
    pub rule: Rule,
    /// The `limit`, `burst` or `queue`, where these come from labels.
    pub key_limits: KeyLimits,
    pub zone: Option<String>,
    /// The index of the first layer in this layer's zone, if the zone has several.
    pub shares_state_of: Option<usize>,
    /// The controller that adapts the limit.
    pub controller: Option<LimitController>,
    /// The HTTP status of a rejection.
    pub status: u16,
    /// Whether a rejected attempt gets a degraded answer instead of an error.
    pub fallback: bool,
    /// Whether the layer only records its decisions, and lets every attempt through at once.
    pub shadow: bool,
    /// Whether a rejection carries Retry-After.
    pub tells_retry: bool,
    /// For how long a key is rejected after its first rejection.
    pub ban: Option<Nanos>,
    /// How long a rejected attempt waits for its answer.
    pub reject_delay: Nanos,
    /// The settings as written, for errors that point at them.
    pub table: ConfigTable,
    /// The product that the layer is a part of. `table` then comes from the product's expansion.
    pub origin: Option<Arc<ProductUse>>,
}

impl Layer {
    /// Reads a table that holds only keys of `kind`. A `peek` is linked to its layer later.
    pub(crate) fn read(
        name: &Located<String>,
        kind: &'static str,
        table: ConfigTable,
        system: &SystemConfig,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let algorithm =
            ALGORITHMS.iter().chain(PRODUCT_RULES).find(|algorithm| algorithm.name == kind);
        let guard = GUARDS.iter().find(|guard| guard.name == kind);
        let is_global = guard.is_some() || kind == CONCURRENCY;
        let default = Selector::all(if is_global { KeyRule::Global } else { KeyRule::Client });
        let selector = Selector::read(&table, &default, labels)?;
        let (key_limits, filled) = KeyLimits::read(&table, algorithm.is_some(), labels)?;
        let rule = match (algorithm, guard, kind) {
            (Some(algorithm), ..) => {
                Rule::Rate(RateRule::read(algorithm, &filled, system, labels)?)
            }
            (.., CONCURRENCY) => Rule::Concurrency(ConcurrencyRule::pick(&filled)?),
            (_, Some(guard), _) => Rule::Guard((guard.build)(&table)?),
            (.., "risk") => Rule::Risk(Risk::read(name, &table, &selector, labels)?),
            (.., "block") => Rule::Block(Block::pick(&table)?),
            _ => Rule::Peek(0),
        };
        let CommonKeys { at, fallback, shadow, retry_after, ban, status, reject_delay } =
            CommonKeys::pick(&table)?;
        let tells_by_default = ban.is_some() || algorithm.is_some_and(|it| it.tells_retry);
        let usual_status = match rule {
            Rule::Rate(_) | Rule::Peek(_) => 429,
            Rule::Concurrency(_) | Rule::Guard(_) => 503,
            Rule::Block(_) | Rule::Risk(_) => 403,
        };
        let layer = Self {
            name: name.value.clone(),
            kind,
            at,
            selector,
            controller: read_adapter(&table, &rule, system)?,
            status: status.map_or(usual_status, |Count(status)| status as u16),
            key_limits,
            zone: ZoneKeys::pick(&table)?.zone,
            shares_state_of: None,
            reject_delay,
            rule,
            fallback,
            shadow,
            tells_retry: retry_after.unwrap_or(tells_by_default),
            ban: ban.map(|Positive(ban)| ban),
            table,
            origin: None,
        };
        layer.check_combinations().map(|()| layer)
    }

    /// Refuses keys that have no meaning together.
    fn check_combinations(&self) -> Result<()> {
        let refuse = |key, message: &str| Err(self.table.error_at(key, message));
        let has_own_limits = self.key_limits.first_key().is_some();
        match &self.rule {
            _ if has_own_limits && self.controller.is_some() => refuse(
                "adapt",
                "`adapt` needs one limit for all keys, but here each key has its own",
            ),
            Rule::Rate(rate) if has_own_limits && rate.split && rate.sync.is_some() => {
                refuse("split", "with `sync`, a limit that names a label cannot be split")
            }
            Rule::Concurrency(_) if self.shadow && self.has_queue() => {
                refuse("queue", "a shadow layer makes no request wait, so it cannot have a queue")
            }
            Rule::Concurrency(_) if self.table.has("max_wait") && !self.table.has("queue") => {
                refuse("max_wait", "`max_wait` needs a `queue` to wait in")
            }
            _ => Ok(()),
        }
    }

    /// The layer as the scenario has it. For a part of a product, that is the product's table.
    pub fn written(&self) -> WrittenLayer<'_> {
        match &self.origin {
            Some(it) => WrittenLayer { name: &it.name, kind: it.product.name, table: &it.table },
            None => WrittenLayer { name: &self.name, kind: self.kind, table: &self.table },
        }
    }

    /// Whether this is the part of a product that rejects attempts that have no key.
    pub fn is_key_guard(&self) -> bool {
        self.origin.is_some() && matches!(self.rule, Rule::Block(_))
    }

    pub fn rate(&self) -> Option<&RateRule> {
        match &self.rule {
            Rule::Rate(rate) => Some(rate),
            _ => None,
        }
    }

    /// Whether attempts can wait in the layer for a slot.
    pub fn has_queue(&self) -> bool {
        matches!(self.rule, Rule::Concurrency(rule) if rule.has_queue())
    }

    #[inline]
    pub fn reserves(&self) -> bool {
        self.rate().is_some_and(|rate| rate.costs.reserve.is_some())
    }

    /// Whether the layer acts when an attempt's work ends, even if the client has given up by then.
    pub fn releases_when_work_ends(&self) -> bool {
        matches!(self.rule, Rule::Concurrency(_)) || self.reserves()
    }

    /// Whether the layer's peaks need more than the time at which an attempt leaves it: the
    /// attempt's final cost, or its key's own limit.
    pub fn defers_peaks(&self) -> bool {
        self.reserves() || self.rate().is_some() && self.key_limits.limit.is_some()
    }

    pub fn group(&self) -> Option<&String> {
        self.rate()?.group.as_ref()
    }

    /// Whether the layer can allow an attempt after a delay.
    pub fn can_delay(&self) -> bool {
        match &self.rule {
            Rule::Rate(rate) => rate.limiter.delays(),
            Rule::Block(block) => block.challenge,
            _ => self.has_queue(),
        }
    }

    /// Whether the layer can keep an attempt waiting: for a delay, a delayed rejection or a store.
    pub(crate) fn holds_attempts(&self) -> bool {
        self.can_delay()
            || self.reject_delay > Nanos::ZERO
            || self.rate().is_some_and(|rate| rate.store.is_some())
    }

    /// The layer's selector, and those of its signals and its `charge`.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let signals = if let Rule::Risk(risk) = &self.rule { &risk.signals[..] } else { &[] };
        let charge = self.rate().and_then(|rate| rate.costs.charge.as_ref());
        signals.iter().map(|signal| &signal.selector).chain([&self.selector]).chain(charge)
    }

    /// The count of the limit as written. If each key has its own limit, this is the highest.
    pub fn configured_limit(&self) -> Option<f64> {
        level(&self.rule).map(LimitValue::count)
    }

    /// The keys of the layer's type with their effective values, defaults included.
    pub fn resolved(&self) -> Vec<(&'static str, Scalar)> {
        let mut values = match &self.rule {
            Rule::Rate(rate) => rate.values(),
            Rule::Concurrency(rule) if rule.has_queue() => rule.values(),
            Rule::Concurrency(rule) => vec![("limit", rule.limit.into())],
            Rule::Guard(guard) => guard.resolved(),
            &Rule::Block(Block { challenge: true, trust }) => {
                vec![("challenge", true.into()), ("trust", trust.into())]
            }
            Rule::Block(_) | Rule::Peek(_) | Rule::Risk(_) => Vec::new(),
        };
        self.key_limits.show_in(&mut values, &self.table);
        values
    }
}

fn level(rule: &Rule) -> Option<LimitValue> {
    match rule {
        Rule::Rate(rate) => Some(LimitValue::Rate(rate.limit)),
        Rule::Concurrency(rule) => Some(LimitValue::InFlight(rule.limit.0)),
        _ => None,
    }
}

fn read_adapter(
    table: &ConfigTable,
    rule: &Rule,
    system: &SystemConfig,
) -> Result<Option<LimitController>> {
    let Some((AdaptTable(table), start)) = AdaptKeys::pick(table)?.adapt.zip(level(rule)) else {
        return Ok(None);
    };
    let name = CONTROLLERS.check(&table)?.0[0].name;
    let kind = adapt::CONTROLLERS
        .iter()
        .find(|it| it.name == name)
        .expect("each variant has a controller");
    if kind.input == ControlInput::Load {
        system.backend.require_workers(table.get("by").map_or(&table.span, |it| &it.span))?;
    }
    LimitController::new(kind, &table, start).map(Some)
}
