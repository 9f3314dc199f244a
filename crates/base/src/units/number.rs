//! Decimal numbers, read and written exactly.

/// `text`, a decimal without sign or exponent, times `scale`.
/// `None` if it is no such number, or the product is not whole or overflows.
pub(super) fn scaled(text: &str, scale: u64) -> Option<u128> {
    let text = text.replace('_', "");
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits = format!("{whole}{fraction}");
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let product = digits.parse::<u128>().ok()?.checked_mul(scale.into())?;
    let divisor = 10u128.checked_pow(fraction.len().try_into().ok()?)?;
    product.is_multiple_of(divisor).then(|| product / divisor)
}

/// `value / 10^places`, without trailing zeros.
pub(super) fn decimal(value: u64, places: u32) -> String {
    let scale = 10u64.pow(places);
    let (whole, fraction, width) = (value / scale, value % scale, places as usize);
    match fraction {
        0 => whole.to_string(),
        _ => format!("{whole}.{fraction:0width$}").trim_end_matches('0').to_owned(),
    }
}

/// Splits `text` after its leading digits, points and underscores.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.' || c == '_';
    text.split_at(text.find(|c| !is_numeric(c)).unwrap_or(text.len()))
}

/// A count for people to read: `1,234,567`.
pub fn thousands(count: u64) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}
