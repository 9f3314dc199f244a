//! Real limiters in their own words.
//!
//! A [`Product`] declares its parameters, its habits and its evidence, and expands a layer's table
//! into the tables of general layers. Each is a file in `catalog/`.

mod catalog;
mod declaration;
mod example;
mod expansion;
mod parameters;

pub use catalog::PRODUCTS;
pub use declaration::{Agreement, Family, Product};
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
