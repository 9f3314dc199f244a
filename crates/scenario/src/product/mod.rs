//! Layers whose type is a real product, such as `kong`, and which take that product's own
//! parameters.
//!
//! A [`Product`] declares its parameters, its defaults and the evidence for its rule. It expands a
//! layer's table into the tables of general layers. Each product is a file in `catalog/`.

mod catalog;
mod declaration;
mod example;
mod expansion;
mod parameters;
mod prelude;

pub use catalog::PRODUCTS;
pub use declaration::{Agreement, Category, Product, Profile};
pub use example::Example;
pub use expansion::{ExpandedLayer, ProductUse};

use rlsim_base::error::{Error, Result};

/// The product whose layer type is `name`, in any letter case.
pub fn find(name: &str) -> Result<&'static Product> {
    PRODUCTS.iter().find(|product| product.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::new(format!("there is no product `{name}`"))
            .suggest(name, PRODUCTS.iter().map(|product| product.name))
    })
}
