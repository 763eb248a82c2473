//! Numbers as text, without floating point.

use alloc::format;
use alloc::string::{String, ToString};

use hieronymus_recording::Micros;

/// `value * times / over`, rounded, without overflow; 0 if `over` is.
pub fn scale(value: u64, times: u64, over: u64) -> u64 {
    // The Amiga divides 128 bits far more slowly than 64.
    if let Some(product) = value
        .checked_mul(times)
        .and_then(|it| it.checked_add(over / 2))
    {
        return product.checked_div(over).unwrap_or(0);
    }
    let product = u128::from(value) * u128::from(times) + u128::from(over / 2);
    product
        .checked_div(over.into())
        .map_or(0, |exact| exact.try_into().unwrap_or(u64::MAX))
}

/// `value / over`, with at least one decimal.
pub fn decimal(value: u64, over: u64, decimals: usize) -> String {
    let one = 10_u64.pow(decimals as u32);
    let scaled = scale(value, one, over);
    format!("{}.{:0decimals$}", scaled / one, scaled % one)
}

/// `value / over` with the decimals that it needs, up to nine: `3`, `0.25` or `0.333333333`.
pub fn exact(value: u64, over: u64) -> String {
    const ONE: u64 = 1_000_000_000;
    let (whole, rest) = (value / over.max(1), value % over.max(1));
    match scale(rest, ONE, over) {
        0 => whole.to_string(),
        ONE => (whole + 1).to_string(),
        fraction => format!("{whole}.{fraction:09}")
            .trim_end_matches('0')
            .into(),
    }
}

/// Such as `12.5%`.
pub fn percent(part: u64, whole: u64) -> String {
    let permille = scale(part, 1000, whole);
    format!("{}.{}%", permille / 10, permille % 10)
}

/// The least part for which [`percent`] gives more than `0.0%`.
pub fn least_visible(whole: u64) -> u64 {
    whole.div_ceil(2000).max(1)
}

/// Such as `1.25`.
pub fn seconds(time: Micros) -> String {
    decimal(time, 1_000_000, 2)
}

/// Such as `16.7`.
pub fn millis(time: Micros) -> String {
    decimal(time, 1000, 1)
}

/// Nanoseconds in three digits and a unit, such as `1.25 ms`.
pub fn duration(nanos: u64) -> String {
    if nanos < 1000 {
        return format!("{nanos} ns");
    }
    let (unit, name) = match nanos {
        ..999_500 => (1000, "us"),
        999_500..999_500_000 => (1_000_000, "ms"),
        _ => (1_000_000_000, "s"),
    };
    match (scale(nanos, 100, unit), scale(nanos, 10, unit)) {
        (..1000, _) => format!("{} {name}", decimal(nanos, unit, 2)),
        (_, ..1000) => format!("{} {name}", decimal(nanos, unit, 1)),
        _ => format!("{} {name}", scale(nanos, 1, unit)),
    }
}

/// A count in at most six characters, such as `9500` or `12.3M`.
pub fn compact(count: u64) -> String {
    if count < 100_000 {
        return count.to_string();
    }
    let (mut unit, mut letter) = (1000, 'k');
    for next in ['M', 'G', 'T', 'P', 'E'] {
        if scale(count, 10, unit) >= 10_000 {
            (unit, letter) = (unit * 1000, next);
        }
    }
    format!("{}{letter}", decimal(count, unit, 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_and_never_overflows() {
        assert_eq!(percent(2, 3), "66.7%");
        assert_eq!(percent(1, 0), "0.0%");
        assert_eq!(percent(u64::MAX, u64::MAX), "100.0%");
        assert_eq!(seconds(1_995_000), "2.00");
        assert_eq!(millis(16_667), "16.7");
        let ratios = [
            (30, 10),
            (1, 4),
            (2, 3),
            (u64::MAX - 1, u64::MAX),
            (u64::MAX, 1),
        ];
        assert_eq!(
            ratios.map(|(value, over)| exact(value, over)),
            ["3", "0.25", "0.666666667", "1", "18446744073709551615"]
        );
        let nanos = [999, 1234, 9996, 99_960, 999_600, 3_600_000_000_000];
        assert_eq!(
            nanos.map(duration),
            [
                "999 ns", "1.23 us", "10.0 us", "100 us", "1.00 ms", "3600 s"
            ]
        );
        let counts = [99_999, 100_000, 999_960, 12_345_678_901, u64::MAX];
        assert_eq!(
            counts.map(compact),
            ["99999", "100.0k", "1.0M", "12.3G", "18.4E"]
        );
    }
}
