//! The list of products. Each file declares one `PRODUCT`.

use super::declaration::Product;

macro_rules! products {
    ($($file:ident,)+) => {
        $(mod $file;)+

        /// Every product, in the order of tables and charts.
        pub const PRODUCTS: &[Product] = &[$($file::PRODUCT),+];
    };
}

products! {
    express_rate_limit,
    rate_limiter_flexible,
    upstash,
    django_rest_framework,
    django_ratelimit,
    rack_attack,
    laravel,
    symfony,
    bucket4j,
    resilience4j,
    sentinel,
    dotnet,
    spring_cloud_gateway,
    redis_rate,
    uber_ratelimit,
    aiolimiter,
    haproxy,
    traefik,
    envoy_local,
    envoy_ratelimit,
    kong,
    apisix,
    ingress_nginx,
}
