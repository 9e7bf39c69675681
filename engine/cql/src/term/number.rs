//! Numbers of every CQL type: conversions and arithmetic, with Java's rules for overflow.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive, Zero};
use tidewell_protocol::value::{decimal, decimal_bytes, floating, integer};
use tidewell_protocol::{DataType, Error, Result, invalid, require};

use super::spelling;

/// Adding 1 to 1e1000000000 would take all memory.
const SCALE_MAX: i64 = 10_000;
const QUOTIENT_DIGITS: i64 = 32;

#[derive(Clone)]
pub(super) enum Number {
    Integer(i64),
    Floating(f64),
    Exact(BigDecimal),
}

/// A numeric type's size in bytes, and whether it has fractions.
pub(super) fn rank(data_type: &DataType) -> Option<(usize, bool)> {
    use DataType::*;
    match data_type {
        Tinyint | Smallint | Int | Bigint | Counter | Float | Double => {
            Some((data_type.width()?, matches!(data_type, Float | Double)))
        }
        Varint | Decimal => Some((usize::MAX, *data_type == Decimal)),
        _ => None,
    }
}

/// The type in which two numeric types meet.
pub(super) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    let ((left_size, left_fractions), (right_size, right_fractions)) = (rank(left)?, rank(right)?);
    Some(match (left_size.max(right_size), left_fractions || right_fractions) {
        (1, _) => DataType::Tinyint,
        (2, _) => DataType::Smallint,
        (4, false) => DataType::Int,
        (4, true) => DataType::Float,
        (8, false) => DataType::Bigint,
        (8, true) => DataType::Double,
        (_, false) => DataType::Varint,
        (_, true) => DataType::Decimal,
    })
}

/// A sum with the finer of the two scales, as in Java, also where one of them is zero.
pub(super) fn decimal_sum(left: &BigDecimal, right: &BigDecimal) -> BigDecimal {
    (left + right).with_scale(left.fractional_digit_count().max(right.fractional_digit_count()))
}

impl Number {
    pub fn read(data_type: &DataType, bytes: &[u8]) -> Self {
        match data_type {
            DataType::Float | DataType::Double => Self::Floating(floating(bytes)),
            DataType::Varint => Self::Exact(BigInt::from_signed_bytes_be(bytes).into()),
            DataType::Decimal => Self::Exact(decimal(bytes)),
            _ => Self::Integer(integer(bytes)),
        }
    }

    pub fn floating(&self) -> f64 {
        match self {
            Self::Integer(it) => *it as f64,
            Self::Floating(it) => *it,
            Self::Exact(it) => it.to_f64().unwrap_or(f64::NAN),
        }
    }

    pub fn exact(&self) -> Result<BigDecimal> {
        let exact = match self {
            Self::Integer(it) => BigDecimal::from(*it),
            Self::Floating(it) => {
                spelling::floating(*it).parse().map_err(|_| invalid!("{it} is not a decimal"))?
            }
            Self::Exact(it) => it.clone(),
        };
        require!(
            exact.fractional_digit_count().abs() <= SCALE_MAX,
            "a decimal's exponent is past ±{SCALE_MAX}"
        );
        Ok(exact)
    }

    fn whole(&self) -> Result<BigInt> {
        Ok(self.exact()?.with_scale_round(0, RoundingMode::Down).into_bigint_and_scale().0)
    }

    /// Serializes it as any numeric type: fractions are cut off, and integers wrap.
    pub fn write(&self, data_type: &DataType) -> Result<Vec<u8>> {
        let width = data_type.width().unwrap_or(8);
        let integer = match (data_type, self) {
            (DataType::Float, _) => return Ok((self.floating() as f32).to_be_bytes().into()),
            (DataType::Double, _) => return Ok(self.floating().to_be_bytes().into()),
            (DataType::Decimal, _) => return decimal_bytes(&self.exact()?),
            (DataType::Varint, Self::Floating(it)) => {
                return Self::Integer(*it as i64).write(data_type);
            }
            (DataType::Varint, _) => return Ok(self.whole()?.to_signed_bytes_be()),
            (_, Self::Integer(it)) => *it,
            (_, Self::Floating(it)) if width == 8 => *it as i64,
            (_, Self::Floating(it)) => (*it as i32).into(),
            (_, Self::Exact(_)) => {
                let bytes = self.whole()?.to_signed_bytes_be();
                integer(&bytes[bytes.len().saturating_sub(8)..])
            }
        };
        Ok(integer.to_be_bytes()[8 - width..].into())
    }

    /// `self operator other`, as a value of `result`, which is their common type.
    pub fn combine(&self, operator: &str, other: &Self, result: &DataType) -> Result<Vec<u8>> {
        let by_zero =
            || Error::Function { name: operator.into(), cause: "division by zero".into() };
        let number = match (result, self, other) {
            (DataType::Float | DataType::Double, ..) => {
                let narrow = |it: &Self| {
                    if *result == DataType::Float {
                        f64::from(it.floating() as f32)
                    } else {
                        it.floating()
                    }
                };
                let (left, right) = (narrow(self), narrow(other));
                Self::Floating(match operator {
                    "+" => left + right,
                    "-" => left - right,
                    "*" => left * right,
                    "/" => left / right,
                    _ => left % right,
                })
            }
            (_, Self::Integer(left), Self::Integer(right)) => Self::Integer(match operator {
                "+" => left.wrapping_add(*right),
                "-" => left.wrapping_sub(*right),
                "*" => left.wrapping_mul(*right),
                _ if *right == 0 => return Err(by_zero()),
                "/" => left.wrapping_div(*right),
                _ => left.wrapping_rem(*right),
            }),
            _ => {
                let (left, right) = (self.exact()?, other.exact()?);
                Self::Exact(match operator {
                    "+" => decimal_sum(&left, &right),
                    "-" => decimal_sum(&left, &-right),
                    "*" => (&left * &right)
                        .with_scale(left.fractional_digit_count() + right.fractional_digit_count()),
                    _ if right.is_zero() => return Err(by_zero()),
                    "/" if *result == DataType::Varint => (self.whole()? / other.whole()?).into(),
                    "/" => (left / right)
                        .with_scale_round(QUOTIENT_DIGITS, RoundingMode::HalfUp)
                        .normalized(),
                    _ => left % right,
                })
            }
        };
        number.write(result).and_then(|bytes| result.validate(&bytes).map(|()| bytes))
    }
}
