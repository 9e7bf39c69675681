//! The notations of the protocol: `[int]`, `[string]`, `[bytes]` and so on. All are big-endian.
#![deny(clippy::indexing_slicing)]

use crate::{Error, Result};

/// A `[value]`: what a client binds to a marker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Bound<'a> {
    /// Leave the column as it is.
    Unset,
    /// No value.
    Null,
    /// A serialized value, which may be empty.
    Bytes(&'a [u8]),
}

/// Takes notations off the front of a message.
#[derive(Debug, Clone, Copy)]
pub struct Input<'a>(pub &'a [u8]);

fn cut_short() -> Error {
    Error::Protocol("the message ends too early".into())
}

fn text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| Error::Protocol("a string is not valid UTF-8".into()))
}

impl<'a> Input<'a> {
    /// So many bytes.
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(cut_short)
    }

    /// A fixed number of bytes.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*head)
    }

    /// A `[byte]`.
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    /// A `[short]`.
    pub fn short(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    /// An `[int]`.
    pub fn int(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// A `[long]`.
    pub fn long(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    /// A `[short bytes]`.
    pub fn short_bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.short()?;
        self.take(length.into())
    }

    /// A `[bytes]`, where a negative length is null.
    pub fn bytes(&mut self) -> Result<Option<&'a [u8]>> {
        usize::try_from(self.int()?).ok().map(|length| self.take(length)).transpose()
    }

    /// A `[string]`.
    pub fn string(&mut self) -> Result<&'a str> {
        text(self.short_bytes()?)
    }

    /// A `[long string]`.
    pub fn long_string(&mut self) -> Result<&'a str> {
        text(self.bytes()?.ok_or_else(cut_short)?)
    }

    /// A `[value]`.
    pub fn value(&mut self) -> Result<Bound<'a>> {
        match self.int()? {
            -1 => Ok(Bound::Null),
            -2 => Ok(Bound::Unset),
            length @ 0.. => self.take(length as usize).map(Bound::Bytes),
            length => Err(Error::Protocol(format!("a value has the length {length}"))),
        }
    }

    /// A `[short]` count, then that many items.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = usize::from(self.short()?);
        let mut items = Vec::with_capacity(count.min(self.0.len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}

/// Appends notations to a message.
pub trait Put {
    /// A `[short]`.
    fn put_short(&mut self, value: usize);
    /// An `[int]`.
    fn put_int(&mut self, value: i32);
    /// A `[short bytes]`.
    fn put_short_bytes(&mut self, bytes: &[u8]);
    /// A `[string]`, cut to the 65,535 bytes that one can hold.
    fn put_string(&mut self, text: &str);
    /// A `[bytes]`.
    fn put_bytes(&mut self, bytes: Option<&[u8]>);
    /// A `[bytes]` whose contents `write` appends.
    fn put_sized<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T;
}

impl Put for Vec<u8> {
    fn put_short(&mut self, value: usize) {
        self.extend_from_slice(&(value as u16).to_be_bytes());
    }

    #[inline]
    fn put_int(&mut self, value: i32) {
        self.extend_from_slice(&value.to_be_bytes());
    }

    fn put_short_bytes(&mut self, bytes: &[u8]) {
        self.put_short(bytes.len());
        self.extend_from_slice(bytes);
    }

    fn put_string(&mut self, text: &str) {
        let longest = (0..=text.len().min(u16::MAX.into())).rev().find_map(|end| text.get(..end));
        self.put_short_bytes(longest.unwrap_or_default().as_bytes());
    }

    #[inline]
    fn put_bytes(&mut self, bytes: Option<&[u8]>) {
        self.put_int(bytes.map_or(-1, |bytes| bytes.len() as i32));
        self.extend_from_slice(bytes.unwrap_or_default());
    }

    fn put_sized<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let at = self.len();
        self.put_int(0);
        let result = write(self);
        let length = (self.len() - at - 4) as i32;
        if let Some(slot) = self.get_mut(at..at + 4) {
            slot.copy_from_slice(&length.to_be_bytes());
        }
        result
    }
}
