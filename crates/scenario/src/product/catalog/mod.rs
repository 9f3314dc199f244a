//! The list of products.
//!
//! Each file declares its product's `PROFILE` and `Parameters`, and a function `expand` that gives
//! the general layers which decide as the product does. That function also gets the layer's whole
//! table, and names the key of an error through `Error::of_key`.

use super::declaration::{Category, Product};
use rlsim_base::settings::Settings;

macro_rules! products {
    ($($file:ident: $name:literal, $category:ident, $title:literal;)+) => {
        $(mod $file;)+

        /// Every product, in the order of tables and charts.
        pub const PRODUCTS: &[Product] = &[$(Product {
            name: $name,
            title: $title,
            category: Category::$category,
            parameters: $file::Parameters::KEYS,
            parts: |table| $file::expand(Settings::pick(table)?, table),
            profile: $file::PROFILE,
        }),+];
    };
}

products! {
    express_rate_limit: "express-rate-limit", Library, "express-rate-limit";
    rate_limiter_flexible: "rate-limiter-flexible", Library, "rate-limiter-flexible";
    upstash: "upstash", Library, "Upstash Ratelimit";
    django_rest_framework: "django-rest-framework", Library, "Django REST framework";
    django_ratelimit: "django-ratelimit", Library, "django-ratelimit";
    rack_attack: "rack-attack", Library, "Rack::Attack";
    laravel: "laravel", Library, "Laravel";
    symfony: "symfony", Library, "Symfony RateLimiter";
    bucket4j: "bucket4j", Library, "Bucket4j";
    resilience4j: "resilience4j", Library, "Resilience4j";
    sentinel: "sentinel", Library, "Alibaba Sentinel";
    dotnet: "dotnet", Library, ".NET";
    spring_cloud_gateway: "spring-cloud-gateway", Library, "Spring Cloud Gateway";
    redis_rate: "redis-rate", Library, "redis_rate";
    uber_ratelimit: "uber-ratelimit", Library, "Uber's ratelimit";
    aiolimiter: "aiolimiter", Library, "aiolimiter";
    haproxy: "haproxy", Gateway, "HAProxy";
    traefik: "traefik", Gateway, "Traefik";
    envoy_local: "envoy-local", Gateway, "Envoy's local rate limit";
    envoy_ratelimit: "envoy-ratelimit", Gateway, "Envoy's rate limit service";
    kong: "kong", Gateway, "Kong";
    apisix: "apisix", Gateway, "Apache APISIX";
    ingress_nginx: "ingress-nginx", Gateway, "ingress-nginx";
}
