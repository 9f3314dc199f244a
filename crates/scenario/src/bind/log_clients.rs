//! The clients of logs: which of them are bots by a derived label, and how they are copied.

use itertools::Itertools;

use crate::bind::Binding;
use crate::label::LabelRule;
use crate::selector::{Condition, KeyRule};
use rlsim_base::error::Result;
use rlsim_base::label::SymbolMap;
use rlsim_model::traffic::{Class, Origin};

impl Binding<'_> {
    /// Marks the clients that a derived label in `bots` shows to be bots.
    pub(super) fn bind_bots(&mut self) -> Result<()> {
        let Self { setup, classes, symbols, notes, .. } = self;
        for (class, unresolved) in classes.iter_mut().zip(&setup.classes) {
            for condition @ &Condition { label, .. } in &unresolved.derived_bots {
                if !setup.is_logged(class, &setup.ancestors(label)) {
                    let cause = "`bots` cannot use a label whose values are chosen at random";
                    return Err(unresolved.table.error_at("bots", cause));
                }
                let values = setup.label_values(label, [])?.into_iter();
                let fits =
                    SymbolMap::from_iter(values.map(|it| (it, condition.fits(&symbols.text(it)))));
                let mut bots = class.replay().map_or(Vec::new(), |replay| replay.bots.to_vec());
                let needed = setup.needed(label, &class.derivations);
                class.for_each_logged_row(&needed, &mut |client, row| {
                    bots[client as usize] |= fits.get(row[label.0]);
                    Ok(())
                })?;
                if let Origin::Log(replay) = &mut class.origin {
                    replay.bots = bots.into();
                }
            }
            let has_none = class.replay().is_some_and(|replay| !replay.bots.contains(&true));
            if has_none && unresolved.table.has("bots") {
                notes.push(
                    "no request fits a pattern for bots, so every client counts as a person".into(),
                );
            }
        }
        Ok(())
    }

    /// Reserves symbols for the clients' identities in the copies of logs. No symbol may be added
    /// afterwards.
    pub(super) fn bind_copies(&mut self) -> Result<()> {
        let Self { setup, classes, symbols, notes, .. } = self;
        let most = classes.iter().filter_map(Class::replay).map(|it| it.copies.count).max();
        let stride = symbols.reserve_copies(most.unwrap_or(1))?;
        for class in classes {
            let Origin::Log(replay) = &mut class.origin else { continue };
            let (log, copies) = (&replay.log, &mut replay.copies);
            copies.stride = stride;
            copies.identities =
                class.labels.iter().map(|(name, _)| log.is_identity(name)).collect();
            let limits =
                setup.layers.iter().filter_map(|layer| layer.key_limits.labels()).flatten();
            copies.settings = limits.chain(setup.labels.find("region")).map(|it| it.0).collect();
            let mut is_own = copies.identities.clone();
            for derived in &setup.derived {
                let mut inputs = derived.rules.iter().flat_map(LabelRule::value_inputs);
                is_own[derived.label.0] = is_own[derived.label.0] && derived.table.is_some()
                    || inputs.any(|input| is_own[input.0]);
            }
            // A copy has a key of its own if any part of the key identifies the client.
            let keys = setup.layers.iter().filter_map(|layer| match &layer.selector.key {
                KeyRule::Labels(parts) => Some(parts.concat()),
                KeyRule::Global | KeyRule::Client => None,
            });
            let shared = keys.filter(|key| !key.iter().any(|label| is_own[label.0]));
            let shared =
                shared.flatten().unique().map(|it| format!("`{}`", *setup.labels[it])).join(", ");
            if copies.count > 1 && !shared.is_empty() {
                notes.push(format!(
                    "the copies of a client share its {shared}, so they count under the same key"
                ));
            }
        }
        Ok(())
    }
}
