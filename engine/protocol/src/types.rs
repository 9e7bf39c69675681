//! The types that a value can have.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::wire::Put;
use crate::{Result, invalid};

const PART_BYTES: usize = 16;

/// A CQL type. The names of its variants are stored in the schema, and so must not change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the variants are CQL's types, by their own names")]
pub enum DataType {
    Ascii,
    Bigint,
    Blob,
    Boolean,
    Counter,
    Date,
    Decimal,
    Double,
    Duration,
    Float,
    Inet,
    Int,
    Smallint,
    Text,
    Time,
    Timestamp,
    Timeuuid,
    Tinyint,
    Uuid,
    Varint,
    List(Arc<Self>),
    Set(Arc<Self>),
    Map(Arc<Self>, Arc<Self>),
    Tuple(Arc<[Self]>),
    User(Arc<UserType>),
    /// Text on the wire, but only one of a fixed list.
    Enum(Arc<EnumType>),
}

/// A type made by `CREATE TYPE`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserType {
    /// Its keyspace.
    pub keyspace: String,
    /// Its name.
    pub name: String,
    /// Its fields' names and types.
    pub fields: Vec<(String, DataType)>,
    /// The positions of the collections that were declared without `frozen`. Every field is one
    /// value all the same, so this changes only how the type is shown.
    #[serde(default)]
    pub unfrozen: Vec<usize>,
}

impl UserType {
    /// A field's position and type.
    pub fn field_named(&self, name: &str) -> Result<(usize, &DataType)> {
        let found = self.fields.iter().enumerate().find(|(_, field)| field.0 == name);
        let (at, (_, field)) =
            found.ok_or_else(|| invalid!("{} has no field {name}", self.name))?;
        Ok((at, field))
    }
}

/// A type made by `CREATE TYPE … AS ENUM`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EnumType {
    /// Its name.
    pub name: String,
    /// Its labels. A label's position is its code on disk, so labels are only ever appended.
    pub labels: Vec<String>,
}

/// Each native type with its name and its code on the wire.
static NATIVE: [(DataType, &str, u16); 20] = [
    (DataType::Ascii, "ascii", 0x01),
    (DataType::Bigint, "bigint", 0x02),
    (DataType::Blob, "blob", 0x03),
    (DataType::Boolean, "boolean", 0x04),
    (DataType::Counter, "counter", 0x05),
    (DataType::Decimal, "decimal", 0x06),
    (DataType::Double, "double", 0x07),
    (DataType::Float, "float", 0x08),
    (DataType::Int, "int", 0x09),
    (DataType::Timestamp, "timestamp", 0x0b),
    (DataType::Uuid, "uuid", 0x0c),
    (DataType::Text, "text", 0x0d),
    (DataType::Varint, "varint", 0x0e),
    (DataType::Timeuuid, "timeuuid", 0x0f),
    (DataType::Inet, "inet", 0x10),
    (DataType::Date, "date", 0x11),
    (DataType::Time, "time", 0x12),
    (DataType::Smallint, "smallint", 0x13),
    (DataType::Tinyint, "tinyint", 0x14),
    (DataType::Duration, "duration", 0x00),
];

impl DataType {
    /// The native type with this lower-case name.
    pub fn native(name: &str) -> Option<Self> {
        let name = if name == "varchar" { "text" } else { name };
        NATIVE.iter().find(|native| native.1 == name).map(|native| native.0.clone())
    }

    fn native_entry(&self) -> Option<&'static (Self, &'static str, u16)> {
        NATIVE
            .iter()
            .find(|native| std::mem::discriminant(&native.0) == std::mem::discriminant(self))
    }

    /// Whether it is made of no other types, and is built in.
    pub fn is_native(&self) -> bool {
        self.native_entry().is_some()
    }

    /// Whether it is a list, a set or a map.
    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Map(..))
    }

    /// The length of every value that is not empty, for types that have one.
    #[inline]
    pub fn width(&self) -> Option<usize> {
        match self {
            Self::Boolean | Self::Tinyint => Some(1),
            Self::Smallint => Some(2),
            Self::Int | Self::Float | Self::Date => Some(4),
            Self::Bigint | Self::Counter | Self::Double | Self::Time | Self::Timestamp => Some(8),
            Self::Uuid | Self::Timeuuid => Some(16),
            _ => None,
        }
    }

    /// The types that it is directly made of.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::List(element) | Self::Set(element) => vec![element],
            Self::Map(key, value) => vec![key, value],
            Self::Tuple(fields) => fields.iter().collect(),
            Self::User(user) => user.fields.iter().map(|(_, field)| field).collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it, or any type in it, passes a test.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().into_iter().any(|part| part.contains(test))
    }

    /// About the bytes that it takes when every part is spelled out, as in a reply. Parts are
    /// shared in memory, so that can be very many; the count stops soon after `enough`.
    pub fn spelled_bytes(&self, enough: usize) -> usize {
        let mut bytes = PART_BYTES;
        if let Self::User(user) = self {
            bytes += user.keyspace.len() + user.name.len();
            bytes += user.fields.iter().map(|(name, _)| name.len()).sum::<usize>();
        }
        for part in self.parts() {
            let Some(left) = enough.checked_sub(bytes) else { break };
            bytes += part.spelled_bytes(left);
        }
        bytes
    }

    /// The type of a tuple's or user type's field.
    pub fn field(&self, index: usize) -> Option<&Self> {
        match self {
            Self::Tuple(fields) => fields.get(index),
            Self::User(user) => user.fields.get(index).map(|(_, field)| field),
            _ => None,
        }
    }

    /// Appends it as an `[option]`.
    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        let code = match self {
            Self::List(_) => 0x20,
            Self::Map(..) => 0x21,
            Self::Set(_) => 0x22,
            Self::User(_) => 0x30,
            Self::Tuple(_) => 0x31,
            Self::Enum(_) => return Self::Text.encode(out),
            native => native.native_entry().map_or(0, |native| native.2),
        };
        out.put_short(code.into());
        match self {
            // Version 4 has no code for durations; drivers know them by this class.
            Self::Duration => out.put_string("org.apache.cassandra.db.marshal.DurationType"),
            Self::User(user) => {
                out.put_string(&user.keyspace);
                out.put_string(&user.name);
                out.put_short(user.fields.len());
                for (name, field) in &user.fields {
                    out.put_string(name);
                    field.encode(out);
                }
            }
            Self::Tuple(fields) => {
                out.put_short(fields.len());
                fields.iter().for_each(|field| field.encode(out));
            }
            _ => self.parts().into_iter().for_each(|part| part.encode(out)),
        }
    }
}

/// The type as messages name it.
impl fmt::Display for DataType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outer = match self {
            Self::User(user) => return out.write_str(&user.name),
            Self::Enum(labels) => return out.write_str(&labels.name),
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(..) => "map",
            Self::Tuple(_) => "tuple",
            native => return out.write_str(native.native_entry().map_or("", |native| native.1)),
        };
        let parts: Vec<_> = self.parts().iter().map(ToString::to_string).collect();
        write!(out, "{outer}<{}>", parts.join(", "))
    }
}
