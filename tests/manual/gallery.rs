//! The runs that `output/` shows. Each is made once, when it is first needed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use rlsim::built_in::BUILT_IN;

use crate::common::in_repository;
use crate::{UPDATE, Update, files_under, read, shell};

/// The exhibits that are not shipped scenarios: the folder that each writes, its title and command.
const OTHERS: [(&str, &str, &str); 6] = [
    ("explain", "How each algorithm decides, request by request", "rlsim explain"),
    ("compare", "Every algorithm at one limit", "rlsim compare"),
    ("products", "What 100 a minute lets through in each product", "rlsim compare --products"),
    (
        "worst-case",
        "The most that one client can get through",
        "rlsim worst-case --layer 'all limit=100/m' --span 2s,1m",
    ),
    (
        "access",
        "Who would be limited in an access log",
        "rlsim replay docs/samples/access.log --layer 'all limit=30/m key=ip' --bots 'path=*xmlrpc.php'",
    ),
    (
        "access-sweep",
        "Which rate and burst suit that log",
        "rlsim sweep --log docs/samples/access.log --layer 'nginx key=ip nodelay=true' \
         --bots 'path=*xmlrpc.php' --vary limit=10/m..200/m:log --vary burst=0..40:5 \
         --metric people_limited_share,bot_admitted_share",
    ),
];

/// The folder and layer of each figure in `docs/reference/algorithms.md`. The index omits them.
pub const FIGURES: [(&str, &str); 9] = [
    ("explain-fixed-window", "fixed-window limit=3/4s"),
    ("explain-sliding-log", "sliding-log limit=3/4s"),
    ("explain-sliding-counter", "sliding-counter limit=3/4s"),
    ("explain-sliding-buckets", "sliding-buckets limit=3/4s buckets=4"),
    ("explain-token-bucket", "token-bucket limit=3/4s"),
    ("explain-gcra", "gcra limit=3/4s"),
    ("explain-leaky-bucket", "leaky-bucket limit=3/4s"),
    ("explain-nginx", "nginx limit=3/4s burst=3 delay=1"),
    ("explain-guava", "guava limit=3/4s"),
];

/// A folder of `output/`, and the command that writes it from the repository's root.
pub struct Exhibit {
    pub name: &'static str,
    /// A scenario has its own.
    pub title: Option<&'static str>,
    pub command: String,
    made: OnceLock<Result<(), String>>,
}

pub static EXHIBITS: LazyLock<Vec<Exhibit>> = LazyLock::new(|| {
    let shipped =
        BUILT_IN.iter().map(|it| (it.name, None, format!("rlsim run scenarios/{}.toml", it.name)));
    let others = OTHERS.map(|(name, title, command)| (name, Some(title), command.to_owned()));
    let exhibit = |(name, title, command)| Exhibit { name, title, command, made: OnceLock::new() };
    let figures = FIGURES.map(|(name, layer)| {
        (name, None, format!("rlsim explain --layer '{layer}' --out output/{name}"))
    });
    shipped.chain(others).chain(figures).map(exhibit).collect()
});

/// Where the commands run: the repository itself for an update, and else a copy of their inputs.
static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    if *UPDATE == Update::Everything {
        return in_repository("");
    }
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gallery");
    if root.exists() {
        fs::remove_dir_all(&root).unwrap();
    }
    for path in ["scenarios", "docs/samples"].into_iter().flat_map(files_under) {
        fs::create_dir_all(root.join(&path).parent().unwrap()).unwrap();
        fs::copy(in_repository(&path), root.join(&path)).unwrap();
    }
    root
});

impl Exhibit {
    pub fn find(name: &str) -> Option<&'static Self> {
        EXHIBITS.iter().find(|exhibit| exhibit.name == name)
    }

    /// The folder with all that the command writes today, or why the command failed.
    pub fn folder(&self) -> Result<PathBuf, String> {
        self.made.get_or_init(|| shell::run(&self.command, &ROOT, &[0]).map(drop)).clone()?;
        Ok(ROOT.join("output").join(self.name))
    }
}

/// Whether the repository keeps a file of this name, as `.gitignore` has it.
fn is_kept(name: &str) -> bool {
    let rules = include_str!("../../.gitignore").lines();
    let mut patterns = rules.filter_map(|rule| rule.strip_prefix("!/output/*/"));
    patterns.any(|it| it.strip_prefix('*').map_or(it == name, |end| name.ends_with(end)))
}

/// The name and text of each kept file in `folder`.
pub fn kept(folder: &Path) -> BTreeMap<String, String> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(Result::unwrap);
    let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    names
        .filter(|name| is_kept(name))
        .map(|name| (name.clone(), read(&folder.join(name))))
        .collect()
}
