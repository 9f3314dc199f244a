//! The values of labels: how they are interned, normalized, matched and derived.

mod amount;
mod coverage;
mod derivation;
mod filter;
mod filter_set;
mod interner;
mod names;
mod normalize;
mod pcre;
mod pool;
mod regex;
mod rule_index;
mod symbol_map;
mod symbols;
mod value_classes;

pub use amount::Amount;
pub use coverage::Coverage;
pub use derivation::{Combinations, Derivation, Output};
pub use filter::{Filter, FilterKind, address_range, network};
pub use interner::{Interner, Symbol, TextKey};
pub use names::{
    CLIENT, ENDPOINT, HOST, IP, METHOD, PATH, REQUEST_URI, STATUS, for_nginx_variable,
};
pub use normalize::Normalization;
pub use pcre::escape;
pub use pool::{Pool, PoolText};
pub use regex::Regex;
pub use rule_index::{RuleCondition, RuleIndex};
pub use symbol_map::SymbolMap;
pub use symbols::SymbolTable;
pub use value_classes::ValueClasses;
