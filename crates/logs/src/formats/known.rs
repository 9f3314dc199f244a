//! The formats that are known by name.

use itertools::Itertools;

choice! {
    /// A format that can be recognised, or named with `--log-format`.
    pub enum FormatName {
        IngressNginx = "ingress-nginx",
        Traefik = "traefik",
        NginxMain = "nginx-main",
        Combined = "combined",
        VhostCombined = "vhost-combined",
        Common = "common",
        Haproxy = "haproxy",
        Istio = "istio",
        Envoy = "envoy",
        Alb = "alb",
        Elb = "elb",
        W3c = "w3c",
        Json = "json",
        Csv = "csv",
        Tsv = "tsv",
        Custom = "the given format",
    }
}

/// The formats whose files name their own fields.
const SELF_DESCRIBED: [FormatName; 4] =
    [FormatName::W3c, FormatName::Json, FormatName::Csv, FormatName::Tsv];

impl FormatName {
    pub fn all() -> impl Iterator<Item = Self> {
        LINE_FORMATS.into_iter().map(|(name, _)| name).chain(SELF_DESCRIBED).dedup()
    }

    /// The format that is called `written`, by any of its names and in any letter case.
    pub fn parse(written: &str) -> Option<Self> {
        match &*written.to_lowercase() {
            "clf" => Some(Self::Common),
            "nginx" | "apache" => Some(Self::Combined),
            "iis" | "cloudfront" => Some(Self::W3c),
            "jsonl" | "ndjson" | "caddy" | "logfmt" | "cloudflare" => Some(Self::Json),
            name => Self::all().find(|format| format.to_string() == name),
        }
    }

    pub fn names_its_fields(self) -> bool {
        SELF_DESCRIBED.contains(&self)
    }
}

/// The line formats, as nginx or Apache would write them. Of two that fit a file equally well
/// the earlier is taken, so a format comes before those that it extends.
pub const LINE_FORMATS: [(FormatName, &str); 15] = [
    (
        FormatName::IngressNginx,
        r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $request_length $request_time [$proxy_upstream_name] [$proxy_alternative_upstream_name] $upstream_addr $upstream_response_length $upstream_response_time $upstream_status $req_id"#,
    ),
    (
        FormatName::Traefik,
        r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $request_count "$router" "$server_url" ${duration_ms}ms"#,
    ),
    (
        FormatName::NginxMain,
        r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for""#,
    ),
    (
        FormatName::Combined,
        r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent""#,
    ),
    (FormatName::Combined, r#"%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i""#),
    (
        FormatName::Combined,
        r#"$http_x_forwarded_for - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent""#,
    ),
    (FormatName::VhostCombined, r#"%v:%p %h %l %u %t "%r" %>s %O "%{Referer}i" "%{User-Agent}i""#),
    (
        FormatName::VhostCombined,
        r#"$vhost $remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent""#,
    ),
    (
        FormatName::Common,
        r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent"#,
    ),
    (FormatName::Common, r#"%h %l %u %t "%r" %>s %b"#),
    (
        FormatName::Haproxy,
        r#"$client_socket [$accept_date] $frontend $backend/$server $timers $status $bytes_read $request_cookie $response_cookie $termination_state $connections $queues $captures"$request"#,
    ),
    (
        FormatName::Istio,
        r#"[$start_time] "$request" $status $response_flags $response_code_details $termination_details "$transport_failure" $bytes_received $bytes_sent $duration_ms $service_time "$x_forwarded_for" "$user_agent" "$request_id" "$authority" "$upstream_host" $upstream_cluster $upstream_local_address $downstream_local_address $downstream_remote_address $requested_server_name $route_name"#,
    ),
    (
        FormatName::Envoy,
        r#"[$start_time] "$request" $status $response_flags $bytes_received $bytes_sent $duration_ms $service_time "$x_forwarded_for" "$user_agent" "$request_id" "$authority" "$upstream_host""#,
    ),
    (
        FormatName::Alb,
        r#"$type $time $elb $client_socket $target $request_processing_time $target_processing_time $response_processing_time $status $target_status $received_bytes $sent_bytes "$request" "$user_agent" $ssl_cipher $ssl_protocol $target_group_arn "$trace_id" "$domain_name" "$chosen_cert_arn" $matched_rule_priority $request_creation_time "$actions_executed""#,
    ),
    (
        FormatName::Elb,
        r#"$time_received $elb $client_socket $backend $request_processing_time $backend_processing_time $response_processing_time $status $backend_status $received_bytes $sent_bytes "$request" "$user_agent" $ssl_cipher $ssl_protocol"#,
    ),
];
