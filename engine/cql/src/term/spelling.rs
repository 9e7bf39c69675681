//! Values as text, spelled as Cassandra spells them.

use std::fmt::{Display, LowerExp};
use std::net::Ipv4Addr;

use bigdecimal::num_bigint::BigInt;
use tidewell_protocol::DataType;
use tidewell_protocol::value::{self, integer};

use super::calendar;
use crate::time_text;

/// Java's form: the shortest digits, always a fraction, and an exponent outside 0.001 to 10⁷.
pub(crate) fn floating<T: Display + LowerExp + Into<f64> + Copy>(number: T) -> String {
    let size = number.into().abs();
    if !size.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    let text = if size == 0.0 || (1e-3..1e7).contains(&size) {
        number.to_string()
    } else {
        format!("{number:e}")
    };
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    format!("{digits}{}{}", if digits.contains('.') { "" } else { ".0" }, exponent.to_uppercase())
}

fn decimal(bytes: &[u8]) -> String {
    let (unscaled, scale) = value::decimal(bytes).into_bigint_and_scale();
    let (sign, digits) =
        (if unscaled < BigInt::ZERO { "-" } else { "" }, unscaled.magnitude().to_string());
    let exponent = digits.len() as i64 - 1 - scale;
    let point = |digits: &str, at: usize| match digits.split_at(at) {
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    };
    if scale < 0 || exponent < -6 {
        return format!("{}E{exponent:+}", point(&digits, 1));
    }
    let padded =
        format!("{}{digits}", "0".repeat((scale as usize + 1).saturating_sub(digits.len())));
    point(&padded, padded.len() - scale as usize)
}

pub(super) fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    "0x".chars().chain(digits.filter_map(|digit| char::from_digit(digit.into(), 16))).collect()
}

/// A value of a native type, without quotes.
pub(super) fn text(data_type: &DataType, bytes: &[u8]) -> String {
    let calendar = |format: &str| {
        let ms = calendar::read_ms(data_type, bytes);
        calendar::civil(ms).map_or_else(|_| ms.to_string(), |it| it.strftime(format).to_string())
    };
    match data_type {
        DataType::Blob => hex(bytes),
        _ if bytes.is_empty() => String::new(),
        DataType::Boolean => (bytes != [0]).to_string(),
        DataType::Float => floating(value::floating(bytes) as f32),
        DataType::Double => floating(value::floating(bytes)),
        DataType::Decimal => decimal(bytes),
        DataType::Tinyint
        | DataType::Smallint
        | DataType::Int
        | DataType::Bigint
        | DataType::Counter
        | DataType::Varint => BigInt::from_signed_bytes_be(bytes).to_string(),
        DataType::Uuid | DataType::Timeuuid => {
            uuid::Uuid::from_slice(bytes).unwrap_or_default().to_string()
        }
        DataType::Inet if bytes.len() == 4 => Ipv4Addr::from(integer(bytes) as u32).to_string(),
        DataType::Inet => bytes
            .chunks(2)
            .map(|it| format!("{:x}", integer(it) as u16))
            .collect::<Vec<_>>()
            .join(":"),
        DataType::Timestamp => calendar("%Y-%m-%dT%H:%M:%S%.3fZ"),
        DataType::Date => calendar("%Y-%m-%d"),
        DataType::Time => {
            let (seconds, nanos) = (integer(bytes) / 1_000_000_000, integer(bytes) % 1_000_000_000);
            format!("{:02}:{:02}:{:02}.{nanos:09}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataType::Duration => time_text::duration_text(calendar::duration(bytes)),
        _ => String::from_utf8_lossy(bytes).into(),
    }
}
