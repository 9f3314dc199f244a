//! The parts of a product's declaration.

use std::fmt::{self, Display};

use crate::layer::rate::GroupCharge;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Key};
use rlsim_base::units::Rate;

/// Where a product runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    /// Inside an application.
    Library,
    /// In front of an application.
    Gateway,
}

/// A real limiter.
#[derive(Debug)]
pub struct Product {
    /// The word after `type`.
    pub name: &'static str,
    /// The name that its makers use.
    pub title: &'static str,
    pub category: Category,
    /// The parameters, in the product's spelling.
    pub parameters: &'static [Key],
    /// Reads the parameters from a layer's table, and gives the general layers for them.
    pub(super) parts: fn(&ConfigTable) -> Result<Vec<Part>>,
    pub profile: Profile,
}

/// How a product behaves. The texts are Markdown, and `rlsim products` and the manual print them.
#[derive(Debug)]
pub struct Profile {
    /// The parameters that change the product's decisions but are not simulated, each with what to
    /// do instead.
    pub unmodelled: &'static [(&'static str, &'static str)],
    /// How it counts and answers, unless the layer's table says otherwise.
    pub defaults: Defaults,
    /// An explanation of how it decides.
    pub rule: &'static str,
    /// Behaviour that its users do not expect.
    pub surprises: &'static [&'static str],
    /// Why the rule can be trusted.
    pub evidence: Evidence,
    /// For each of its modes, a name and the parameters that state a limit. See [`super::Example`].
    pub examples: &'static [(&'static str, &'static str)],
}

/// A product's default key, and how it answers a rejected request.
#[derive(Clone, Copy, Debug)]
pub struct Defaults {
    /// The default key. `client` stands for a key that the calling code chooses.
    pub key: &'static str,
    /// The product's names for keys, each with the label that it means.
    pub key_words: &'static [(&'static str, &'static str)],
    /// The key of a request that lacks the usual key. With `None`, such a request is not limited.
    pub key_fallback: Option<&'static str>,
    pub status: u16,
    /// Whether the product has a parameter of its own for `status`.
    pub has_status_parameter: bool,
    /// Whether a rejection carries Retry-After.
    pub tells_retry: bool,
    /// Whether a request can cost more than 1.
    pub weighs_cost: bool,
}

impl Defaults {
    /// For a library whose caller gives the key and the cost, and is told when to retry.
    pub(super) const CALLER: Self = Self {
        key: "client",
        key_words: &[],
        key_fallback: None,
        status: 429,
        has_status_parameter: false,
        tells_retry: true,
        weighs_cost: true,
    };

    /// For a middleware, which counts each request as 1.
    pub(super) const MIDDLEWARE: Self = Self { weighs_cost: false, ..Self::CALLER };
}

/// How a product's rule was verified.
#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    /// The software that made the recordings which the tests reproduce. `None` if the product was
    /// never run.
    pub recorded: Option<&'static str>,
    /// The parts of the rule that come only from the product's source or documentation.
    pub read: &'static str,
    /// The recorded modes that the simulation does not reproduce exactly.
    pub near: &'static [Agreement],
}

impl Evidence {
    /// The rule was recorded from `source`. `read` lists the parts that were only read.
    pub(super) const fn recorded(source: &'static str, read: &'static str) -> Self {
        Self { recorded: Some(source), read, near: &[] }
    }

    /// The product was never run, and the whole rule comes from `read`.
    pub(super) const fn read(read: &'static str) -> Self {
        Self { recorded: None, read, near: &[] }
    }
}

/// How close the simulation comes to a recording. The conformance test holds it to these figures.
#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    pub mode: &'static str,
    /// The recording's name in `tests/recordings/near`.
    pub recording: &'static str,
    /// How many requests get the same decision and delay.
    pub agreed: usize,
    /// How many requests the recording has.
    pub requests: usize,
}

/// One general layer of an expansion. It displays as a SPEC.
#[derive(Clone, Debug)]
pub(super) struct Part {
    pub kind: &'static str,
    /// The name that tells this part from the product's other parts.
    pub name: String,
    /// The `group_charge`, if the part decides together with the other parts.
    pub group_charge: Option<GroupCharge>,
    pairs: Vec<(String, String)>,
}

impl Part {
    pub fn new(kind: &'static str, limit: impl Display) -> Self {
        Self::without_limit(kind).with("limit", limit)
    }

    /// A token bucket that holds `burst` tokens.
    pub fn bucket(refill: Rate, burst: u64) -> Self {
        Self::new("token-bucket", refill).with("burst", burst)
    }

    pub fn without_limit(kind: &'static str) -> Self {
        Self { kind, name: String::new(), group_charge: None, pairs: Vec::new() }
    }

    /// Sets `key` to a `value` that needs no quotes, unless the key is set already.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        if self.get(key).is_none() {
            self.pairs.push((key.to_owned(), value.to_string()));
        }
        self
    }

    pub fn with_some(self, key: &str, value: Option<impl Display>) -> Self {
        value.into_iter().fold(self, |part, value| part.with(key, value))
    }

    pub fn with_if(self, wanted: bool, key: &str, value: impl Display) -> Self {
        self.with_some(key, wanted.then_some(value))
    }

    pub fn without(mut self, key: &str) -> Self {
        self.pairs.retain(|(known, _)| known != key);
        self
    }

    pub fn named(self, name: impl Display) -> Self {
        Self { name: name.to_string(), ..self }
    }

    /// For a product that keeps this state in a store, so that its instances count together.
    pub fn shared_if(self, is_shared: bool) -> Self {
        self.with_if(is_shared, "shared", true)
    }

    /// Makes the part decide together with the product's other parts, if there are any.
    pub fn grouped(self, charge: GroupCharge) -> Self {
        Self { group_charge: Some(charge), ..self }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.pairs.iter().find(|(known, _)| known == key).map(|(_, value)| value.as_str())
    }
}

impl Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind)?;
        self.pairs.iter().try_for_each(|(key, value)| write!(f, " {key}={value}"))
    }
}
