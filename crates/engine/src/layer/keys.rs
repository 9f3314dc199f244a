//! A selector in a run: which attempts it applies to, their keys, and the slots of those keys'
//! state.

use super::filters::{Filters, Memo};
use super::slots::Slots;
use crate::client::ClientIndex;
use crate::queue::Slab;
use rlsim_base::dense::DenseIndex;
use rlsim_base::label::{Interner, Symbol, SymbolTable, network};
use rlsim_model::attempt::{Attempt, NO_KEY};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Slot;
use rlsim_scenario::{KeyRule, Label, Layer, Plan, Position, Selector};

/// With more layers than this, one that has filters keeps state only for the clients that it sees.
const MAX_LAYERS_SIZED_FOR_ALL_CLIENTS: usize = 4;

/// Groups the label values that are addresses by their prefix.
#[derive(Debug)]
struct Prefixes {
    lengths: (u8, u8),
    /// The key's `ip` and `client`. If it has either, its other labels are not addresses.
    addresses: Vec<Label>,
    memo: Memo<Symbol>,
    others: Memo<Symbol>,
    groups: Interner,
}

impl Prefixes {
    fn group(&mut self, label: Label, symbol: Symbol, symbols: &SymbolTable) -> Symbol {
        if !self.addresses.is_empty() && !self.addresses.contains(&label) {
            return self
                .others
                .get(symbol.0.into(), || self.groups.intern(symbols.text(symbol).as_bytes()));
        }
        self.memo.get(symbol.0.into(), || {
            let text = symbols.original_text(symbol);
            let network = network(text.as_bytes(), self.lengths);
            let text = network.map_or(text, |network| network.to_string().into());
            self.groups.intern(symbols.in_copy_of(symbol, text).as_bytes())
        })
    }
}

/// The least that has to be looked at to find an attempt's key.
#[derive(Clone, Copy, Debug)]
enum KeySource {
    Nothing,
    Client,
    Label(Label),
    /// One label, if the attempt passes the filters.
    FilteredLabel(Label),
    /// Anything else.
    Labels,
}

/// One selector's view of the attempts in a run.
#[derive(Debug)]
pub struct Keys<'a> {
    rule: &'a KeyRule,
    position: Position,
    symbols: &'a SymbolTable,
    source: KeySource,
    pub filters: Filters<'a>,
    /// Numbers the clients that it sees, unless their own numbers serve as keys.
    clients: Option<DenseIndex>,
    prefixes: Option<Prefixes>,
    /// `parts[i]` gives a dense id to each pair of the earlier parts' id and the value of part `i`.
    parts: Vec<DenseIndex>,
    /// Numbers each value of a part like `user|ip` together with the label that it came from, so
    /// that a user named like an address is another key than that address.
    alternatives: DenseIndex,
    pub slots: Slots,
}

impl<'a> Keys<'a> {
    /// For a layer at `position`.
    pub fn new(selector: &'a Selector, position: Position, plan: &'a Plan) -> Self {
        let symbols = &plan.symbols;
        let is_filtered = selector.conditions().next().is_some();
        let has_many_layers = plan.layers.len() > MAX_LAYERS_SIZED_FOR_ALL_CLIENTS;
        let (rule, groups) = (&selector.key, Interner::default());
        let parts = if let KeyRule::Labels(parts) = rule { &parts[..] } else { &[] };
        let numbering = |(part, labels): (usize, &Vec<Label>)| match part {
            0 => DenseIndex::below(symbols.bound() * labels.len() as u64),
            _ => DenseIndex::sparse(),
        };
        Self {
            rule,
            position,
            symbols,
            source: match (rule, parts) {
                (_, [part]) if let ([label], None) = (&part[..], selector.ip_prefix) => {
                    if is_filtered {
                        KeySource::FilteredLabel(*label)
                    } else {
                        KeySource::Label(*label)
                    }
                }
                _ if is_filtered => KeySource::Labels,
                (KeyRule::Global, _) => KeySource::Nothing,
                (KeyRule::Client, _) => KeySource::Client,
                _ => KeySource::Labels,
            },
            filters: Filters::new(selector, plan),
            clients: (*rule == KeyRule::Client && is_filtered && has_many_layers)
                .then(|| DenseIndex::below(plan.clients().into())),
            prefixes: selector.ip_prefix.map(|lengths| Prefixes {
                lengths,
                addresses: (parts.iter().flatten().copied())
                    .filter(|label| ["ip", "client"].contains(&&*plan.labels[label.0]))
                    .collect(),
                memo: Memo::below(symbols.bound()),
                others: Memo::below(symbols.bound()),
                groups,
            }),
            parts: parts.iter().enumerate().map(numbering).collect(),
            alternatives: DenseIndex::sparse(),
            slots: Slots::new(rule, position, plan),
        }
    }

    /// For the states of `layer`, or of the zone that it starts.
    pub fn of_layer(layer: &'a Layer, plan: &'a Plan) -> Self {
        let mut keys = Self::new(&layer.selector, layer.at, plan);
        let Some(rate) = layer.rate() else { return keys };
        if rate.shared {
            keys.slots = Slots::SHARED;
        } else if rate.sync.is_some() {
            // A copy of a log is large, so only those that are in use between two syncs are kept.
            if rate.limiter.max_entries() > 0 && keys.slots.is_per_instance() {
                keys.slots.hash();
            }
            keys.slots.add_spare();
        }
        keys
    }

    /// Fetches what [`Keys::key`] will need first.
    #[inline(always)]
    pub fn prefetch(&self, labels: &[Symbol]) {
        if let (KeyRule::Labels(parts), [first, ..]) = (self.rule, &self.parts[..]) {
            first.prefetch(labels[parts[0][0].0].0.into());
        }
    }

    /// The key of an attempt, unless it lacks a label of it.
    #[inline(always)]
    pub fn key(&mut self, client: u32, labels: &[Symbol]) -> Option<u32> {
        if let KeySource::Label(label) | KeySource::FilteredLabel(label) = self.source {
            return self.key_of_value(labels[label.0]);
        }
        match self.rule {
            KeyRule::Global => Some(0),
            KeyRule::Client => {
                Some(self.clients.as_mut().map_or(client, |it| it.number(client.into())))
            }
            KeyRule::Labels(parts) => self.key_of_labels(parts, labels),
        }
    }

    /// The key for `value`, where the key is one label alone.
    #[inline(always)]
    fn key_of_value(&mut self, value: Symbol) -> Option<u32> {
        (value != Symbol::ABSENT).then(|| self.parts[0].pair(0, value.0))
    }

    #[inline]
    fn key_of_labels(&mut self, parts: &[Vec<Label>], labels: &[Symbol]) -> Option<u32> {
        let mut key = 0;
        for (choices, numbering) in parts.iter().zip(&mut self.parts) {
            let values = choices.iter().map(|label| labels[label.0]);
            let (symbol, choice) = values.zip(0..).find(|&(symbol, _)| symbol != Symbol::ABSENT)?;
            let symbol = self
                .prefixes
                .as_mut()
                .map_or(symbol, |it| it.group(choices[choice as usize], symbol, self.symbols));
            let value =
                if choices.len() > 1 { self.alternatives.pair(choice, symbol.0) } else { symbol.0 };
            key = numbering.pair(key, value);
        }
        Some(key)
    }

    /// Makes `layer` the current one of `attempts`, and gives each its key there, which is also its
    /// slot in a store. One that does not match the filters gets none, unless it is `always_keyed`.
    #[inline(always)]
    pub fn select(
        &mut self,
        attempts: &mut [Attempt],
        layer: usize,
        always_keyed: bool,
        slab: &Slab,
    ) {
        // Unlike a `match`, these tests do not become a jump table, which is slower here.
        if let KeySource::Nothing = self.source {
            attempts.iter_mut().for_each(|attempt| enter(attempt, layer, 0));
        } else if let KeySource::Client = self.source {
            attempts.iter_mut().for_each(|attempt| enter(attempt, layer, attempt.client));
        } else {
            self.select_by_labels(attempts, layer, always_keyed, slab);
        }
    }

    /// It looks at all attempts twice, so that the cache misses of their keys overlap.
    #[inline(never)]
    fn select_by_labels(
        &mut self,
        attempts: &mut [Attempt],
        layer: usize,
        always_keyed: bool,
        slab: &Slab,
    ) {
        if let KeySource::Label(label) = self.source {
            let value = |attempt: &Attempt| slab.label(attempt.id, label);
            attempts.iter().for_each(|attempt| self.parts[0].prefetch(value(attempt).0.into()));
            for attempt in attempts {
                enter(attempt, layer, self.key_of_value(value(attempt)).unwrap_or(NO_KEY));
            }
            return;
        }
        for attempt in &mut *attempts {
            let labels = slab.labels(attempt.id);
            self.prefetch(labels);
            (attempt.layer, attempt.decision) = (layer as u16, Decision::SKIP);
            attempt.matches = self.filters.pass(labels);
        }
        for attempt in attempts {
            let key = (attempt.matches || always_keyed)
                .then(|| self.key(attempt.client, slab.labels(attempt.id)));
            attempt.key = key.flatten().unwrap_or(NO_KEY);
            attempt.slot = attempt.key;
        }
    }

    /// Points each of `attempts` that has a key at the state of its own instance.
    #[inline(never)]
    pub fn locate(&mut self, attempts: &mut [Attempt]) {
        for attempt in attempts.iter_mut().filter(|attempt| attempt.has_key()) {
            attempt.slot = self.slot(attempt.key, attempt);
        }
    }

    /// Where the instance that handles `attempt` keeps the state of `key`.
    #[inline]
    pub fn slot(&mut self, key: u32, attempt: &Attempt) -> Slot {
        match self.slots.is_per_instance() {
            true => self.slots.of(key, self.position.instance(attempt)),
            false => key,
        }
    }

    /// The number of the client that `key` stands for. Other keys rank by when they were first seen.
    pub fn rank(&self, key: u32) -> u32 {
        self.clients.as_ref().map_or(key, |clients| clients.value(key) as u32)
    }

    /// The name of `key`, with spaces between its parts.
    pub fn name(&self, mut key: u32, clients: &ClientIndex<'_>) -> String {
        let parts = match self.rule {
            KeyRule::Global => return "global".to_owned(),
            KeyRule::Client => return clients.name(self.rank(key)),
            KeyRule::Labels(parts) => parts,
        };
        let mut names = Vec::new();
        for (choices, numbering) in parts.iter().zip(&self.parts).rev() {
            let value;
            (key, value) = numbering.unpair(key);
            let symbol = if choices.len() > 1 { self.alternatives.unpair(value).1 } else { value };
            names.insert(
                0,
                match &self.prefixes {
                    Some(prefixes) => prefixes.groups.text(Symbol(symbol)),
                    None => self.symbols.text(Symbol(symbol)),
                },
            );
        }
        names.join(" ")
    }
}

/// Makes `layer`, whose filters it matches, the current one of `attempt`.
#[inline(always)]
fn enter(attempt: &mut Attempt, layer: usize, key: u32) {
    (attempt.layer, attempt.decision) = (layer as u16, Decision::SKIP);
    (attempt.key, attempt.slot, attempt.matches) = (key, key, true);
}
