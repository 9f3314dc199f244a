//! Reads a layer whose type is a product as the general layers that it expands to.

use itertools::Itertools;

use crate::label::used::{Label, UsedLabels};
use crate::layer::{LAYERS, Layer};
use crate::product::{ExpandedLayer, Product};
use crate::selector::KeyRule;
use crate::system::SystemConfig;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Entry, Located};

/// The layers for the `table` of `product`.
pub(crate) fn read_layers(
    name: &Located<String>,
    product: &'static Product,
    table: ConfigTable,
    system: &SystemConfig,
    labels: &mut UsedLabels,
) -> Result<Vec<Layer>> {
    let expanded = product.expand(name, table.clone())?;
    let is_used = |key: &str| expanded.iter().any(|layer| !LAYERS.refuses(layer.kind, key));
    let is_unused = |entry: &&Entry| product.passes_on(&entry.key) && !is_used(&entry.key);
    if let Some(Entry { key, span, .. }) = table.entries.iter().find(is_unused) {
        return Err(span.error(format!("{} takes no `{key}` in this mode", product.name)));
    }
    let read = |ExpandedLayer { name: part, kind, mut table, origin }| {
        table.entries.retain(|it| !(product.passes_on(&it.key) && LAYERS.refuses(kind, &it.key)));
        let name = Located { value: part, span: name.span.clone() };
        Ok(Layer { origin: Some(origin), ..Layer::read(&name, kind, table, system, labels)? })
    };
    expanded.into_iter().map(read).try_collect()
}

/// Refuses a layer that has the same name as a part of a product.
pub(crate) fn check_names(layers: &[Layer]) -> Result<()> {
    let Some(twin) = layers.iter().duplicates_by(|layer| &layer.name).next() else { return Ok(()) };
    Err(twin.written().table.span.error(format!("two layers are called `{}`", twin.name)))
}

/// Removes the labels that no request has from the products' default keys.
///
/// A product that counts by user or address then also runs on a log that has only one of the two.
/// If no label is left, the layer counts by client, and a note says so. `is_carried` is indexed by
/// [`Label`]. The result has the removed labels that no other setting uses.
pub(crate) fn narrow_implied_keys(
    layers: &mut [Layer],
    labels: &UsedLabels,
    is_carried: &[bool],
    notes: &mut Vec<String>,
) -> Vec<Label> {
    let mut removed = Vec::new();
    for layer in layers {
        let (Some(origin), KeyRule::Labels(parts)) = (&layer.origin, &mut layer.selector.key)
        else {
            continue;
        };
        let [choices] = &mut parts[..] else { continue };
        let written = choices.iter().map(|label| &labels[*label].value).join("|");
        removed.extend(choices.extract_if(.., |label| {
            let name = &labels[*label].value;
            origin.implied_labels.contains(name) && !is_carried[label.0]
        }));
        if choices.is_empty() {
            (layer.selector.key, layer.selector.ip_prefix) = (KeyRule::Client, None);
            notes.push(format!(
                "{} counts by `{written}`, which no request has, so the layer `{}` counts by client",
                origin.product.name, origin.name
            ));
        }
    }
    let counts = removed.into_iter().counts().into_iter();
    counts.filter(|(label, count)| *count == labels.uses[label]).map(|(label, _)| label).collect()
}
