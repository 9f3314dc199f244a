//! Small valid scenarios that mix every part of the language at random.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const PATTERNS: &[&str] = &[
    "pattern = 'steady'\nrate = '50/s'",
    "pattern = 'poisson'\nrate = '80/s'",
    "pattern = 'poisson'\nrate = '700/s'",
    "pattern = 'burst'\nsize = 70\nevery = '1s'",
    "pattern = 'boundary'\nwindow = '1s'\nsize = 20\nspread = '100ms'",
    "pattern = 'on-off'\nrate = '100/s'\non = '300ms'\noff = { exponential = '200ms' }",
    "pattern = 'sessions'\nrate = '5/s'\npages = 2\nsize = 4\nthink = '300ms'",
    GRAPH,
    "pattern = 'times'\nat = ['2.9s', '0s', '1s', '1s', '1s', '1.01s', '999ms', '1.25s', '4s']",
    "pattern = 'workers'\nthink = '50ms'",
];

/// Two classes that play the sample share its clients.
const LOG: &str = concat!(
    "pattern = 'log'\nspeed = 900\nfile = '",
    env!("CARGO_MANIFEST_DIR"),
    "/docs/samples/access.log'"
);

/// Every class carries what these derive from.
const LABELS: &str = r"[label]
site.rules = [{ match.ip = '~^10\.0\.(?!3)(\d)', except.token = '*', value = '{endpoint} {1}' }, { value = '{token}' }]
weight.rules = [{ match.site = 'write*', value = 3 }, { match.site = '*', value = 1 }]";

const GRAPH: &str = concat!(
    "pattern = 'curve'\ncounts = 'requests'\nfile = '",
    env!("CARGO_MANIFEST_DIR"),
    "/tests/systems/graph.csv'"
);

pub const RATE_LIMITS: &[&str] = &[
    "type = 'fixed-window'",
    "type = 'fixed-window'\nanchor = 'first'\nedge = 'closed'\ncount_rejected = true",
    "type = 'fixed-window'\nanchor = 'created'\nmax_wait = '400ms'\nmax_queued = 6",
    "type = 'sliding-log'\nmax_wait = '300ms'",
    "type = 'sliding-counter'\nanchor = 'first'\ncount_rejected = true\nexpire = '700ms'",
    "type = 'sliding-counter'\ncount_rejected = true\nmax_wait = '200ms'",
    "type = 'sliding-buckets'\nanchor = 'first'\nresolution = '100ms'\nmax_wait = '200ms'",
    "type = 'token-bucket'\nexpire = '200ms'\nexpire_from = 'charge'",
    "type = 'token-bucket'\nburst = 3\nmax_wait = '300ms'\nmax_queued = 9\noversize = true",
    "type = 'sliding-log'",
    "type = 'sliding-counter'",
    "type = 'sliding-buckets'",
    "type = 'token-bucket'",
    "type = 'token-bucket'\nrefill = 'tick'\nmax_wait = '300ms'",
    "type = 'gcra'\nburst = 3\nmax_wait = '100ms'",
    "type = 'leaky-bucket'",
    "type = 'leaky-bucket'\nmode = 'meter'",
];

/// Rate limits that take neither `split` nor `adapt`.
pub const FIXED_LIMITS: &[&str] = &[
    "type = 'nginx'\nburst = 5",
    "type = 'nginx'\nburst = 8\nnodelay = true",
    "type = 'guava'\nmax_wait = '200ms'",
    "type = 'token-bucket'\nrefill = 'tick'\nticks_from = 'created'\ninitial = 2",
];

const ADJUSTMENTS: &[&str] = &[
    "split = true",
    "adapt = { by = 'aimd', target = '50ms', every = '250ms' }",
    "adapt = { by = 'forecast', every = '100ms' }",
    "adapt.by = 'replicas'",
];

/// What any rate limit but `nginx` may charge.
const COSTS: &[&str] = &[
    "cost = ['tokens', 1]",
    "cost = 'tokens'\nreserve = 3",
    "reserve = 0",
    "reserve = 2\ncharge.endpoint = 'read'",
];

/// The keys of a first layer, and of a second that shares a zone or a group with it.
const PAIRS: &[[&str; 2]] = &[
    ["zone = 'NAME'\nmatch.endpoint = 'write'", "zone = 'NAME'"],
    ["group = 'NAME'\nreserve = 2", "group = 'NAME'"],
    ["group = 'NAME'\nmax_wait = '200ms'", "group = 'NAME'\ngroup_charge = 'each'"],
];

const OTHER_LAYERS: &[&str] = &[
    "type = 'concurrency'\nlimit = 4",
    "type = 'concurrency'\nlimit = 6\nadapt = { by = 'gradient', every = '200ms' }",
    "type = 'concurrency'\nlimit = '{size}'",
    "type = 'client-throttle'\nk = 1.2\nwindow = '1s'",
    "type = 'circuit-breaker'\nwindow = 6\nopen_for = '200ms'\nprobes = 2\nslow_call = '80ms'",
    "type = 'block'\nmatch.endpoint = 'write'",
    "type = 'block'\nchallenge = true\ntrust = '500ms'",
];

const FAULTS: &[&str] = &["down = true", "slow = 8", "error_rate = 0.6"];

/// Writes one scenario.
struct Writer {
    rng: Xoshiro256PlusPlus,
    toml: String,
}

/// The scenario of that `seed`. Each rate limit's table has `RATE_LIMIT_KEYS` on a line of its own.
pub fn scenario(seed: u64) -> String {
    let mut writer = Writer { rng: Xoshiro256PlusPlus::seed_from_u64(seed), toml: String::new() };
    writer.line(&format!("seed = {seed}\nduration = '3s'\nphases = {{ a = '0s', b = '1.25s' }}"));
    writer.one_of(&["step = '100ms'", "step = '1s'", "step = '700ms'"]);
    writer.maybe(0.3, &["by = ['endpoint']", "by = 'site'"]);
    writer.maybe(0.5, &["alert.all = { above = 0.2, window = '1s', min_attempts = 5 }"]);
    writer.maybe(0.3, &["alert.each = { above = 0.4, window = '2s', by = 'endpoint' }"]);
    // Half have none of what keeps the engine from deciding a batch of arrivals at once.
    let is_plain = seed.is_multiple_of(2);
    let has_regions = !is_plain && writer.rng.random_bool(0.3);
    for class in 0..writer.rng.random_range(1..=3) {
        writer.class(class, is_plain, has_regions);
    }
    writer.line(LABELS);
    writer.layers(is_plain);
    writer.system(is_plain, has_regions);
    writer.toml
}

/// Stands where keys can be added to every rate limit.
pub const RATE_LIMIT_KEYS: &str = "# further keys";

impl Writer {
    fn line(&mut self, text: &str) {
        self.toml.push_str(text);
        self.toml.push('\n');
    }

    fn one_of(&mut self, choices: &[&str]) {
        let choice = choices.choose(&mut self.rng).unwrap();
        self.line(choice);
    }

    fn maybe(&mut self, chance: f64, choices: &[&str]) -> bool {
        let is_chosen = self.rng.random_bool(chance);
        if is_chosen {
            self.one_of(choices);
        }
        is_chosen
    }

    fn class(&mut self, index: u32, is_plain: bool, has_regions: bool) {
        self.line(&format!("[traffic.c{index}]\nrequest.endpoint = {{ read = 3, write = 1 }}"));
        let is_log = self.maybe(0.1, &[LOG]);
        if is_log {
            self.one_of(&["service = '5ms'", "service = '0s'\nstamps = 'exact'"]);
            self.maybe(0.4, &["copies = 2"]);
        } else {
            self.one_of(&PATTERNS[..PATTERNS.len() - usize::from(is_plain)]);
            self.one_of(&["clients = 1", "clients = 7"]);
        }
        self.line("client.ip = '10.0.{1..3}.1'\nrequest.token = { '' = 1, '10.0.1.1' = 1 }");
        self.maybe(
            0.3,
            &["cost = 2", "cost = { uniform = [1, 4] }", "cost = { uniform = [1, 12] }"],
        );
        self.one_of(&["amount.size = 4", "amount.size = { median = 3, p99 = 30 }"]);
        let by_amount = "service = { base = '1ms', per = { size = '2ms', weight = '5ms' } }";
        let traits =
            ["bot = true", "priority = 3", "appeal = '100ms'", "service = '0s'", by_amount];
        self.maybe(0.3, &traits[..traits.len() - 2 * usize::from(is_log)]);
        self.maybe(0.6, &["timeout = '20ms'", "timeout = '100ms'", "timeout = '500ms'"]);
        self.line("amount.tokens = { uniform = [0, 5] }\nclient.size = { 2 = 1, 5 = 1 }");
        self.line("request.quota = { '' = 1, '8/s' = 4, '3/100ms' = 4 }\nclient.slots = '{2..4}'");
        self.line("captcha = { solves = 0.7, time = '150ms' }");
        if has_regions {
            self.line("client.region = { eu = 2, us = 1 }");
        }
        if !is_plain && self.maybe(0.7, &["retry.attempts = 2", "retry.attempts = 4"]) {
            self.maybe(0.7, &["retry.backoff = '0s'", "retry.backoff = '20ms'"]);
            self.maybe(0.6, &["retry.jitter = 'none'", "retry.jitter = 'decorrelated'"]);
            self.maybe(0.3, &["retry.deadline = '1s'", "retry.respect_retry_after = false"]);
            self.maybe(
                0.3,
                &[
                    "retry.budget = { tokens = 3, ratio = 0.5 }",
                    "retry.budget = { tokens = 2, refund = true }",
                ],
            );
        }
    }

    fn layers(&mut self, is_plain: bool) {
        let mut places: Vec<_> =
            (0..self.rng.random_range(1..=4)).map(|_| self.rng.random_range(0..3)).collect();
        places.sort_unstable();
        let mut risk = None;
        for (index, place) in places.into_iter().enumerate() {
            let at = ["client", "gateway", "server"][place];
            let (name, is_first) = (format!("l{index}"), index == 0);
            let may_store = !(is_plain && is_first);
            let is_stored = may_store && self.rng.random_bool(0.25);
            if is_stored && self.rng.random_bool(0.3) {
                self.line(&format!(
                    "[layer.peek{index}]\ntype = 'peek'\nof = '{name}'\nat = '{at}'"
                ));
                self.line(&format!("[layer.{name}]\nat = '{at}'\nstore = 's'"));
                self.rate_limit(false);
                continue;
            }
            self.line(&format!("[layer.{name}]\nat = '{at}'"));
            if !is_stored && self.rng.random_bool(0.1) {
                self.line("type = 'nginx'\nlimit = '30/s'\nburst = 4\nkey = 'ip'");
                self.line(&format!("{RATE_LIMIT_KEYS}\n[layer.{name}b]\nat = '{at}'"));
                self.line("type = 'nginx'\nlimit = '20/s'\nburst = 9\nnodelay = true");
                self.line(RATE_LIMIT_KEYS);
            } else if !is_stored && self.rng.random_bool(0.15) {
                let [first, second] =
                    PAIRS.choose(&mut self.rng).unwrap().map(|it| it.replace("NAME", &name));
                self.line(&format!(
                    "type = 'sliding-log'\nlimit = '9/s'\n{first}\n{RATE_LIMIT_KEYS}"
                ));
                self.line(&format!("[layer.{name}b]\nat = '{at}'\ntype = 'sliding-log'"));
                self.line(&format!("limit = '20/s'\n{second}\n{RATE_LIMIT_KEYS}"));
                self.maybe(0.4, &["shadow = true", "ban = '300ms'"]);
                continue;
            } else if !is_stored && may_store && self.rng.random_bool(0.1) {
                self.line("type = 'concurrency'\nlimit = 2\nqueue = 6");
                self.maybe(0.7, &["max_wait = '30ms'", "max_wait = '50ms'\nban = '100ms'"]);
                self.maybe(0.3, &["adapt = { by = 'aimd', target = '50ms', every = '250ms' }"]);
                continue;
            } else if is_stored {
                self.line("store = 's'");
                self.maybe(0.3, &["sync = '200ms'"]);
                self.rate_limit(false);
            } else if !may_store || self.rng.random_bool(0.5) {
                self.rate_limit(true);
            } else if self
                .maybe(0.15, &["type = 'risk'\nlevels.high = 1\nsignal.fast.over = '9/s'"])
            {
                self.maybe(0.5, &["ban = '300ms'\nmatch.endpoint = 'read'"]);
                risk = Some(name);
                continue;
            } else {
                self.one_of(OTHER_LAYERS);
            }
            self.maybe(
                0.6,
                &[
                    "key = 'global'",
                    "key = 'client'",
                    "key = ['user', 'endpoint']",
                    "key = 'site'",
                    "key = 'token|ip'",
                    "key = 'token|ip'\nip_prefix = [8, 64]",
                ],
            );
            self.maybe(
                0.3,
                &["shadow = true", "fallback = true", "ban = '300ms'", "reject_delay = '30ms'"],
            );
            match &risk {
                Some(risk) => self.line(&format!("match.{risk} = 'high'")),
                None => {
                    _ = self.maybe(
                        0.2,
                        &[
                            "except.endpoint = 'write'",
                            "match.ip = '10.0.2.0/23'",
                            "except.endpoint = '~*^R'",
                            "match.weight = 1",
                        ],
                    )
                }
            }
        }
    }

    fn rate_limit(&mut self, may_adjust: bool) {
        let (mut is_adjusted, start) = (false, self.toml.len());
        if !self.maybe(0.3, FIXED_LIMITS) {
            self.one_of(RATE_LIMITS);
            is_adjusted = self.maybe(if may_adjust { 0.3 } else { 0.0 }, ADJUSTMENTS);
            self.maybe(0.3, COSTS);
        }
        let limits = [
            "limit = '10/s'",
            "limit = '40/s'",
            "limit = '6/100ms'",
            "limit = '{quota}'",
            "limit = '{slots}/200ms'",
        ];
        self.one_of(&limits[..limits.len() - 2 * usize::from(is_adjusted)]);
        let (retention, expires) =
            (["max_keys = 2", "expire = '150ms'"], self.toml[start..].contains("expire"));
        self.maybe(0.1, &retention[..retention.len() - usize::from(expires)]);
        self.line(RATE_LIMIT_KEYS);
    }

    fn system(&mut self, is_plain: bool, has_regions: bool) {
        const BALANCES: &[&str] =
            &["balance = 'random'", "balance = 'least-busy'", "balance = 'sticky'"];
        self.line("[store.s]");
        self.maybe(0.7, &["latency = '10ms'", "latency = { exponential = '60ms' }"]);
        self.maybe(
            0.5,
            &["atomic = false", "atomic = false\nwrite = 'overwrite'", "capacity = '60/s'"],
        );
        self.maybe(0.2, &["clock = 'caller'"]);
        self.maybe(0.6, &["on_failure = 'closed'", "on_failure = 'local'"]);
        if self.maybe(0.4, &["[fault.store]\ntarget = 's'\nstart = '500ms'\nstop = '1.5s'"]) {
            self.one_of(FAULTS);
        }
        if !is_plain {
            self.maybe(
                0.5,
                &["[network]\nlatency = '10ms'", "[network]\nlatency.exponential = '30ms'"],
            );
            if self.maybe(0.4, &["[gateway]\nreplicas = 3"]) {
                self.maybe(0.7, BALANCES);
                self.maybe(0.4, &["clock_skew = ['-150ms', '40ms']"]);
            }
        }
        if has_regions {
            self.line("[region.eu]\n[region.us]\nreplicas = 2\nstore_latency = '40ms'");
        }
        self.line("[backend]");
        self.maybe(0.8, &["service = '20ms'", "service = { exponential = '40ms' }"]);
        self.maybe(0.4, &["replicas = 2", "replicas = 3"]);
        self.maybe(0.6, BALANCES);
        self.maybe(0.2, &["error_rate = 0.2"]);
        if self.maybe(0.7, &["workers = 1", "workers = 3"]) {
            self.maybe(0.7, &["queue = 0", "queue = 5"]);
            self.maybe(0.6, &["order = 'lifo'", "order = 'priority'"]);
            self.maybe(0.2, &["autoscale = { min = 1, max = 4, target = 0.5, every = '300ms', startup = '200ms', cooldown = '300ms' }"]);
            self.maybe(
                0.3,
                &["[fault.busy]\nstart = '1s'\nstop = '2s'\nbusy = 1", "[fault.busy]\nbusy = 0.5"],
            );
        }
        if self.maybe(0.5, &["[fault.backend]\nstart = '1.3s'\nstop = '1.9s'"]) {
            self.one_of(FAULTS);
        }
    }
}
