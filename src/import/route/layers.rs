//! Turns `limit_req` and `limit_conn` directives into layers. Equal directives share one layer.

use std::collections::{BTreeSet, HashSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::import::config::{LimitDirective, LimitSettings, Zone};

#[derive(Clone, Debug)]
pub struct LimitLayer {
    pub name: String,
    pub limit: LimitDirective,
    pub is_dry_run: bool,
    pub status: u16,
    /// The values of the label `limit_req` or `limit_conn` that select this layer.
    pub lists: BTreeSet<String>,
    pub citations: Vec<Rc<str>>,
}

#[derive(Debug)]
pub struct LimitLayers {
    /// The layers of each block are in this list in the order of the block's directives.
    pub all: Vec<LimitLayer>,
    /// The name that each zone has in the scenario.
    pub zone_names: Vec<String>,
    taken: HashSet<String>,
}

/// Makes `stem` a bare TOML key, and numbers it if the name is `taken` in any letter case.
pub fn unique_name(stem: &str, separator: char, taken: &mut HashSet<String>) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let stem = String::from_iter(stem.chars().take(60).map(plain));
    let stem = if stem.starts_with(char::is_alphabetic) { stem } else { format!("n{stem}") };
    let numbered = (2..).map(|number| format!("{stem}{separator}{number}"));
    let mut names = std::iter::once(stem.clone()).chain(numbered);
    names.find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
}

impl LimitLayers {
    pub fn new(zones: &[Zone]) -> Self {
        let mut taken = HashSet::new();
        let zone_names =
            zones.iter().map(|zone| unique_name(&zone.name, '-', &mut taken)).collect();
        Self { all: Vec::new(), zone_names, taken }
    }

    /// Finds or adds the layers for `limits`, and returns their names, joined by `+`.
    pub fn add(&mut self, limits: &LimitSettings, status: u16) -> String {
        let mut places: Vec<usize> = Vec::new();
        for limit in limits.list.iter() {
            let is_dry_run = limits.is_dry_run;
            let wanted = (limit.zone, limit.size, limit.undelayed, is_dry_run, status);
            let is_same = |LimitLayer { limit, is_dry_run, status, .. }: &LimitLayer| {
                (limit.zone, limit.size, limit.undelayed, *is_dry_run, *status) == wanted
            };
            let first = places.last().map_or(0, |last| last + 1);
            let known = (first..self.all.len()).find(|&place| is_same(&self.all[place]));
            places.push(known.unwrap_or_else(|| {
                let (name, limit) = (self.layer_name(limit.zone), limit.clone());
                let (lists, citations) = Default::default();
                self.all.push(LimitLayer { name, limit, is_dry_run, status, lists, citations });
                self.all.len() - 1
            }));
        }
        let name = places.iter().map(|&place| &self.all[place].name).join("+");
        for (&place, limit) in places.iter().zip(limits.list.iter()) {
            let layer = &mut self.all[place];
            layer.lists.insert(name.clone());
            if !layer.citations.contains(&limit.citation) {
                layer.citations.push(limit.citation.clone());
            }
        }
        name
    }

    /// A name for a new layer of `zone`. The zone's first layer has the name of the zone.
    fn layer_name(&mut self, zone: usize) -> String {
        let name = &self.zone_names[zone];
        match self.all.iter().any(|layer| layer.limit.zone == zone) {
            true => unique_name(name, '-', &mut self.taken),
            false => name.clone(),
        }
    }
}
