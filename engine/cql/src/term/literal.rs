//! Constants in CQL text to serialized values.

use std::net::IpAddr;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use tidewell_protocol::value::{NUMBER_BYTES_MAX, decimal_bytes, duration_bytes};
use tidewell_protocol::{DataType, Result, invalid};

use crate::syntax::ast::Literal;
use crate::syntax::parse_hex;
use crate::time_text;

/// A byte holds under three digits. Parsing takes quadratic time, so the length is checked first.
const NUMBER_CHARACTERS_MAX: usize = 3 * NUMBER_BYTES_MAX;

pub(super) fn serialize(literal: &Literal, data_type: &DataType) -> Result<Option<Vec<u8>>> {
    use DataType::*;
    let bytes = match (literal, data_type) {
        (Literal::Null, _) => return Ok(None),
        (Literal::Boolean(it), Boolean) => vec![(*it).into()],
        (Literal::Blob(it), Blob) => it.clone(),
        (Literal::Uuid(it), Uuid | Timeuuid) => it.as_bytes().to_vec(),
        (
            Literal::Text(text),
            Text | Ascii | Enum(_) | Inet | Timestamp | Date | Time | Duration,
        )
        | (
            Literal::Integer(text),
            Tinyint | Smallint | Int | Bigint | Counter | Varint | Timestamp | Date | Time,
        )
        | (Literal::Integer(text) | Literal::Float(text), Float | Double | Decimal)
        | (Literal::Duration(text), Duration) => return from_text(text, data_type).map(Some),
        _ => return Err(invalid!("that kind of constant is no {data_type}")),
    };
    data_type.validate(&bytes).map(|()| Some(bytes))
}

/// A value from its spelling, without quotes.
pub(super) fn from_text(text: &str, data_type: &DataType) -> Result<Vec<u8>> {
    use DataType::*;
    let bytes = match data_type {
        Text | Ascii | Enum(_) => Some(text.into()),
        Inet | Timestamp if text.is_empty() => Some(Vec::new()),
        Tinyint => text.parse::<i8>().ok().map(|it| it.to_be_bytes().into()),
        Smallint => text.parse::<i16>().ok().map(|it| it.to_be_bytes().into()),
        Int => text.parse::<i32>().ok().map(|it| it.to_be_bytes().into()),
        Bigint | Counter => text.parse::<i64>().ok().map(|it| it.to_be_bytes().into()),
        Float => text.parse::<f32>().ok().map(|it| it.to_be_bytes().into()),
        Double => text.parse::<f64>().ok().map(|it| it.to_be_bytes().into()),
        Varint | Decimal if text.len() > NUMBER_CHARACTERS_MAX => {
            return Err(invalid!("a {data_type} may have at most {NUMBER_BYTES_MAX} bytes"));
        }
        Varint => text.parse::<BigInt>().ok().map(|it| it.to_signed_bytes_be()),
        Decimal => text.parse::<BigDecimal>().ok().and_then(|it| decimal_bytes(&it).ok()),
        Boolean => text.to_lowercase().parse::<bool>().ok().map(|it| vec![it.into()]),
        Blob => text.strip_prefix("0x").and_then(parse_hex),
        Uuid | Timeuuid => uuid::Uuid::try_parse(text).ok().map(|it| it.as_bytes().into()),
        Inet => text.parse().ok().map(|address: IpAddr| match address.to_canonical() {
            IpAddr::V4(address) => address.octets().into(),
            IpAddr::V6(address) => address.octets().into(),
        }),
        Timestamp => time_text::timestamp_ms(text).map(|it| it.to_be_bytes().into()),
        Date => time_text::date_days(text).map(|it| it.to_be_bytes().into()),
        Time => time_text::time_nanos(text).map(|it| it.to_be_bytes().into()),
        Duration => time_text::duration(text).map(duration_bytes),
        List(_) | Set(_) | Map(..) | Tuple(_) | User(_) => None,
    };
    let bytes: Vec<u8> = bytes.ok_or_else(|| invalid!("'{text}' is no {data_type}"))?;
    data_type.validate(&bytes).map(|()| bytes)
}
