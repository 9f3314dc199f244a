//! The list of algorithms. Each file declares its `Options` and an `ALGORITHM`.

use super::contract::{Algorithm, AlgorithmOptions, BuildContext, KeyStart, KeyedLimiter};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Scalar, Settings};
use rlsim_base::units::Rate;

macro_rules! algorithms {
    (types: $($variant:ident = $file:ident,)+; products: $($own:ident = $own_file:ident,)+) => {
        $(pub mod $file;)+
        use super::products::{$($own_file),+};

        /// Every algorithm, in the order of tables and charts.
        pub const ALGORITHMS: &[Algorithm] = &[$($file::ALGORITHM),+];

        /// The rules of single products, which are not layer types.
        pub const PRODUCT_RULES: &[Algorithm] = &[$($own_file::ALGORITHM),+];

        algorithms!(options: $($variant = $file,)+ $($own = $own_file,)+);
    };
    (options: $($variant:ident = $file:ident,)+) => {
        /// The options of any one algorithm.
        #[derive(Clone, Debug)]
        pub enum LimiterOptions {
            $($variant($file::Options),)+
        }

        impl LimiterOptions {
            pub(super) fn read(algorithm: &Algorithm, table: &ConfigTable) -> Result<Self> {
                $(if algorithm.name == $file::ALGORITHM.name {
                    return $file::Options::pick(table).map(Self::$variant);
                })+
                unreachable!("every algorithm is in the list")
            }

            pub(super) fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
                match self { $(Self::$variant(options) => options.build(context),)+ }
            }

            pub(super) fn key_start(&self) -> Option<KeyStart> {
                match self { $(Self::$variant(options) => options.key_start(),)+ }
            }

            pub(super) fn set_size(&mut self, size: u64) -> bool {
                match self { $(Self::$variant(options) => options.set_size(size),)+ }
            }

            pub(super) fn values(&self, limit: Rate) -> Vec<(&'static str, Scalar)> {
                match self { $(Self::$variant(options) => options.resolve(limit).values(),)+ }
            }
        }
    };
}

algorithms! {
    types:
    FixedWindow = fixed_window,
    SlidingLog = sliding_log,
    SlidingCounter = sliding_counter,
    SlidingBuckets = sliding_buckets,
    TokenBucket = token_bucket,
    Gcra = gcra,
    LeakyBucket = leaky_bucket,
    Nginx = nginx,
    Guava = guava,
    ;
    products:
    DjangoWindow = django_window,
    DotnetBucket = dotnet_bucket,
    FlexibleWindow = flexible_window,
    SentinelPacer = sentinel_pacer,
    SentinelWarmUp = sentinel_warm_up,
    SymfonyWindow = symfony_window,
    Upstash = upstash,
}
