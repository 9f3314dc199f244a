//! `rlsim products`.

use crate::report::products::Description;
use rlsim_base::error::Result;
use rlsim_scenario::product::{self, PRODUCTS};

/// List the real rate limiters that rlsim can simulate, or describe one
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim products
  rlsim products traefik
  rlsim replay access.log --layer 'traefik average=30 period=1m burst=10'
  rlsim compare --products")]
pub struct Args {
    /// The products to describe, or `all`
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// How the text is printed
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: TextFormat,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum TextFormat {
    #[default]
    Text,
    Markdown,
}

impl Args {
    pub fn run(self) -> Result<String> {
        let description = match &self.names[..] {
            [] => Description::list(),
            [name] if name == "all" => Description::of(&Vec::from_iter(PRODUCTS))?,
            names => {
                let products: Result<Vec<_>> = names.iter().map(|it| product::find(it)).collect();
                Description::of(&products?)?
            }
        };
        let hint =
            if self.names.is_empty() { "\n`rlsim products NAME` describes one.\n" } else { "" };
        Ok(match self.format {
            TextFormat::Markdown => description.markdown(),
            TextFormat::Text => description.text() + hint,
        })
    }
}
