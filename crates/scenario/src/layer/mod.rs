//! A layer of any type, read from its table.

pub mod chain;
pub mod concurrency;
pub mod cost;
pub mod key_limits;
pub mod links;
pub mod product;
pub mod rate;
pub mod risk;
pub mod spec;

use std::sync::Arc;

use crate::layer::concurrency::ConcurrencyRule;
use crate::layer::cost::CostKeys;
use crate::layer::key_limits::{KeyLimits, label_keys};
use crate::layer::rate::{RateKeys, RateRule, SplitKeys};
use crate::layer::risk::{Block, Risk, RiskKeys};
use crate::product::{PRODUCTS, ProductUse};
use crate::selector::{KeyRule, Labels, Selector, SelectorKeys};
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
    /// Where a layer's state lives, in the order that an attempt gets there.
    pub enum Position {
        /// In each client.
        Client = "client",
        /// In each replica of the gateway.
        Gateway = "gateway",
        /// In each replica of the backend.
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
        /// Where the layer's state lives. Layers come in this order. Default: gateway.
        at: Position = Position::Gateway,
        /// Whether its rejections get a degraded answer, which is not retried. Default: false.
        fallback: bool = false,
        /// Whether it only decides and counts, and lets everything through. Default: false.
        shadow: bool = false,
        /// Whether a rejection tells when to return. Default: true for a ban and for rate limits
        /// other than nginx.
        retry_after: Option<bool>,
        /// Once it rejects a key, it rejects that key for this long, matching or not.
        ban: Option<Positive<Nanos>>,
        /// The HTTP status of its rejections. Default: 429 for a rate limit, 403 for a block, and
        /// else 503.
        status: Option<Count<100, 599>>,
        /// How long it holds an attempt before it answers with a rejection. Default: 0.
        reject_delay: Nanos = Nanos::ZERO,
    }
}

settings! {
    struct ZoneKeys {
        /// Layers of one type and period that name the same zone share their keys' state.
        zone: Option<String>,
    }
}

settings! {
    struct AdaptKeys {
        /// A controller that moves the limit.
        adapt: Option<AdaptTable>,
    }
}

settings! {
    pub(crate) struct PeekKeys {
        /// The stored layer whose state is read.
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
        let mut kind = Variant::new(name, &[&own, selector, common, zone, split, adapt, &labelled]);
        kind.in_all = in_all;
        kind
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
    /// It limits their rate.
    Rate(RateRule),
    /// It limits how many are in flight.
    Concurrency(ConcurrencyRule),
    /// It decides by how earlier calls ended.
    Guard(Box<dyn Guard>),
    /// It rejects what the stored layer at this position would.
    Peek(usize),
    /// It labels them.
    Risk(Risk),
    /// It rejects them, or sets a captcha.
    Block(Block),
}

/// A layer as the scenario has it, before a product is expanded.
#[derive(Clone, Copy, Debug)]
pub struct WrittenLayer<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub kind: &'static str,
    /// Its settings.
    pub table: &'a ConfigTable,
}

/// One layer of a setup.
#[derive(Debug)]
pub struct Layer {
    /// Its name in the scenario.
    pub name: String,
    /// Its type.
    pub kind: &'static str,
    /// Where its state lives.
    pub at: Position,
    /// The attempts that it applies to.
    pub selector: Selector,
    /// What it does with them.
    pub rule: Rule,
    /// Those of its keys that name labels.
    pub key_limits: KeyLimits,
    /// The name of its zone.
    pub zone: Option<String>,
    /// The position of the first layer in that zone, if the zone has several.
    pub shares_state_of: Option<usize>,
    /// The controller that moves its limit.
    pub adapter: Option<LimitController>,
    /// The HTTP status of its rejections.
    pub status: u16,
    /// Whether its rejections get a degraded answer.
    pub fallback: bool,
    /// Whether it lets everything through at once.
    pub shadow: bool,
    /// Whether a rejection tells when to return.
    pub tells_retry: bool,
    /// How long it keeps rejecting a key once it has.
    pub ban: Option<Nanos>,
    /// How long it holds an attempt that it rejects.
    pub reject_delay: Nanos,
    /// Its settings as written, for errors that point at them.
    pub table: ConfigTable,
    /// The product that it is a part of, in which case `table` is from the expansion.
    pub origin: Option<Arc<ProductUse>>,
}

impl Layer {
    /// Reads a table that holds only keys of `kind`. A `peek` still needs to be linked.
    pub(crate) fn read(
        name: &Located<String>,
        kind: &'static str,
        table: ConfigTable,
        system: &SystemConfig,
        labels: &mut Labels,
    ) -> Result<Self> {
        let algorithm =
            ALGORITHMS.iter().chain(PRODUCT_RULES).find(|algorithm| algorithm.name == kind);
        let guard = GUARDS.iter().find(|guard| guard.name == kind);
        let is_global = guard.is_some() || kind == CONCURRENCY;
        let default = Selector::all(if is_global { KeyRule::Global } else { KeyRule::Client });
        let selector = Selector::read(&SelectorKeys::pick(&table)?, &default, labels)?;
        let (key_limits, filled) = KeyLimits::read(&table, algorithm.is_some(), labels);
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
            adapter: read_adapter(&table, &rule, system)?,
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
            _ if has_own_limits && self.adapter.is_some() => {
                refuse("adapt", "a controller moves one limit, and here each key has its own")
            }
            Rule::Rate(rate) if has_own_limits && rate.split && rate.sync.is_some() => {
                refuse("split", "with `sync`, a limit that names a label cannot be split")
            }
            Rule::Concurrency(_) if self.shadow && self.has_queue() => {
                refuse("queue", "a shadow holds no attempt back, so it has no queue")
            }
            Rule::Concurrency(_)
                if self.table.get("max_wait").is_some() && self.table.get("queue").is_none() =>
            {
                refuse("max_wait", "`max_wait` needs a `queue` to wait in")
            }
            _ => Ok(()),
        }
    }

    /// Its name, type and settings in the scenario, which are its product's if it is a part of one.
    pub fn written(&self) -> WrittenLayer<'_> {
        match &self.origin {
            Some(it) => WrittenLayer { name: &it.name, kind: it.product.name, table: &it.table },
            None => WrittenLayer { name: &self.name, kind: self.kind, table: &self.table },
        }
    }

    /// Whether it is the part of a product that rejects the attempts without a key.
    pub fn is_key_guard(&self) -> bool {
        self.origin.is_some() && matches!(self.rule, Rule::Block(_))
    }

    /// Its rate limit, if it is one.
    pub fn rate(&self) -> Option<&RateRule> {
        match &self.rule {
            Rule::Rate(rate) => Some(rate),
            _ => None,
        }
    }

    /// Whether it limits the calls in flight.
    pub fn limits_concurrency(&self) -> bool {
        matches!(self.rule, Rule::Concurrency(_))
    }

    /// Whether attempts can wait in it for a slot.
    pub fn has_queue(&self) -> bool {
        matches!(self.rule, Rule::Concurrency(rule) if rule.has_queue())
    }

    /// Whether it takes reservations.
    #[inline]
    pub fn reserves(&self) -> bool {
        self.rate().is_some_and(|rate| rate.costs.reserve.is_some())
    }

    /// Whether it acts when an attempt's work ends, even if the client has given up by then.
    pub fn follows_work(&self) -> bool {
        self.limits_concurrency() || self.reserves()
    }

    /// Whether its peaks need more than a departure tells: a final cost, or a key's own limit.
    pub fn has_late_peaks(&self) -> bool {
        self.reserves() || self.rate().is_some() && self.key_limits.limit.is_some()
    }

    /// The name of the group that it decides with.
    pub fn group(&self) -> Option<&String> {
        self.rate()?.group.as_ref()
    }

    /// Whether it can allow an attempt with a delay.
    pub fn can_delay(&self) -> bool {
        match &self.rule {
            Rule::Rate(rate) => rate.limiter.delays(),
            Rule::Block(block) => block.challenge,
            _ => self.has_queue(),
        }
    }

    /// Whether it can keep an attempt waiting, for a delay, a rejection or its store.
    pub(crate) fn holds_attempts(&self) -> bool {
        self.can_delay()
            || self.reject_delay > Nanos::ZERO
            || self.rate().is_some_and(|rate| rate.store.is_some())
    }

    /// Its own selector, and those of its signals and its `charge`.
    pub(crate) fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let signals = if let Rule::Risk(risk) = &self.rule { &risk.signals[..] } else { &[] };
        let charge = self.rate().and_then(|rate| rate.costs.charge.as_ref());
        signals.iter().map(|signal| &signal.selector).chain([&self.selector]).chain(charge)
    }

    /// The count of its limit as written, if it has one. Of a limit for each key, it is the highest.
    pub fn level(&self) -> Option<f64> {
        level(&self.rule).map(LimitValue::count)
    }

    /// The keys of its type with the values in force, defaults included.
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
    let kind = &adapt::CONTROLLERS[CONTROLLERS.check(&table)?.0[0]];
    if kind.input == ControlInput::Load {
        system.backend.require_workers(|message| table.error_at("by", message))?;
    }
    LimitController::new(kind, &table, start).map(Some)
}
