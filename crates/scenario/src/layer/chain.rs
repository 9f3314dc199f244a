//! The checks that the layers of a chain need together.

use crate::layer::links::{link_groups, link_zones};
use crate::layer::{Layer, PeekKeys, Rule};
use rlsim_base::error::Result;
use rlsim_base::settings::Settings;

/// Checks the order of the layers and their references to one another, and links each `peek` to its layer.
pub(crate) fn link(layers: &mut [Layer]) -> Result<()> {
    if let Some([early, late]) = layers.array_windows().find(|[early, late]| early.at > late.at) {
        let message = format!(
            "`{}` is at the {}, but comes after `{}` at the {}",
            late.name, late.at, early.name, early.at
        );
        return Err(late.table.error_at("at", message).help("layers go client, gateway, server"));
    }
    for index in 0..layers.len() {
        match &layers[index].rule {
            Rule::Risk(risk) => {
                let uses_it = |layer: &&Layer| layer.selectors().any(|it| it.uses(risk.label));
                if let Some(early) = layers[..=index].iter().find(uses_it) {
                    let message = format!(
                        "this layer acts on the label `{}` before it is set",
                        layers[index].name
                    );
                    return Err(early
                        .table
                        .span
                        .error(message)
                        .help("put it after that risk layer"));
                }
                layers.iter().flat_map(Layer::selectors).try_for_each(|it| risk.check_use(it))?;
            }
            Rule::Peek(_) => {
                let PeekKeys { of } = PeekKeys::pick(&layers[index].table)?;
                let stored = |layer: &&Layer| layer.rate().is_some_and(|rate| rate.store.is_some());
                let is_target = |layer| stored(&layer) && layer.name == of.value;
                let Some(target) = layers.iter().position(is_target) else {
                    let message = format!("this setup has no layer `{}` with a store", of.value);
                    let names = layers.iter().filter(stored).map(|layer| &layer.name);
                    return Err(of.span.error(message).suggest(&of, names));
                };
                layers[index].selector = layers[target].selector.clone();
                layers[index].rule = Rule::Peek(target);
            }
            _ => {}
        }
    }
    link_zones(layers)?;
    link_groups(layers)
}
