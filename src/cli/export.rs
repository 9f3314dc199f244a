//! `rlsim export`.

use std::path::PathBuf;

use super::options::Overrides;
use super::source;
use crate::export::{self, Chain, Variable};
use rlsim_base::error::{Error, Result};
use rlsim_scenario::{Flag, Plan, Scenario};

/// Print your limits as an nginx configuration or a Redis Lua script
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim export nginx --layer 'token-bucket limit=10/s burst=20 key=ip' > rate-limit.conf
  rlsim export nginx api.toml --setup strict --var 'user=$http_x_api_key'
  rlsim export redis-lua --layer 'sliding-log limit=100/m key=user' > limit.lua
  rlsim export redis-lua api.toml --only api --set layer.api.type=gcra")]
pub struct Args {
    /// What to write
    target: ExportFormat,

    /// A scenario file, or the name of a built-in scenario
    #[arg(required_unless_present = "layer", conflicts_with = "layer")]
    scenario: Option<PathBuf>,

    /// A limit to export in place of a scenario, such as 'gcra limit=10/s'; repeat it for a chain
    #[arg(long, value_name = "SPEC")]
    layer: Vec<String>,

    /// Which setup to export, if there are several
    #[arg(long, value_name = "NAME")]
    setup: Option<String>,

    /// Export only these layers of the setup
    #[arg(long, value_name = "LAYER,...", value_delimiter = ',')]
    only: Vec<String>,

    /// For nginx: the variable that holds a label, such as 'user=$http_x_api_key'
    #[arg(long, value_name = "LABEL=$VARIABLE")]
    var: Vec<Variable>,

    /// Override a setting by its dotted path, such as layer.api.limit=50/s
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum ExportFormat {
    /// limit_req zones for nginx's http block
    Nginx,
    /// One atomic Lua script for Redis
    RedisLua,
}

impl Args {
    pub fn run(self) -> Result<String> {
        let overrides = Overrides { set: self.set, seed: None };
        let mut document = match &self.scenario {
            None => source::layers_alone(&self.layer, &overrides)?,
            Some(path) => source::scenario(path)?,
        };
        let scenario = match self.scenario {
            None => Scenario::prepare(&document)?,
            Some(_) => overrides.prepare(&mut document, false)?.0,
        };
        if let Some(flag) = Flag::all_where(&document.table, |path| !affects_export(path)).first() {
            return Err(Error::new(format!("{flag} has no effect"))
                .help("only layers are exported; the key of a layer is layer.NAME.KEY"));
        }
        let plan = choose(&scenario.plans, self.setup.as_deref())?;
        let chain = Chain::new(plan, &self.only)?;
        let given = scenario.plans.iter().flat_map(|plan| Flag::all_in(&plan.settings));
        let exported = Flag::all_where(&plan.settings, |path| match path {
            ["layer", name, ..] => self.only.is_empty() || self.only.iter().any(|it| it == name),
            _ => true,
        });
        Flag::check_used(&Vec::from_iter(given), &exported)?;
        match self.target {
            ExportFormat::Nginx => export::nginx(&chain, &self.var),
            ExportFormat::RedisLua if self.var.is_empty() => export::redis_lua(&chain),
            _ => Err(Error::new("--var is for nginx: a script's caller builds its keys")),
        }
    }
}

/// Whether the setting at `path` can change what is exported, or make the export impossible. The
/// clients, costs and retries of the traffic can, but its timing cannot.
fn affects_export(path: &[&str]) -> bool {
    match path {
        ["setup", _, rest @ ..] => affects_export(rest),
        ["traffic", _, "rate" | "size" | "start" | "stop" | "every" | "spread" | "service", ..] => {
            false
        }
        ["gateway" | "backend", "replicas" | "autoscale", ..] => true,
        _ => matches!(path, ["layer" | "layers" | "store" | "traffic" | "label" | "region", ..]),
    }
}

/// The setup called `name`, or the only one.
fn choose<'a>(plans: &'a [Plan], name: Option<&str>) -> Result<&'a Plan> {
    let names = Vec::from_iter(plans.iter().map(|plan| &*plan.name));
    match (name, plans) {
        (None, [only]) => Ok(only),
        (None, _) => Err(Error::new("there are several setups, and only one can be exported")
            .help(format!("choose with --setup among: {}", names.join(", ")))),
        (Some(name), _) => (plans.iter().find(|plan| plan.name == name))
            .ok_or_else(|| Error::new(format!("there is no setup `{name}`")).suggest(name, names)),
    }
}
