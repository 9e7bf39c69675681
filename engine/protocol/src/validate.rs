//! Checks serialized values from clients.
#![deny(clippy::indexing_slicing)]

use crate::value::{NUMBER_BYTES_MAX, check_element_count, duration};
use crate::wire::Input;
use crate::{DataType, Result, invalid, require};

impl DataType {
    /// Checks a value from a client. The error says what is wrong, but not where.
    pub fn validate(&self, bytes: &[u8]) -> Result<()> {
        if let Some(width) = self.width() {
            // The older types take an empty value, as Cassandra's do.
            let may_be_empty =
                !matches!(self, Self::Tinyint | Self::Smallint | Self::Date | Self::Time);
            let length = bytes.len();
            require!(
                length == width || (length == 0 && may_be_empty),
                "{self} takes {width} bytes, not {length}"
            );
        }
        match self {
            Self::Ascii => require!(bytes.is_ascii(), "it is not ASCII"),
            Self::Text => require!(str::from_utf8(bytes).is_ok(), "it is not valid UTF-8"),
            Self::Inet => require!(matches!(bytes.len(), 0 | 4 | 16), "inet takes 4 or 16 bytes"),
            Self::Varint | Self::Decimal if bytes.len() > NUMBER_BYTES_MAX => {
                return Err(invalid!("a {self} may have at most {NUMBER_BYTES_MAX} bytes"));
            }
            Self::Decimal => {
                require!(!matches!(bytes.len(), 1..4), "decimal takes at least 4 bytes")
            }
            Self::Timeuuid => {
                require!(
                    bytes.get(6).is_none_or(|byte| byte >> 4 == 1),
                    "it is not a version 1 UUID"
                );
            }
            Self::Duration => {
                let parts = duration(bytes).ok_or_else(|| invalid!("it is not a duration"))?;
                let [months, days, _] = parts.map(i32::try_from);
                require!(
                    months.is_ok() && days.is_ok(),
                    "a duration's months or days are too many"
                );
                let one_sign = parts.iter().all(|it| *it >= 0) || parts.iter().all(|it| *it <= 0);
                require!(one_sign, "a duration's parts must all have one sign");
            }
            Self::Enum(it) => require!(
                it.labels.iter().any(|label| label.as_bytes() == bytes),
                "'{}' is not a label of {self}; its labels are '{}'",
                String::from_utf8_lossy(bytes),
                it.labels.join("', '")
            ),
            Self::List(element) | Self::Set(element) => self.validate_items(bytes, &[element])?,
            Self::Map(key, value) => self.validate_items(bytes, &[key, value])?,
            Self::Tuple(_) | Self::User(_) => {
                let (mut input, mut index) = (Input(bytes), 0);
                while !input.0.is_empty() {
                    let field = self
                        .field(index)
                        .ok_or_else(|| invalid!("it has more fields than {self}"))?;
                    let value =
                        input.bytes().map_err(|_| invalid!("it ends too early for {self}"))?;
                    value.map_or(Ok(()), |value| field.validate(value))?;
                    index += 1;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn validate_items(&self, bytes: &[u8], types: &[&Self]) -> Result<()> {
        let mut input = Input(bytes);
        let short = |_| invalid!("it ends too early for {self}");
        let count = input.int().map_err(short)?;
        require!(count >= 0, "{self} cannot have {count} elements");
        check_element_count(count as usize)?;
        for item_type in (0..count).flat_map(|_| types) {
            let item = input.bytes().map_err(short)?;
            item_type.validate(item.ok_or_else(|| invalid!("a collection cannot hold null"))?)?;
        }
        require!(input.0.is_empty(), "it goes on after the end of {self}");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::collection;

    #[test]
    fn a_value_of_the_wrong_shape_is_refused() {
        let list = DataType::List(DataType::Int.into());
        assert_eq!(list.validate(&collection([[0, 0, 0, 1]])), Ok(()));
        assert_eq!(list.validate(&collection([[1]])), Err(invalid!("int takes 4 bytes, not 1")));
        assert!(list.validate(&[0, 0, 0, 9]).is_err());
        assert!(DataType::Text.validate(&[0xff]).is_err());
    }
}
