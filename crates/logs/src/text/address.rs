//! Tests on the text of IP addresses.

use std::net::IpAddr;

pub fn parse_address(text: &[u8]) -> Option<IpAddr> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// Whether `text` is an address that no client on the internet has.
pub fn is_private(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'1' | b'f' | b'F' | b':'))
        && parse_address(text).is_some_and(is_internal)
}

/// Whether no client on the internet has `address`.
pub fn is_internal(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(ip) => {
            let is_carrier_grade = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_private() || ip.is_loopback() || ip.is_link_local() || is_carrier_grade
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    }
}

/// Whether `text` starts with an address that is followed by nothing or by a space.
pub fn starts_with_address(text: &[u8]) -> bool {
    text.iter().take(5).any(|byte| b".:".contains(byte))
        && text.split(|&byte| byte == b' ').next().and_then(parse_address).is_some()
}
