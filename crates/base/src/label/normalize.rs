//! Paths and hosts as servers route on them.

use std::borrow::Cow;

use super::{ENDPOINT, HOST, PATH};

/// How the values of a label are normalized.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalization {
    None,
    /// Decoded, with `//`, `.` and `..` resolved, and without a query, like nginx's `$uri`.
    Path,
    /// A method, a space and such a path; or such a path alone.
    Endpoint,
    /// In lower case, without a port or a final dot, like nginx's `$host`.
    Host,
}

impl Normalization {
    pub fn of(name: &str) -> Self {
        [(PATH, Self::Path), (ENDPOINT, Self::Endpoint), (HOST, Self::Host)]
            .into_iter()
            .find_map(|(label, it)| name.eq_ignore_ascii_case(label).then_some(it))
            .unwrap_or(Self::None)
    }

    /// The normal form of `value`. A path that does not start with `/`, such as `*`, is kept.
    pub fn apply(self, value: &[u8]) -> Cow<'_, [u8]> {
        match (self, self.path_start(value)) {
            (Self::Host, _) => host(value),
            (_, Some(start)) if !is_normal(&value[start..]) => {
                [&value[..start], &resolve(&decode(&value[start..]))].concat().into()
            }
            _ => value.into(),
        }
    }

    /// [`Self::apply`] for text.
    pub fn text(self, value: &str) -> String {
        String::from_utf8_lossy(&self.apply(value.as_bytes())).into_owned()
    }

    /// Where the path starts in `value`, if it has one.
    fn path_start(self, value: &[u8]) -> Option<usize> {
        let start = match self {
            Self::None | Self::Host => return None,
            Self::Endpoint if !value.starts_with(b"/") => memchr::memchr(b' ', value)? + 1,
            Self::Path | Self::Endpoint => 0,
        };
        value[start..].starts_with(b"/").then_some(start)
    }
}

/// A quick test that most paths pass. Some that fail it, such as `/.env`, are normal too.
fn is_normal(path: &[u8]) -> bool {
    // Without branches, the compiler tests many bytes at once.
    path.iter().zip(&path[1..]).fold(true, |is_normal, (&first, &second)| {
        let is_segment = (first == b'/') & ((second == b'/') | (second == b'.'));
        is_normal & !is_segment & (second != b'%') & (second != b'?') & (second != b'#')
    })
}

/// `target` up to its query or fragment, percent-decoded once.
fn decode(target: &[u8]) -> Vec<u8> {
    let end = memchr::memchr2(b'?', b'#', target).unwrap_or(target.len());
    percent_encoding::percent_decode(&target[..end]).collect()
}

/// `path` without empty, `.` and `..` segments. A `..` at the root stays at the root.
fn resolve(path: &[u8]) -> Vec<u8> {
    let (mut resolved, mut ends_in_slash) = (Vec::with_capacity(path.len()), false);
    for segment in path.split(|&byte| byte == b'/') {
        ends_in_slash = matches!(segment, b"" | b"." | b"..");
        if segment == b".." {
            resolved.truncate(memchr::memrchr(b'/', &resolved).unwrap_or(0));
        } else if !ends_in_slash {
            resolved.push(b'/');
            resolved.extend_from_slice(segment);
        }
    }
    resolved.extend(ends_in_slash.then_some(b'/'));
    resolved
}

fn host(value: &[u8]) -> Cow<'_, [u8]> {
    // The colons of an IPv6 address without brackets start no port.
    let name = memchr::memrchr(b':', value).map(|colon| &value[..colon]);
    let name = name.filter(|name| name.ends_with(b"]") || !name.contains(&b':'));
    let is_port = |name: &&[u8]| value[name.len() + 1..].iter().all(u8::is_ascii_digit);
    let name = name.filter(is_port).unwrap_or(value);
    let name = name.strip_suffix(b".").unwrap_or(name);
    if name.iter().any(u8::is_ascii_uppercase) {
        name.to_ascii_lowercase().into()
    } else {
        name.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_label_has_its_normal_form() {
        for (label, value, normal) in [
            ("path", "/login", "/login"),
            ("path", "//login//", "/login/"),
            ("path", "/%6cogin", "/login"),
            ("path", "/./login", "/login"),
            ("path", "/static/../login", "/login"),
            ("path", "/static%2f%2E%2e/login", "/login"),
            ("path", "/a/b/..", "/a/"),
            ("path", "/a/.", "/a/"),
            ("path", "/../a", "/a"),
            ("path", "/.env/.../a..", "/.env/.../a.."),
            ("path", "/a?b=/../c", "/a"),
            ("path", "/a#b", "/a"),
            ("path", "/a%3Fb%23c+d", "/a?b#c+d"),
            ("path", "/%256cogin", "/%6cogin"),
            ("path", "/100%", "/100%"),
            ("path", "/caf%C3%A9", "/café"),
            ("path", "*", "*"),
            ("endpoint", "POST //a/../login?x", "POST /login"),
            ("endpoint", "//a b", "/a b"),
            ("endpoint", "Sign in?", "Sign in?"),
            ("host", "Shop.Example.:8443", "shop.example"),
            ("host", "[2001:DB8::1]:443", "[2001:db8::1]"),
            ("host", "2001:db8::1", "2001:db8::1"),
            ("request_uri", "//a?b", "//a?b"),
        ] {
            assert_eq!(Normalization::of(label).text(value), normal, "{label} {value}");
        }
    }
}
