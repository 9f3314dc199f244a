//! Reads a layer whose type is a product as the general layers that it expands to.

use itertools::Itertools;

use crate::layer::{LAYERS, Layer};
use crate::product::{ExpandedLayer, Product};
use crate::selector::{KeyRule, Label, Labels};
use crate::system::SystemConfig;
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Located};

/// The layers for the `table` of `product`.
pub(crate) fn read_layers(
    name: &Located<String>,
    product: &'static Product,
    table: ConfigTable,
    system: &SystemConfig,
    labels: &mut Labels,
) -> Result<Vec<Layer>> {
    let expanded = product.expand(name, table.clone())?;
    let is_used = |key: &str| expanded.iter().any(|layer| !LAYERS.refuses(layer.kind, key));
    if let Some(unused) =
        table.entries.iter().find(|it| product.passes_on(&it.key) && !is_used(&it.key))
    {
        return Err(unused
            .span
            .error(format!("{} takes no `{}` in this mode", product.name, unused.key)));
    }
    let read = |ExpandedLayer { name: part, kind, mut table, origin }| {
        table
            .entries
            .retain(|entry| !(product.passes_on(&entry.key) && LAYERS.refuses(kind, &entry.key)));
        let name = Located { value: part, span: name.span.clone() };
        Ok(Layer { origin: Some(origin), ..Layer::read(&name, kind, table, system, labels)? })
    };
    expanded.into_iter().map(read).try_collect()
}

/// Refuses a layer that is named like a part of a product.
pub(crate) fn check_names(layers: &[Layer]) -> Result<()> {
    let Some(twin) = layers.iter().duplicates_by(|layer| &layer.name).next() else { return Ok(()) };
    Err(twin.written().table.span.error(format!("two layers are called `{}`", twin.name)))
}

/// Takes the labels that nothing carries out of the keys that products imply, so that a product
/// that counts by user or address also runs on a log that has only one of them. A key that is left
/// without any counts by client, with a note. `is_carried` goes by [`Label`]. Returns the
/// labels that were taken out and that nothing else asks for.
pub(crate) fn narrow_implied_keys(
    layers: &mut [Layer],
    labels: &Labels,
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
        let written = choices.iter().map(|label| &labels.0[label.0].value).join("|");
        removed.extend(choices.extract_if(.., |label| {
            let name = &labels.0[label.0].value;
            origin.implied_labels.contains(name) && !is_carried[label.0]
        }));
        if choices.is_empty() {
            (layer.selector.key, layer.selector.ip_prefix) = (KeyRule::Client, None);
            notes.push(format!(
                "{} counts by `{written}`, which nothing carries, so the layer `{}` counts by client",
                origin.product.name, origin.name
            ));
        }
    }
    let unused = removed.into_iter().counts_by(|label| label.0).into_iter();
    unused.filter(|&(at, count)| count == labels.uses(Label(at))).map(|(at, _)| Label(at)).collect()
}
